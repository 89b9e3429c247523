//! The agent: a conversation in which a model calls tools and reads their results.

mod anticipation;
mod calls;
mod completion;
mod events;
mod grounding;
mod hits;
mod room;
mod saved;
mod turn;

use std::sync::Arc;

use serde_json::Value;

pub use events::{Answer, CallRecord, Event, Figure, Finish, Notice, Timings, Usage};
pub use saved::SavedChat;

use crate::chat::{CallGrammars, Lessons, Model, Prompt};
use crate::decode::{Sampler, Sampling, Session};
use crate::message::{Call, Message, ToolChoice, ToolOutput};
use crate::tools::Toolbox;
use crate::{Cancel, Error, Result};

/// Decides whether a call may run.
pub type Approve = Arc<dyn Fn(&Call) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    /// The user's own instructions, which follow ruki's.
    pub system: Option<String>,
    pub tool_choice: ToolChoice,
    /// Whether a reply may hold several calls.
    pub parallel_calls: bool,
    /// Whether the model is told that it is ruki, what day it is and how to answer from results.
    /// If not, the prompt holds only what the caller gave.
    pub as_ruki: bool,
    /// Whether the start of the prompt, which describes the tools, is kept in the model's cache folder.
    pub saves_prefix: bool,
    /// Whether the oldest turns give way when the context is full. If not, that is an error.
    pub drops_turns: bool,
    /// Lets a model reason before it answers, where its template has that switch.
    pub thinking: bool,
    /// Asked about each call of a tool that is not both read-only and local. By default it refuses.
    pub approve: Approve,
    /// A JSON Schema that the final answer must fit.
    pub answer_schema: Option<Value>,
    /// The longest reply.
    pub max_tokens: usize,
    /// The most replies with calls for one question.
    pub max_rounds: usize,
    /// The longest result that the model reads.
    pub max_result_tokens: usize,
    pub sampling: Sampling,
    /// A reply's text ends before the first of these.
    pub stops: Vec<String>,
    /// Whether a pass also checks tokens guessed from the context. This changes only the speed.
    pub drafts: bool,
    /// Whether a tool that recognises a question as its own is called before the model is asked.
    pub anticipate: bool,
    /// Whether a reply after ruki's own calls is checked against their results as it is written.
    pub grounding: bool,
    pub clock: Arc<dyn Fn() -> jiff::ZonedDateTime + Send + Sync>,
    /// Raise it from any thread to stop the current turn, and reset it before the next.
    pub cancel: Cancel,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            system: None,
            tool_choice: ToolChoice::Auto,
            parallel_calls: true,
            as_ruki: true,
            saves_prefix: true,
            drops_turns: true,
            thinking: false,
            approve: Arc::new(|_| false),
            answer_schema: None,
            max_tokens: 1024,
            max_rounds: 6,
            max_result_tokens: 1024,
            sampling: Sampling::default(),
            stops: Vec::new(),
            drafts: true,
            anticipate: true,
            grounding: true,
            clock: Arc::new(jiff::ZonedDateTime::now),
            cancel: Cancel::default(),
        }
    }
}

impl Options {
    /// Under a grammar that it has not been told of, a model writes prose into the first string.
    fn instructions(&self) -> Option<String> {
        let form = self
            .answer_schema
            .as_ref()
            .map(|schema| format!("Give your final answer as JSON that fits this schema: {schema}"));
        self.system.iter().cloned().chain(form).reduce(|first, second| format!("{first}\n\n{second}"))
    }

    fn anticipates(&self) -> bool {
        self.anticipate && self.as_ruki && self.tool_choice == ToolChoice::Auto && self.answer_schema.is_none()
    }
}

/// One conversation, with one live KV cache.
pub struct Agent {
    model: Model,
    tools: Toolbox,
    options: Options,
    prompt: Prompt,
    grammars: CallGrammars,
    session: Session,
    sampler: Sampler,
    messages: Vec<Message>,
    /// The messages before this one no longer fit the context.
    first_visible: usize,
}

impl Agent {
    pub fn new(model: &Model, tools: Toolbox, options: Options) -> Result<Self> {
        match &options.tool_choice {
            ToolChoice::Named(name) if tools.get(name).is_none() => return Err(tools.unknown(name)),
            ToolChoice::Required if tools.iter().next().is_none() => {
                return Err(Error::Input("a tool call is required, and there are no tools".into()));
            }
            _ => {}
        }
        if options.stops.iter().any(String::is_empty) {
            return Err(Error::Input("a stop string is empty".into()));
        }
        let specs: Vec<_> = tools.iter().map(|tool| tool.spec.clone()).collect();
        // The user's own instructions may ask for another form of answer.
        let is_plain = options.grounding
            && options.as_ruki
            && !options.thinking
            && options.answer_schema.is_none()
            && options.system.is_none();
        let choosing = !(options.anticipates() && tools.all_anticipate());
        let has_excerpts = tools.iter().any(|tool| tool.gives_excerpts);
        let lessons = Lessons {
            as_ruki: options.as_ruki,
            thinking: options.thinking,
            choosing,
            reading: is_plain && has_excerpts,
            remembering: !choosing && !has_excerpts,
            examples: true,
        };
        Ok(Self {
            grammars: CallGrammars::new(
                model,
                &specs,
                tools.rules(),
                options.answer_schema.as_ref(),
                options.parallel_calls,
            )?,
            prompt: Prompt::new(model, specs, options.instructions(), lessons, (options.clock)().date())?,
            session: model.session()?,
            sampler: Sampler::new(&options.sampling, model.tokenizer().vocab_size())?,
            model: model.clone(),
            tools,
            options,
            messages: Vec::new(),
            first_visible: 0,
        })
    }

    /// Answers a question, and passes each event to `watch` as it happens. After an error the
    /// conversation is as it was before the question.
    pub fn ask(&mut self, question: &str, watch: impl FnMut(Event)) -> Result<Answer> {
        if question.trim().is_empty() {
            return Err(Error::Input("the question is empty".into()));
        }
        self.extend(Some(Message::user(question)), watch)
    }

    /// Goes on after [`Finish::ToolCalls`], given one output for each pending call, in order.
    pub fn submit(&mut self, outputs: Vec<ToolOutput>, watch: impl FnMut(Event)) -> Result<Answer> {
        self.extend(Some(Message::Results { outputs }), watch)
    }

    /// Replies to the conversation as it stands, which must end in a question or in results.
    pub fn reply(&mut self, watch: impl FnMut(Event)) -> Result<Answer> {
        self.extend(None, watch)
    }

    fn extend(&mut self, message: Option<Message>, mut watch: impl FnMut(Event)) -> Result<Answer> {
        let before = (self.messages.len(), self.first_visible);
        self.messages.extend(message);
        let answer = check_order(&self.messages).and_then(|()| turn::run(self, &mut watch));
        if answer.is_err() {
            self.messages.truncate(before.0);
            self.first_visible = before.1;
        }
        answer
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Replaces the conversation. Whatever the cache holds of the new one is kept.
    pub fn set_messages(&mut self, messages: Vec<Message>) -> Result<()> {
        check_order(&messages)?;
        (self.messages, self.first_visible) = (messages, 0);
        Ok(())
    }

    /// Forgets the last question and all that came of it, and returns the question.
    pub fn undo(&mut self) -> Option<String> {
        let start = self.messages.iter().rposition(|message| message.question().is_some())?;
        self.first_visible = if self.first_visible < start { self.first_visible } else { 0 };
        self.messages.split_off(start)[0].question().map(String::from)
    }

    /// The sequence as the model has it.
    pub fn tokens(&self) -> &[u32] {
        self.session.tokens()
    }

    /// Gives it another cache of the same model, and returns the one that it had.
    pub fn swap_session(&mut self, session: Session) -> Session {
        std::mem::replace(&mut self.session, session)
    }

    /// The tokens that the next reply would follow, before any call or any dropping of turns.
    pub fn prompt(&self) -> Result<Vec<u32>> {
        Ok(self.prompt.render(&self.messages, self.first_visible)?.tokens)
    }

    /// The messages from the last question on.
    fn current(&self) -> &[Message] {
        &self.messages[self.messages.iter().rposition(|message| message.question().is_some()).unwrap_or(0)..]
    }
}

/// Every reply with calls is followed by as many results, unless it is the last message.
fn check_order(messages: &[Message]) -> Result<()> {
    let mut pending = 0;
    for (number, message) in (1..).zip(messages) {
        let given = message.outputs().len();
        if given != pending || given == 0 && matches!(message, Message::Results { .. }) {
            return Err(Error::Input(format!(
                "message {number} has {given} result(s) for the {pending} call(s) before it"
            )));
        }
        pending = message.calls().len();
    }
    Ok(())
}
