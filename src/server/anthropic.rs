//! Anthropic's messages, and their token count.

use axum::Json;
use axum::response::Response;
use serde_json::{Value, json};

use super::fields::Fields;
use super::guard::Admitted;
use super::history::History;
use super::job::Job;
use super::random_id;
use super::refusal::{Outcome, Refusal};
use super::reply::{ClientCall, Delta, Frames, Protocol, Written, respond};
use crate::Cancel;
use crate::agent::Finish;
use crate::message::{Call, ToolChoice, ToolOutput};

/// These are about billing, storage and speed.
const IGNORED: &str = "metadata service_tier cache_control speed inference_geo user_profile_id workspace_id";

pub(super) async fn message(request: Admitted) -> Outcome<Response> {
    respond(request, |job, body, _| {
        read(job, body)?;
        let head = json!({
            "id": random_id("msg_"), "type": "message", "role": "assistant", "model": job.shared.options.model_name,
            "content": [], "stop_reason": null, "stop_sequence": null,
        });
        Ok(Blocks { head, open: None, count: 0 })
    })
    .await
}

pub(super) async fn count_tokens(Admitted { shared, caller, body, place }: Admitted) -> Outcome<Json<Value>> {
    let count = tokio::task::spawn_blocking(move || {
        let (mut job, _place) = (Job::new(&shared, caller, Cancel::default()), place);
        read(&mut job, body)?;
        Ok(Json(json!({"input_tokens": job.prepare()?.prompt.len()})))
    });
    count.await.map_err(|_| Refusal::crashed())?
}

fn read(job: &mut Job, mut body: Fields) -> Outcome<()> {
    let mut history = History::default();
    history.system(body.text("system")?);
    body.list("messages")?.into_iter().try_for_each(|message| read_message(message, &mut history))?;
    job.set_history(history)?;
    for mut tool in body.list("tools")? {
        match tool.take::<String>("type")?.as_deref() {
            None | Some("custom") => job.declare_tool(tool, "input_schema")?,
            Some("ruki") => job.add_own_tool(tool)?,
            Some(other) => return Err(tool.unsupported("type", other)),
        }
    }
    if let Some(mut choice) = body.object("tool_choice")? {
        job.options.parallel_calls = choice.take("disable_parallel_tool_use")? != Some(true);
        job.options.tool_choice = match choice.require::<String>("type")?.as_str() {
            "auto" => ToolChoice::Auto,
            "none" => ToolChoice::None,
            "any" => ToolChoice::Required,
            "tool" => ToolChoice::Named(choice.require("name")?),
            other => return Err(choice.unsupported("type", other)),
        };
    }
    if let Some(mut thinking) = body.object("thinking")? {
        match thinking.require::<String>("type")?.as_str() {
            "disabled" => job.options.thinking = false,
            "adaptive" => job.options.thinking = true,
            "enabled" => job.think("thinking")?,
            other => return Err(thinking.unsupported("type", other)),
        }
    }
    if let Some(mut output) = body.object("output_config")? {
        job.options.answer_schema = output.object("format")?.map(|mut format| format.require("schema")).transpose()?;
        output.finish("", &json!({"effort": "high"}))?;
    }
    job.read_settings(&mut body, "max_tokens", "stop_sequences")?;
    body.finish(IGNORED, &Value::Null)
}

fn read_message(mut message: Fields, history: &mut History) -> Outcome<()> {
    let (role, mut texts, mut calls) = (message.require::<String>("role")?, Vec::new(), Vec::new());
    for (kind, mut block) in message.blocks("content")? {
        match (role.as_str(), kind.as_str()) {
            (_, "text") => texts.push(block.require::<String>("text")?),
            ("assistant", "thinking" | "redacted_thinking") => {}
            ("assistant", "tool_use") => {
                let (id, name, arguments) = (block.require("id")?, block.require("name")?, block.require("input")?);
                calls.push((block.path, Call { id, name, arguments: Value::Object(arguments) }));
            }
            ("user", "tool_result") => {
                let (id, status) = (block.require::<String>("tool_use_id")?, block.take_text("status"));
                if status.as_deref() == Some("running") {
                    return Err(block.unsupported("status", "running"));
                }
                let error = block.take("is_error")? == Some(true) || status.as_deref() == Some("failed");
                let output = ToolOutput { error, ..ToolOutput::text(block.text("content")?) };
                history.result(&block.path, &id, output)?;
            }
            _ => return Err(block.unsupported("type", format!("{kind} in a message of the {role}"))),
        }
    }
    match role.as_str() {
        "user" if texts.is_empty() => {}
        "user" => history.user(texts.join("\n"))?,
        "assistant" => history.assistant(texts.join("\n"), calls)?,
        "system" => history.system(texts.join("\n")),
        _ => return Err(message.unsupported("role", role)),
    }
    Ok(())
}

/// A reply as a row of blocks.
struct Blocks {
    head: Value,
    /// The type of the block that is being streamed.
    open: Option<Value>,
    count: usize,
}

fn thinking_block(text: &str) -> Value {
    json!({"type": "thinking", "thinking": text, "signature": ""})
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn call_block(ClientCall { id, name, arguments }: &ClientCall) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": serde_json::from_str(arguments).unwrap_or(json!({}))})
}

impl Blocks {
    fn close(&mut self, frames: &Frames) {
        if self.open.take().is_some() {
            frames.send_typed(&json!({"type": "content_block_stop", "index": self.count - 1}));
        }
    }

    fn open(&mut self, block: &Value, frames: &Frames) {
        self.close(frames);
        frames.send_typed(&json!({"type": "content_block_start", "index": self.count, "content_block": block}));
        (self.open, self.count) = (Some(block["type"].clone()), self.count + 1);
    }
}

impl Protocol for Blocks {
    const CALL_ID_PREFIX: &str = "toolu_";

    fn begin(&mut self, prompt_tokens: usize, frames: &Frames) {
        self.head["usage"] = json!({"input_tokens": prompt_tokens, "output_tokens": 0});
        frames.send_typed(&json!({"type": "message_start", "message": self.head}));
    }

    fn delta(&mut self, delta: Delta, frames: &Frames) {
        let (block, delta) = match delta {
            Delta::Call(_, call) => return self.open(&call_block(call), frames),
            Delta::Arguments(_, fragment) => (None, json!({"type": "input_json_delta", "partial_json": fragment})),
            Delta::Thinking(text) => (Some(thinking_block("")), json!({"type": "thinking_delta", "thinking": text})),
            Delta::Text(text) => (Some(text_block("")), json!({"type": "text_delta", "text": text})),
        };
        if let Some(block) = block.filter(|block| self.open.as_ref() != Some(&block["type"])) {
            self.open(&block, frames);
        }
        frames.send_typed(&json!({"type": "content_block_delta", "index": self.count - 1, "delta": delta}));
    }

    fn end(&mut self, written: &Written, frames: &Frames) -> Value {
        let Written { thinking, answer, calls, .. } = written;
        let reason = match answer.finish {
            Finish::Stop if answer.stop.is_some() => "stop_sequence",
            Finish::Stop => "end_turn",
            Finish::Length => "max_tokens",
            Finish::ToolCalls => "tool_use",
        };
        let usage = json!({
            "input_tokens": written.input_tokens() - answer.usage.cached_tokens, "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": answer.usage.cached_tokens, "output_tokens": answer.usage.completion_tokens,
        });
        self.close(frames);
        let (delta, ruki) = (json!({"stop_reason": reason, "stop_sequence": answer.stop}), written.extension());
        frames.send_typed(&json!({"type": "message_delta", "delta": delta, "usage": usage, "ruki": ruki}));
        frames.send_typed(&json!({"type": "message_stop"}));

        let thinking = (!thinking.is_empty()).then(|| thinking_block(thinking));
        let text = (!answer.text.is_empty()).then(|| text_block(&answer.text));
        let mut body = self.head.take();
        body["content"] = thinking.into_iter().chain(text).chain(calls.iter().map(call_block)).collect();
        (body["stop_reason"], body["stop_sequence"]) = (reason.into(), json!(answer.stop));
        (body["usage"], body["ruki"]) = (usage, ruki);
        body
    }

    fn fail(&mut self, refusal: &Refusal, frames: &Frames) {
        frames.send_typed(&refusal.body(true));
    }
}
