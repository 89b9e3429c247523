//! What goes over the wire.

use ruki::server::ServerOptions;
use ruki::tools::{Toolbox, calculate};
use ruki::{Model, Script};
use serde_json::{Value, json};

use crate::client::*;

const FRAGMENT: &str = "/choices/0/delta/tool_calls/0/function/arguments";

fn schema() -> Value {
    json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]})
}

fn tools() -> Value {
    let tool = |name, parameters| json!({"type": "function", "function": {"name": name, "parameters": parameters}});
    json!([tool("echo", schema()), tool("clock", Value::Null)])
}

fn echo(text: &str) -> (&'static str, Value) {
    ("echo", json!({"text": text}))
}

fn names(reply: &Value) -> Vec<&str> {
    let calls = reply["choices"][0]["message"]["tool_calls"].as_array().into_iter().flatten();
    calls.map(|call| call["function"]["name"].as_str().unwrap()).collect()
}

/// A model that makes `calls`, and answers once it has a result.
fn calling(calls: String, answer: &'static str) -> Model {
    Model::scripted(Script::from_fn(move |prompt| {
        let has_result = prompt.contains("Result: ") || prompt.contains("Error: ");
        if has_result { vec![answer.into()] } else { vec![calls.clone(), answer.into()] }
    }))
}

#[test]
fn an_openai_round_trip_reuses_the_cache() {
    let client = Client::of(&calling(block(&[echo("a"), echo("b")]), "Done."), ServerOptions::default());
    let mut request = asking("Echo.", json!({"tools": tools()}));
    let first = client.post(CHAT, &request).json();
    let (message, calls) = (&first["choices"][0]["message"], &first["choices"][0]["message"]["tool_calls"]);
    assert_eq!((&first["choices"][0]["finish_reason"], &message["content"]), (&json!("tool_calls"), &Value::Null));
    assert!(calls[1]["function"]["arguments"] == r#"{"text": "b"}"# && calls[0]["id"] != calls[1]["id"]);
    let results =
        [1, 0].map(|at| json!({"role": "tool", "tool_call_id": calls[at]["id"], "content": format!("r{at}")}));
    request["messages"].as_array_mut().unwrap().extend([message.clone()].into_iter().chain(results));
    let second = client.post(CHAT, &request).json();
    assert_eq!(second["choices"][0]["message"]["content"], "Done.");
    assert!(
        second["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64() > first["usage"]["prompt_tokens"].as_u64()
    );
    request["stream"] = true.into();
    assert_eq!(client.post(CHAT, &request).streamed("/choices/0/delta/content").concat(), "Done.");
}

#[test]
fn calls_stream_with_their_index_and_id_first_and_then_in_fragments() {
    let client = Client::of(&calling(block(&[echo(&"x".repeat(2000)), echo("y")]), ""), ServerOptions::default());
    let mut request = asking("Echo.", json!({"tools": tools(), "tool_choice": "required", "max_tokens": 3000}));
    let whole = client.post(CHAT, &request).json();
    (request["stream"], request["stream_options"]) = (true.into(), json!({"include_usage": true}));
    let reply = client.post(CHAT, &request);
    let (frames, fragments) = (reply.frames(), reply.streamed(FRAGMENT));
    let pieces: Vec<_> = frames.iter().filter_map(|frame| frame.pointer("/choices/0/delta/tool_calls/0")).collect();
    let starts: Vec<_> = pieces.iter().filter(|piece| piece["id"].is_string()).collect();
    assert!(pieces[0]["function"]["name"] == "echo" && starts[1]["index"] == 1 && starts[0]["id"] != starts[1]["id"]);
    let expected =
        [0, 1].map(|at| whole["choices"][0]["message"]["tool_calls"][at]["function"]["arguments"].as_str().unwrap());
    assert!(
        fragments.len() > 100 && fragments.concat() == expected.concat() && reply.text.ends_with("data: [DONE]\n\n")
    );
    assert_eq!(frames.last().unwrap()["usage"]["total_tokens"], whole["usage"]["total_tokens"]);
}

#[test]
fn a_cut_call_is_not_returned_and_cannot_be_replayed() {
    let client = Client::of(&calling(block(&[echo(&"x".repeat(200))]), ""), ServerOptions::default());
    for max_tokens in [12, 100] {
        let reply = client.post(
            CHAT,
            &asking("Echo.", json!({"tools": tools(), "tool_choice": "required", "max_tokens": max_tokens})),
        );
        assert!(names(&reply.json()).is_empty() && reply.json()["choices"][0]["finish_reason"] == "length");
    }
    let history = |arguments: &str, next: Value| {
        let call = json!({"id": "a", "type": "function", "function": {"name": "echo", "arguments": arguments}});
        client.post(
            CHAT,
            &json!({"messages": [{"role": "user", "content": "a"}, {"role": "assistant", "tool_calls": [call]}, next]}),
        )
    };
    let result = |id| json!({"role": "tool", "tool_call_id": id, "content": "r"});
    history(r#"{"text": "xx"#, result("a")).refuses(400, "messages[1].tool_calls[0].function.arguments");
    history("{}", json!({"role": "user", "content": "b"}))
        .refuses(400, "messages[1].tool_calls[0]: the call \"a\" has no result");
    history("{}", result("b")).refuses(400, "messages[2]");
    assert_eq!(history("", result("a")).status, 200);
}

#[test]
fn every_tool_choice_holds() {
    let client = Client::of(&calling(block(&[echo("a"), echo("b")]), "Good morning."), ServerOptions::default());
    let post = |choice: Value, parallel: bool| {
        client.post(
            CHAT,
            &asking(
                "Hi",
                json!({"tools": tools(), "tool_choice": choice, "parallel_tool_calls": parallel, "max_tokens": 160}),
            ),
        )
    };
    let named = |name| json!({"type": "function", "function": {"name": name}});
    assert_eq!(names(&post("auto".into(), true).json()), ["echo", "echo"]);
    assert_eq!(names(&post("auto".into(), false).json()), ["echo"]);
    assert_eq!(post("none".into(), true).json()["choices"][0]["message"]["content"], "Good morning.");
    let clock = post(named("clock"), true).json();
    assert_eq!(
        clock["choices"][0]["message"]["tool_calls"][0]["function"],
        json!({"name": "clock", "arguments": "{}"})
    );
    let allowed = json!({"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [named("clock")]}});
    assert_eq!(names(&post(allowed, true).json()), ["clock"]);
    post(named("weather"), true).refuses(400, "no tool \"weather\"");
    post("sometimes".into(), true).refuses(400, "tool_choice");
}

#[test]
fn a_required_call_with_no_parameters_comes_within_the_limit() {
    let client = Client::scripted(&["Good morning!"]);
    for parameters in [Value::Null, json!({}), json!({"type": "object", "properties": {}})] {
        let tools = json!([{"type": "function", "function": {"name": "clock", "parameters": parameters}}]);
        let reply = client
            .post(CHAT, &asking("Good morning", json!({"tools": tools, "tool_choice": "required", "max_tokens": 64})));
        assert_eq!(reply.json()["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"], "{}");
    }
}

#[test]
fn own_tools_run_inside_the_request_and_before_an_answer_in_a_schema() {
    let model = calling(block(&[("calculate", json!({"expression": "17*23"}))]), r#"{"total": 391}"#);
    let client =
        Client::of(&model, ServerOptions { tools: Toolbox::new([calculate()]).unwrap(), ..ServerOptions::default() });
    let schema = json!({"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]});
    let format = json!({"type": "json_schema", "json_schema": {"name": "sum", "schema": schema}});
    let mut request =
        asking("17*23?", json!({"tools": [{"type": "ruki", "name": "calculate"}], "response_format": format}));
    client.post(CHAT, &request).refuses(403, "token");
    let reply = client.owner().post(CHAT, &request).json();
    assert_eq!(
        reply["choices"][0]["message"],
        json!({"role": "assistant", "content": r#"{"total": 391}"#, "refusal": null})
    );
    assert_eq!(reply["ruki"]["calls"][0]["result"], "17*23 = 391");
    request["tools"][0]["max_uses"] = 0.into();
    assert_eq!(client.owner().post(CHAT, &request).json()["ruki"]["calls"][0]["error"], true);
    assert_eq!(client.owner().post(CHAT, &asking("17*23?", Value::Null)).json()["ruki"]["calls"], json!([]));
}

#[test]
fn a_prompt_longer_than_the_context_is_refused_before_any_stream() {
    let client = Client::of(&Model::scripted(Script::new(["4471"])).with_context(512), ServerOptions::default());
    let messages =
        ["The gate code is 4471", &"x".repeat(2000), "The code?"].map(|text| json!({"role": "user", "content": text}));
    for (path, stream) in [(CHAT, false), (CHAT, true), (MESSAGES, true)] {
        client
            .post(path, &json!({"messages": messages, "stream": stream}))
            .refuses(400, "2054 tokens and the context holds 512");
    }
}

#[test]
fn stop_strings_end_the_text_and_never_show() {
    let client =
        Client::of(&Model::scripted(Script::from_fn(|_| vec!["One, two. END three"])), ServerOptions::default());
    for (stop, text) in [(json!(" END"), "One, two."), (json!(["three!", "two?"]), "One, two. END three")] {
        let reply = client.post(CHAT, &asking("Count.", json!({"stop": stop, "stream": true})));
        assert_eq!(reply.streamed("/choices/0/delta/content").concat(), text);
    }
    let reply = client.post(MESSAGES, &asking("Count.", json!({"stop_sequences": ["END", "two"]}))).json();
    assert_eq!(
        [&reply["content"][0]["text"], &reply["stop_reason"], &reply["stop_sequence"]],
        ["One, ", "stop_sequence", "two"]
    );
}

#[test]
fn a_raw_prompt_is_continued_as_it_is_and_cached_tokens_are_counted_apart() {
    let client = Client::scripted(&["Once upon a time <think>\n\n there was a cat."]);
    let [cold, warm] = [(); 2]
        .map(|()| client.post("/v1/completions", &json!({"prompt": "Once upon a time", "max_tokens": 10})).json());
    assert_eq!([&cold["choices"][0]["text"], &cold["choices"][0]["finish_reason"]], [" <think>\n\n", "length"]);
    assert_eq!([&cold, &warm].map(|reply| &reply["usage"]["prompt_tokens_details"]["cached_tokens"]), [0, 15]);
    assert_eq!([&cold, &warm].map(|reply| &reply["usage"]["prompt_tokens"]), [16, 16]);
    client.post("/v1/completions", &json!({"prompt": ["a", "b"]})).refuses(400, "one string");
}

#[test]
fn an_anthropic_round_trip_streams_in_blocks() {
    let client =
        Client::of(&calling(format!("Let me see. {}", block(&[echo("щ")])), "It failed."), ServerOptions::default());
    let mut request =
        asking("Echo.", json!({"system": "Be brief.", "tools": [{"name": "echo", "input_schema": schema()}]}));
    let (count, first) =
        (client.post("/v1/messages/count_tokens", &request).json(), client.post(MESSAGES, &request).json());
    assert_eq!((&first["stop_reason"], &first["usage"]["input_tokens"]), (&json!("tool_use"), &count["input_tokens"]));
    assert_eq!(
        (&first["content"][0]["text"], &first["content"][1]["input"]),
        (&json!("Let me see."), &json!({"text": "щ"}))
    );
    request["stream"] = true.into();
    let streamed = client.post(MESSAGES, &request);
    let mut kinds = streamed.streamed("/type");
    kinds.dedup();
    let block = ["content_block_start", "content_block_delta", "content_block_stop"];
    assert_eq!(kinds, [&["message_start"][..], &block, &block, &["message_delta", "message_stop"]].concat());
    assert_eq!(streamed.streamed("/delta/partial_json").concat(), r#"{"text": "щ"}"#);
    let result =
        json!({"type": "tool_result", "tool_use_id": first["content"][1]["id"], "content": "no", "is_error": true});
    let more =
        [json!({"role": "assistant", "content": first["content"]}), json!({"role": "user", "content": [result]})];
    request["messages"].as_array_mut().unwrap().extend(more);
    assert_eq!(client.post(MESSAGES, &request).streamed("/delta/text").concat(), "It failed.");
}

#[test]
fn what_is_not_supported_is_refused_in_the_protocols_own_shape() {
    let client = Client::scripted(&["Hi."]);
    assert_eq!(
        client.post(CHAT, &asking("Hi", json!({"n": 1, "user": "me", "audio": null, "top_p": 0.5}))).status,
        200
    );
    let image = json!([{"role": "user", "content": [{"type": "image_url"}]}]);
    for (name, value) in [
        ("n", json!(2)),
        ("logprobs", json!(true)),
        ("novel", json!(1)),
        ("top_p", json!(2)),
        ("reasoning_effort", json!("high")),
        ("max_tokens", json!(0)),
        ("messages", image),
    ] {
        client.post(CHAT, &asking("Hi", json!({name: value}))).refuses(400, name);
    }
    let refused =
        client.post(MESSAGES, &asking("Hi", json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]})));
    let message = "tools[0].type: web_search_20250305 is not supported";
    assert_eq!(
        refused.text,
        json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).to_string()
    );
}

#[test]
fn a_call_that_the_model_repeats_of_its_own_accord_is_kept() {
    let client = Client::of(&calling(block(&[echo("a"), echo("a")]), ""), ServerOptions::default());
    assert_eq!(names(&client.post(CHAT, &asking("Twice.", json!({"tools": tools()}))).json()), ["echo", "echo"]);
}
