"""The official clients, with every reply checked against their own types."""

import json
from typing import Any

import anthropic
import openai
import pydantic
import pytest
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from conftest import Server

QUESTION = "What is 1234 times 5678?"
NUMBERS = {"type": "object", "properties": {name: {"type": "integer"} for name in "ab"}, "required": ["a", "b"]}
MULTIPLY = {"name": "multiply", "description": "Multiply two integers."}
both_ways = pytest.mark.parametrize("streams", [False, True])


def has_product(text: str | None) -> bool:
    return "7006652" in (text or "").replace(",", "")


def openai_client(server: Server, key: str = "none") -> openai.OpenAI:
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, _strict_response_validation=True)


def anthropic_client(server: Server) -> anthropic.Anthropic:
    return anthropic.Anthropic(base_url=server.url, api_key="none", _strict_response_validation=True)


def chat(server: Server, streams: bool, **request: Any) -> Any:
    completions = openai_client(server).chat.completions
    if not streams:
        return completions.create(model="gpt-4o", **request)
    with completions.stream(model="gpt-4o", stream_options={"include_usage": True}, **request) as stream:
        return stream.get_final_completion()


@both_ways
def test_openai_round_trip(server: Server, streams: bool) -> None:
    tools = [{"type": "function", "function": MULTIPLY | {"parameters": NUMBERS}}]
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    first = chat(server, streams, messages=messages, tools=tools)
    (call,) = first.choices[0].message.tool_calls
    assert (first.choices[0].finish_reason, json.loads(call.function.arguments)) == (
        "tool_calls",
        {"a": 1234, "b": 5678},
    )
    messages += [first.choices[0].message, {"role": "tool", "tool_call_id": call.id, "content": "7006652"}]
    second = chat(server, streams, messages=messages, tools=tools)
    assert has_product(second.choices[0].message.content)
    assert second.usage.prompt_tokens_details.cached_tokens >= first.usage.prompt_tokens


def test_openai_accumulates_two_streamed_calls(server: Server) -> None:
    tools = [{"type": "function", "function": MULTIPLY | {"parameters": NUMBERS}}]
    messages = [{"role": "user", "content": "Multiply 17 by 23, and also multiply 144 by 12."}]
    calls = chat(server, True, messages=messages, tools=tools).choices[0].message.tool_calls
    assert [json.loads(call.function.arguments) for call in calls] == [{"a": 17, "b": 23}, {"a": 144, "b": 12}]
    assert calls[0].id != calls[1].id


def test_openai_small_talk_needs_no_call(server: Server) -> None:
    tools = [{"type": "function", "function": MULTIPLY | {"parameters": NUMBERS}}]
    message = chat(server, False, messages=[{"role": "user", "content": "Hello!"}], tools=tools).choices[0].message
    assert message.content and not message.tool_calls


def test_openai_schemas_raw_prompts_models_and_errors(server: Server) -> None:
    class City(pydantic.BaseModel):
        name: str

    client = openai_client(server)
    messages: list[Any] = [{"role": "user", "content": "Name the city where the Eiffel Tower stands."}]
    parsed = client.chat.completions.parse(model="any", messages=messages, response_format=City)
    assert parsed.choices[0].message.parsed == City(name="Paris")
    assert client.completions.create(model="any", prompt="one, two, three,", stop=",").choices[0].text == " four"
    assert [model.id for model in client.models.list()] == [client.models.retrieve("any").id] == ["smollm2"]
    with pytest.raises(openai.BadRequestError, match="n: this setting is not supported"):
        client.chat.completions.create(model="any", messages=messages, n=2)


def test_own_tools_answer_with_sources(server: Server) -> None:
    request: dict[str, Any] = {
        "messages": [{"role": "user", "content": "How tall was Nikolai Gumilev?"}],
        "tools": [{"type": "ruki", "name": "search_archive", "max_uses": 2}],
    }
    reply = openai_client(server, server.token).chat.completions.create(model="any", **request)
    (source,) = reply.model_dump()["ruki"]["sources"]
    assert "176 cm" in reply.choices[0].message.content and (source["path"], source["line"]) == ("gumilev.md", 4)
    with pytest.raises(openai.PermissionDeniedError):
        chat(server, False, **request)


@both_ways
def test_anthropic_round_trip(server: Server, streams: bool) -> None:
    client = anthropic_client(server)
    messages: list[Any] = [{"role": "user", "content": QUESTION}]
    request: dict[str, Any] = {"model": "claude", "messages": messages, "tools": [MULTIPLY | {"input_schema": NUMBERS}]}

    def ask() -> Any:
        if not streams:
            return client.messages.create(max_tokens=200, **request)
        with client.messages.stream(max_tokens=200, **request) as stream:
            return stream.get_final_message()

    first = ask()
    (call,) = first.content
    assert (first.stop_reason, call.input) == ("tool_use", {"a": 1234, "b": 5678})
    assert (
        client.messages.count_tokens(**request).input_tokens
        == first.usage.input_tokens + first.usage.cache_read_input_tokens
    )
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "7006652"}
    messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    second = ask()
    assert second.stop_reason == "end_turn" and has_product(second.content[0].text)


def test_anthropic_models_and_errors(server: Server) -> None:
    client = anthropic_client(server)
    assert [model.id for model in client.models.list()] == ["smollm2"]
    with pytest.raises(anthropic.BadRequestError) as refusal:
        client.messages.create(model="any", max_tokens=9, messages=[])
    assert anthropic.types.ErrorResponse.model_validate(refusal.value.body).error.type == "invalid_request_error"


@both_ways
def test_langchain_round_trip(server: Server, streams: bool) -> None:
    @tool
    def multiply(a: int, b: int) -> int:
        """Multiply two integers."""
        return a * b

    model = ChatOpenAI(base_url=f"{server.url}/v1", api_key=pydantic.SecretStr("none"), streaming=streams)
    messages: list[BaseMessage] = [HumanMessage(QUESTION)]
    first = model.bind_tools([multiply]).invoke(messages)
    messages += [first, *(multiply.invoke(call) for call in first.tool_calls)]
    assert len(messages) == 3 and has_product(model.bind_tools([multiply]).invoke(messages).text)
