//! What a request asks of the agent, whatever its protocol.

use std::sync::Arc;

use axum::http::StatusCode;
use serde_json::Value;

use super::Shared;
use super::fields::Fields;
use super::guard::Caller;
use super::history::History;
use super::refusal::{Outcome, Refusal};
use crate::message::{Message, ToolSpec};
use crate::process::lock;
use crate::tools::{Tool, Toolbox};
use crate::{Agent, Answer, Cancel, Error, Event, Options, Result};

const MAX_TOOLS: usize = 128;
const MAX_STOPS: usize = 16;

pub(super) struct Job<'a> {
    pub shared: &'a Arc<Shared>,
    caller: Caller,
    pub options: Options,
    pub tools: Vec<Tool>,
    pub messages: Vec<Message>,
    /// A prompt to continue, in place of messages.
    pub raw: Option<Vec<u32>>,
    pub streams: bool,
}

/// A job that has been checked, and waits for a cache.
pub(super) struct Ready {
    agent: Agent,
    pub prompt: Vec<u32>,
    pub tools: Toolbox,
    is_raw: bool,
    caller: Caller,
    /// How many tokens its cache may come to hold.
    most_tokens: usize,
    cancel: Cancel,
}

impl<'a> Job<'a> {
    pub fn new(shared: &'a Arc<Shared>, caller: Caller, cancel: Cancel) -> Self {
        let mut options =
            Options { system: None, as_ruki: false, drops_turns: false, cancel, ..shared.options.agent.clone() };
        options.sampling.seed = rand::random();
        Self { shared, caller, options, tools: Vec::new(), messages: Vec::new(), raw: None, streams: false }
    }

    /// The settings that all protocols name alike, and those that they name as `limit` and `stops`.
    pub fn read_settings(&mut self, body: &mut Fields, limit: &str, stops: &str) -> Outcome<()> {
        let (options, _any_model) = (&mut self.options, body.take::<String>("model")?);
        self.streams = body.take("stream")?.unwrap_or(false);
        options.max_tokens = body.take::<std::num::NonZeroUsize>(limit)?.map_or(options.max_tokens, usize::from);
        options.stops =
            body.take_text(stops).map_or_else(|| body.take(stops), |stop| Ok(Some(vec![stop])))?.unwrap_or_default();
        if options.stops.len() > MAX_STOPS {
            return Err(body.refuse(stops, format!("there may be at most {MAX_STOPS}")));
        }
        let sampling = &mut options.sampling;
        sampling.temperature = body.take("temperature")?.unwrap_or(sampling.temperature);
        (sampling.top_p, sampling.top_k) = (body.take("top_p")?.or(sampling.top_p), body.take("top_k")?);
        sampling.seed = body.take::<i64>("seed")?.map_or(sampling.seed, i64::cast_unsigned);
        let Some(mut own) = body.object("ruki")? else { return Ok(()) };
        options.grounding = own.take("grounding")?.unwrap_or(options.grounding);
        own.finish("", &Value::Null)
    }

    pub fn set_history(&mut self, history: History) -> Outcome<()> {
        (self.options.system, self.messages) = history.finish()?;
        Ok(())
    }

    pub fn think(&mut self, setting: &str) -> Outcome<()> {
        self.options.thinking = true;
        let cannot = || Refusal::bad(format!("{setting}: this model cannot think before it answers"));
        self.shared.model.can_think().then_some(()).ok_or_else(cannot)
    }

    /// A tool that the client runs. Its schema stands under `schema`.
    pub fn declare_tool(&mut self, mut tool: Fields, schema: &str) -> Outcome<()> {
        let (name, description) = (tool.require::<String>("name")?, tool.take::<String>("description")?);
        let spec = ToolSpec::new(name, description.unwrap_or_default(), tool.take(schema)?.unwrap_or_default());
        self.tools.push(Tool::declared(spec));
        // Its description is the client's text, and stands in the prefix.
        self.options.saves_prefix = false;
        let neutral = serde_json::json!({"defer_loading": false, "allowed_callers": ["direct"]});
        tool.finish("strict cache_control eager_input_streaming", &neutral)
    }

    /// One of ruki's, which runs inside the request.
    pub fn add_own_tool(&mut self, mut named: Fields) -> Outcome<()> {
        let forbidden = |reason: String| Err(Refusal::new(StatusCode::FORBIDDEN, reason));
        if self.caller == Caller::Guest {
            return forbidden("ruki's own tools need the token that `ruki serve` printed, as the API key".into());
        }
        let (name, server) = (named.require::<String>("name")?, &self.shared.options);
        let mut tool = server.tools.get(&name).ok_or_else(|| server.tools.unknown(&name))?.clone();
        if tool.needs_approval() && !server.allowed.contains(&name) {
            return forbidden(format!("{name} asks before it runs; start the server with --allow {name}"));
        }
        tool.max_uses = named.take("max_uses")?.into_iter().chain(tool.max_uses).min();
        self.tools.push(tool);
        self.options.as_ruki = true;
        self.options.approve = Arc::new(|_| true);
        named.finish("cache_control", &Value::Null)
    }

    /// The agent and its prompt, whether or not that fits the context.
    pub fn prepare(mut self) -> Outcome<Ready> {
        if self.tools.len() > MAX_TOOLS {
            return Err(Refusal::bad(format!("tools: there may be at most {MAX_TOOLS}")));
        }
        // The date stays with the first question, so that the next request finds its prefix unchanged.
        if self.options.as_ruki
            && let Some(Message::User { date, .. }) = self.messages.first_mut()
        {
            date.get_or_insert((self.options.clock)().date());
        }
        let (model, cancel, is_raw) = (&self.shared.model, self.options.cancel.clone(), self.raw.is_some());
        let growth = if self.options.as_ruki { model.context() } else { self.options.max_tokens };
        let (recent, has_tools) = (lock(&self.shared.recent_tools).clone(), !self.tools.is_empty());
        let tools = recent.replaced_by(self.tools)?;
        if has_tools {
            lock(&self.shared.recent_tools).clone_from(&tools);
        }
        let mut agent = Agent::new(model, tools.clone(), self.options)?;
        agent.set_messages(self.messages)?;
        let prompt = self.raw.map_or_else(|| agent.prompt(), Ok)?;
        Ok(Ready {
            most_tokens: prompt.len().saturating_add(growth),
            agent,
            prompt,
            tools,
            is_raw,
            caller: self.caller,
            cancel,
        })
    }

    /// All that can be refused is refused here, before a reply begins.
    pub fn check(self) -> Outcome<Ready> {
        if let Some(Message::Assistant(_)) = self.messages.last() {
            return Err(Refusal::bad("messages: the last is the assistant's, and continuing it is not supported"));
        }
        let (limit, drops_turns, ready) = (self.shared.model.context(), self.options.drops_turns, self.prepare()?);
        if ready.prompt.len() >= limit && !drops_turns {
            return Err(Error::ContextFull { needed: ready.prompt.len() + 1, limit }.into());
        }
        Ok(ready)
    }
}

impl Ready {
    /// The answer, and the whole conversation after it.
    pub fn run(mut self, shared: &Shared, mut watch: impl FnMut(Event)) -> Result<(Answer, Vec<Message>)> {
        let (lease, session) = shared.caches.lease(&self.prompt, self.most_tokens, self.caller, &self.cancel)?;
        let (unused, mut reply_tokens) = (self.agent.swap_session(session), 0);
        let watch = |event| {
            if let Event::Replied { tokens, .. } = event {
                reply_tokens = tokens;
            }
            watch(event);
        };
        let answer = if self.is_raw { self.agent.complete(&self.prompt, watch) } else { self.agent.reply(watch) };
        lease.keep(&self.agent.swap_session(unused), reply_tokens);
        Ok((answer?, self.agent.messages().to_vec()))
    }
}
