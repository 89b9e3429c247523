//! OpenAI's chat completions, and the list of models.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde_json::{Value, json};

use super::fields::Fields;
use super::guard::Admitted;
use super::history::History;
use super::job::Job;
use super::refusal::Outcome;
use super::reply::{ClientCall, Delta, Frames, Protocol, Written, respond};
use super::{Shared, random_id};
use crate::agent::Finish;
use crate::message::{Call, ToolChoice, ToolOutput};

/// These are about billing, storage and speed.
const IGNORED: &str = "user safety_identifier metadata store service_tier prediction prompt_cache_key prompt_cache_options prompt_cache_retention";

/// One object that is right for both protocols.
pub(super) async fn model(State(shared): State<Arc<Shared>>) -> Json<Value> {
    let name = &shared.options.model_name;
    Json(json!({
        "id": name, "object": "model", "created": 0, "owned_by": "ruki", "max_input_tokens": shared.model.context(),
        "type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active",
    }))
}

pub(super) async fn models(shared: State<Arc<Shared>>) -> Json<Value> {
    let Json(only) = model(shared).await;
    Json(json!({"object": "list", "has_more": false, "first_id": only["id"], "last_id": only["id"], "data": [only]}))
}

pub(super) async fn chat(request: Admitted) -> Outcome<Response> {
    respond(request, |job, mut body, _| {
        let mut history = History::default();
        body.list("messages")?.into_iter().try_for_each(|message| read_message(message, &mut history))?;
        job.set_history(history)?;
        read_tools(job, &mut body)?;
        job.options.answer_schema = body.object("response_format")?.map(read_format).transpose()?.flatten();
        if body.take::<String>("reasoning_effort")?.is_some_and(|effort| effort != "none") {
            job.think("reasoning_effort")?;
        }
        let limit = body.take::<std::num::NonZeroUsize>("max_completion_tokens")?;
        let envelope = Envelope::read(job, &mut body, "chatcmpl-")?;
        job.options.max_tokens = limit.map_or(job.options.max_tokens, usize::from);
        let neutral =
            json!({"n": 1, "logprobs": false, "top_logprobs": 0, "modalities": ["text"], "verbosity": "medium"});
        body.finish(IGNORED, &neutral).map(|()| Chat(envelope))
    })
    .await
}

fn read_message(mut message: Fields, history: &mut History) -> Outcome<()> {
    let (role, mut text) = (message.require::<String>("role")?, message.text("content")?);
    match role.as_str() {
        "system" | "developer" => history.system(text),
        "user" => {
            text.insert_str(0, &message.take::<String>("name")?.map(|name| name + ": ").unwrap_or_default());
            history.user(text)?;
        }
        "assistant" => {
            history.assistant(text, message.list("tool_calls")?.into_iter().map(read_call).collect::<Outcome<_>>()?)?
        }
        "tool" => {
            let id: String = message.require("tool_call_id")?;
            history.result(&message.path, &id, ToolOutput::text(text))?;
        }
        _ => return Err(message.unsupported("role", role)),
    }
    // Clients send a reply back with whatever their SDK has added to it.
    ["function_call", "audio"].into_iter().try_for_each(|name| match message.take::<Value>(name)? {
        Some(_) => Err(message.unsupported(name, "this field")),
        None => Ok(()),
    })
}

fn read_call(mut call: Fields) -> Outcome<(String, Call)> {
    let (id, mut function) = (call.require::<String>("id")?, call.require_object("function")?);
    let (name, arguments) = (function.require::<String>("name")?, function.take::<String>("arguments")?);
    let parsed = Call::parse(id, name, &arguments.unwrap_or_default());
    Ok((call.path, parsed.map_err(|error| function.refuse("arguments", error))?))
}

fn read_tools(job: &mut Job, body: &mut Fields) -> Outcome<()> {
    for mut tool in body.list("tools")? {
        match tool.require::<String>("type")?.as_str() {
            "function" => job.declare_tool(tool.require_object("function")?, "parameters")?,
            "ruki" => job.add_own_tool(tool)?,
            other => return Err(tool.unsupported("type", other)),
        }
    }
    job.options.parallel_calls = body.take("parallel_tool_calls")?.unwrap_or(true);
    let named = |choice: &mut Fields| choice.require_object("function")?.require::<String>("name");
    let mut mode = body.take_text("tool_choice");
    if let Some(mut choice) = body.object("tool_choice")? {
        match choice.require::<String>("type")?.as_str() {
            "function" => job.options.tool_choice = ToolChoice::Named(named(&mut choice)?),
            "allowed_tools" => {
                let mut allowed = choice.require_object("allowed_tools")?;
                let names = allowed.list("tools")?.iter_mut().map(named).collect::<Outcome<Vec<_>>>()?;
                if let Some(name) = names.iter().find(|name| job.tools.iter().all(|tool| tool.spec.name != **name)) {
                    return Err(allowed.refuse("tools", format!("{name:?} is not among the tools")));
                }
                job.tools.retain(|tool| names.contains(&tool.spec.name));
                mode = allowed.take("mode")?;
            }
            other => return Err(choice.unsupported("type", other)),
        }
    }
    match mode.as_deref().map(ToolChoice::from) {
        Some(ToolChoice::Named(word)) => return Err(body.unsupported("tool_choice", word)),
        Some(choice) => job.options.tool_choice = choice,
        None => {}
    }
    Ok(())
}

fn read_format(mut format: Fields) -> Outcome<Option<Value>> {
    let any_object = json!({"type": "object"});
    match format.require::<String>("type")?.as_str() {
        "text" => Ok(None),
        "json_object" => Ok(Some(any_object)),
        "json_schema" => Ok(format.require_object("json_schema")?.take("schema")?.or(Some(any_object))),
        other => Err(format.unsupported("type", other)),
    }
}

/// What chat and raw completions have in common.
pub(super) struct Envelope {
    head: Value,
    streams_usage: bool,
}

impl Envelope {
    pub fn read(job: &mut Job, body: &mut Fields, id_prefix: &str) -> Outcome<Self> {
        job.read_settings(body, "max_tokens", "stop")?;
        let sampling = &mut job.options.sampling;
        sampling.presence_penalty = body.take("presence_penalty")?.unwrap_or(0.0);
        sampling.frequency_penalty = body.take("frequency_penalty")?.unwrap_or(0.0);
        sampling.biases = body.take::<BTreeMap<u32, f32>>("logit_bias")?.into_iter().flatten().collect();
        let streams_usage =
            body.object("stream_options")?.map(|mut options| options.take("include_usage")).transpose()?;
        let (created, model) = (jiff::Timestamp::now().as_second(), &job.shared.options.model_name);
        let head = json!({"id": random_id(id_prefix), "created": created, "model": model});
        Ok(Self { head, streams_usage: streams_usage.flatten().unwrap_or(false) })
    }

    /// An `object` whose one choice has `value` under `key`. With `written` it is the last.
    pub fn wrap(&self, object: &str, key: &str, value: Value, written: Option<&Written>) -> Value {
        let reason = written.map(|written| match written.answer.finish {
            Finish::Stop => "stop",
            Finish::Length => "length",
            Finish::ToolCalls => "tool_calls",
        });
        let mut whole = self.head.clone();
        whole["object"] = object.into();
        whole["choices"] = json!([{"index": 0, key: value, "logprobs": null, "finish_reason": reason}]);
        written.inspect(|written| whole["ruki"] = written.extension());
        whole
    }

    /// Ends the stream with the chunk `last`, and adds the usage to `body`.
    pub fn end(&self, mut last: Value, mut body: Value, written: &Written, frames: &Frames) -> Value {
        let (input, usage) = (written.input_tokens(), written.answer.usage);
        body["usage"] = json!({
            "prompt_tokens": input, "completion_tokens": usage.completion_tokens, "total_tokens": input + usage.completion_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        });
        frames.send(&last);
        if self.streams_usage {
            (last["choices"], last["usage"]) = (json!([]), body["usage"].clone());
            frames.send(last);
        }
        frames.send("[DONE]");
        body
    }
}

struct Chat(Envelope);

impl Chat {
    fn chunk(&self, delta: Value, written: Option<&Written>) -> Value {
        self.0.wrap("chat.completion.chunk", "delta", delta, written)
    }
}

fn write_call(ClientCall { id, name, arguments }: &ClientCall) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

impl Protocol for Chat {
    fn begin(&mut self, _: usize, frames: &Frames) {
        frames.send(self.chunk(json!({"role": "assistant", "content": ""}), None));
    }

    fn delta(&mut self, delta: Delta, frames: &Frames) {
        let indexed = |index: usize, mut call: Value| {
            call["index"] = index.into();
            json!({"tool_calls": [call]})
        };
        let delta = match delta {
            Delta::Thinking(text) => json!({"reasoning_content": text}),
            Delta::Text(text) => json!({"content": text}),
            Delta::Call(index, call) => indexed(index, write_call(call)),
            Delta::Arguments(index, fragment) => indexed(index, json!({"function": {"arguments": fragment}})),
        };
        frames.send(self.chunk(delta, None));
    }

    fn end(&mut self, written: &Written, frames: &Frames) -> Value {
        let content = Some(&written.answer.text).filter(|text| !text.is_empty() || written.calls.is_empty());
        let mut message = json!({"role": "assistant", "content": content, "refusal": null});
        if !written.calls.is_empty() {
            message["tool_calls"] = written.calls.iter().map(write_call).collect();
        }
        if !written.thinking.is_empty() {
            message["reasoning_content"] = written.thinking.as_str().into();
        }
        let body = self.0.wrap("chat.completion", "message", message, Some(written));
        self.0.end(self.chunk(json!({}), Some(written)), body, written, frames)
    }
}
