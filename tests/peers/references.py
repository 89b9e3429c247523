"""Writes what transformers and llama.cpp make of small random models and of chat templates.

usage: references.py OUT [TEMPLATES]        needs `llama-server` on the PATH

The ignored tests that read RUKI_REFERENCES hold ruki against the files in OUT.
"""

import datetime
import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils.chat_template_utils import render_jinja_template

VOCAB, WIDTH, HEADS, KV_HEADS, HEAD = 259, 96, 4, 2, 32
KEY_HEADS, VALUE_HEADS, STATE = 2, 4, 64
TOKENS = [at * 37 % 251 for at in range(100)]
SIZES: dict[str, Any] = {
    "vocab_size": VOCAB,
    "hidden_size": WIDTH,
    "intermediate_size": 160,
    "num_hidden_layers": 6,
    "num_attention_heads": HEADS,
    "num_key_value_heads": KV_HEADS,
    "head_dim": HEAD,
    "rms_norm_eps": 1e-6,
    "max_position_embeddings": 512,
    "pad_token_id": None,
    "bos_token_id": None,
    "eos_token_id": None,
}
ROPE: dict[str, Any] = {"rope_type": "default", "rope_theta": 5000.0}
LLAMA3_ROPE = ROPE | {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# For each architecture: transformers' name and settings, and the GGUF metadata that says the same.
FAMILIES: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "llama": ("llama", {"rope_parameters": LLAMA3_ROPE}, {}),
    "qwen2": ("qwen2", {"rope_parameters": ROPE, "hidden_size": HEADS * HEAD}, {}),
    "qwen3": ("qwen3", {"rope_parameters": ROPE, "tie_word_embeddings": True}, {}),
    "smollm3": ("smollm3", {"rope_parameters": ROPE}, {}),
    "gemma3": (
        "gemma3_text",
        {
            "sliding_window": 24,
            "query_pre_attn_scalar": HEAD,
            "rope_parameters": {
                "full_attention": ROPE | {"rope_type": "linear", "factor": 8.0},
                "sliding_attention": ROPE | {"rope_theta": 10000.0},
            },
        },
        {"attention.sliding_window": 24, "rope.scaling.type": "linear", "rope.scaling.factor": 8.0},
    ),
    "qwen35": (
        "qwen3_5_text",
        {
            "rope_parameters": ROPE | {"partial_rotary_factor": 0.25, "mrope_section": [2, 1, 1]},
            "linear_key_head_dim": STATE,
            "linear_value_head_dim": STATE,
            "linear_num_key_heads": KEY_HEADS,
            "linear_num_value_heads": VALUE_HEADS,
        },
        {
            "rope.dimension_count": HEAD // 4,
            "rope.dimension_sections": [2, 1, 1, 0],
            "ssm.conv_kernel": 4,
            "ssm.state_size": STATE,
            "ssm.group_count": KEY_HEADS,
            "ssm.time_step_rank": VALUE_HEADS,
            "ssm.inner_size": VALUE_HEADS * STATE,
        },
    ),
}


def random_model(architecture: str) -> Any:
    kind, settings, _ = FAMILIES[architecture]
    torch.manual_seed(1)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SIZES | settings), dtype=torch.float32)
    # Fresh norms and biases are constants, which would hide their misuse.
    for name, weight in model.named_parameters():
        if weight.ndim > 1:
            weight.data.normal_(0.0, weight.shape[-1] ** -0.5)
        elif "A_log" in name:
            weight.data.uniform_(-4.0, 0.0)
        else:
            weight.data += 0.2 * torch.randn_like(weight)
    return model.eval()


def by_value_head(values: np.ndarray, axis: int, first: int = 0) -> np.ndarray:
    """transformers groups the value heads by key head. GGUF goes round the key heads."""
    order = np.arange(first, values.shape[axis]).reshape(KEY_HEADS, VALUE_HEADS // KEY_HEADS, -1).swapaxes(0, 1)
    return values.take(np.concatenate([np.arange(first), order.ravel()]), axis)


def gguf_tensors(architecture: str, model: Any) -> dict[str, np.ndarray]:
    number = next(number for number, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture)
    names, tensors = gguf.get_tensor_name_map(number, SIZES["num_hidden_layers"]), {}
    for name, weight in model.named_parameters():
        values = weight.detach().numpy().squeeze()
        if architecture in ("llama", "smollm3") and re.search("[qk]_proj", name):
            values = values.reshape(-1, 2, HEAD // 2, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        if "linear_attn" in name and "norm" not in name:
            first = 2 * KEY_HEADS * STATE if re.search("qkv|conv", name) else 0
            values = by_value_head(-np.exp(values) if "A_log" in name else values, int("out_proj" in name), first)
        elif architecture in ("gemma3", "qwen35") and "norm" in name and "linear_attn" not in name:
            values = values + 1
        tensors[str(names.get_name(name.replace("dt_bias", "dt_proj.bias"), (".weight", ".bias")))] = values
    if architecture == "llama":
        plain = ROPE["rope_theta"] ** -(np.arange(0, HEAD, 2) / HEAD)
        tensors["rope_freqs.weight"] = (plain / model.model.rotary_emb.inv_freq.numpy()).astype(np.float32)
    return tensors


def merged(tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Some converters join matrices that share an input."""
    joins = {
        "attn_qkv_gate": ["attn_qkv", "attn_gate"],
        "ssm_beta_alpha": ["ssm_beta", "ssm_alpha"],
        "attn_qkv": ["attn_q", "attn_k", "attn_v"],
    }
    tensors = dict(tensors)
    for layer in range(SIZES["num_hidden_layers"]):
        for whole, parts in joins.items():
            if f"blk.{layer}.{parts[0]}.weight" in tensors:
                rows = [tensors.pop(f"blk.{layer}.{part}.weight") for part in parts]
                tensors[f"blk.{layer}.{whole}.weight"] = np.concatenate(rows)
    return tensors


def write_gguf(
    path: Path,
    architecture: str,
    tensors: dict[str, np.ndarray],
    kind: str = "F32",
    base: float = 5000.0,
    part: int = 0,
) -> Path:
    writer = gguf.GGUFWriter(path, architecture, split_max_tensors=part)
    metadata = {
        "block_count": SIZES["num_hidden_layers"],
        "context_length": SIZES["max_position_embeddings"],
        "embedding_length": tensors["token_embd.weight"].shape[1],
        "feed_forward_length": SIZES["intermediate_size"],
        "attention.head_count": HEADS,
        "attention.head_count_kv": KV_HEADS,
        "attention.key_length": HEAD,
        "attention.value_length": HEAD,
        "attention.layer_norm_rms_epsilon": SIZES["rms_norm_eps"],
        "rope.freq_base": base,
    }
    adders: dict[type, Any] = {int: writer.add_uint32, float: writer.add_float32, str: writer.add_string}
    for key, value in (metadata | FAMILIES[architecture][2]).items():
        adders.get(type(value), writer.add_array)(f"{architecture}.{key}", value)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)])
    writer.add_token_types([2, 3, 3] + [6] * 256)
    for name, values in tensors.items():
        stored = gguf.GGMLQuantizationType[kind if values.ndim == 2 and "conv" not in name else "F32"]
        writer.add_tensor(name, gguf.quants.quantize(np.ascontiguousarray(values), stored), raw_dtype=stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return writer.format_shard_names(path)[-1]


def llama_cpp_logits(path: Path) -> list[list[float]]:
    """Log-probabilities, which are logits less a constant."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = ["llama-server", "-m", str(path), "--port", str(port), "-t", "1", "-c", "256", "-np", "1", "-fa", "off"]

    def after(count: int) -> list[float]:
        body = {"prompt": TOKENS[:count], "n_predict": 1, "n_probs": VOCAB, "cache_prompt": False, "temperature": 0}
        # A plain letter, since the server keeps back a byte that is no whole character.
        body["grammar"] = 'root ::= "aa"'
        request = urllib.request.Request(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode())
        with urllib.request.urlopen(request) as reply:
            ranked = json.load(reply)["completion_probabilities"][0]["top_logprobs"]
        return [token["logprob"] for token in sorted(ranked, key=lambda token: token["id"])]

    with path.with_suffix(".log").open("w") as log, subprocess.Popen(line, stdout=log, stderr=log) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 and "listening" in Path(log.name).read_text():
                        break
                time.sleep(0.1)
            return [after(count) for count in range(1, len(TOKENS) + 1)]
        finally:
            server.kill()


def model_cases(out: Path, architecture: str) -> list[dict[str, Any]]:
    model = random_model(architecture)
    with torch.no_grad():
        logits = model(torch.tensor([TOKENS]), use_cache=False).logits[0].tolist()
    tensors = gguf_tensors(architecture, model)

    def case(variant: str, values: dict[str, np.ndarray], **how: Any) -> dict[str, Any]:
        path = write_gguf(out / f"{architecture}-{variant}.gguf", architecture, values, **how)
        return {"file": path.name, "variant": variant, "peer": "transformers", "tokens": TOKENS, "logits": logits}

    cases = [case(kind, tensors, kind=kind) for kind in ("F32", "F16", "BF16", "Q8_0")]
    cases[-1]["rounded"] = llama_cpp_logits(out / cases[-1]["file"])
    cases += [case("split", merged(tensors), part=20), case("wrong-rope", tensors, base=500.0)]
    return [*cases, cases[0] | {"peer": "llama.cpp", "logits": llama_cpp_logits(out / cases[0]["file"])}]


def template_cases(path: Path) -> list[dict[str, Any]]:
    properties = {"город": {"type": "string", "description": "Город <'&\">"}, "days": {"minimum": 0.5}}
    function = {"name": "weather", "description": "Погода\nнынче", "parameters": {"properties": properties}}
    tools = [{"type": "function", "function": function}]
    arguments = {"город": "Тверь", "days": 2.0, "exact": True, "hours": [1, None], "by": {}}
    call = {"type": "function", "function": {"name": "weather", "arguments": arguments}}
    question = {"role": "user", "content": " Какая погода?\n"}
    result = {"role": "tool", "content": 'Снег, -5 °C, "метель"'}
    system, answer = {"role": "system", "content": "Будь краток."}, {"role": "assistant", "content": "Снег."}
    conversations: list[list[dict[str, Any]]] = [
        [question],
        [system, question, answer, question],
        [question, {"role": "assistant", "content": "", "tool_calls": [call]}, result],
        [system, question, answer | {"tool_calls": [call, call]}, result, result, answer, question],
    ]
    cases = []
    for number, messages in enumerate(conversations):
        for extra in [{}, {"tools": tools, "xml_tools": tools, "enable_thinking": False}, {"enable_thinking": True}]:
            context: dict[str, Any] = {"add_generation_prompt": True, "bos_token": "<s>", "eos_token": "</s>", **extra}
            try:
                text = render_jinja_template([messages], chat_template=path.read_text(), **context)[0][0]
            except Exception as error:
                if type(error).__name__ != "TemplateError":
                    raise
                text = None
            context |= {"messages": messages, "conversation_day": datetime.date.today().isoformat()}
            cases.append(
                {"name": f"{path.stem} {number}", "source": path.read_text(), "context": context, "text": text}
            )
    return cases


def main(out: Path, templates: Path | None = None) -> None:
    out.mkdir(parents=True, exist_ok=True)
    (out / "models.json").write_text(json.dumps([case for name in FAMILIES for case in model_cases(out, name)]))
    if templates:
        paths = [path for path in templates.glob("*.jinja") if re.match("qwen|llama|smollm|gemma3", path.name)]
        (out / "templates.json").write_text(json.dumps([case for path in paths for case in template_cases(path)]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
