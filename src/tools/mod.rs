//! Tools: what one is, how a call is checked, and the kinds that come with ruki.

#[cfg(feature = "archive")]
mod archive;
mod arithmetic;
mod calculator;
mod chess;
mod clock;
mod command;
mod expression;
mod function;
mod idioms;
#[cfg(feature = "mcp")]
mod mcp;
mod toolbox;

use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

#[cfg(feature = "archive")]
pub use archive::archive_tools;
pub use calculator::calculate;
pub use chess::{analyze_chess_position, find_stockfish};
pub use clock::get_time;
pub use command::CommandTool;
pub use function::IntoOutput;
#[cfg(feature = "mcp")]
pub use mcp::McpServer;
pub use toolbox::Toolbox;

use crate::message::{Example, ToolOutput, ToolSpec};
use crate::{Cancel, Result};

/// What a tool knows of its call, besides the arguments.
#[derive(Clone, Debug)]
pub struct Context {
    /// The user's question, or nothing outside a conversation.
    pub question: String,
    /// Whether other questions came before it, which it may refer to.
    pub is_follow_up: bool,
    /// The last result for the question just before.
    pub previous: Option<ToolOutput>,
    pub now: jiff::ZonedDateTime,
    /// What a tool has read since this moment is fresh enough to use again.
    pub since: Instant,
    /// How much of a result the model will read.
    pub result_tokens: usize,
    /// Raised when nobody waits for the result any more.
    pub cancel: Cancel,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            question: String::new(),
            is_follow_up: false,
            previous: None,
            now: jiff::ZonedDateTime::now(),
            since: Instant::now(),
            result_tokens: 1024,
            cancel: Cancel::default(),
        }
    }
}

/// How sure a tool is that a question is its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Nothing else is likely to answer it.
    LastResort,
    /// It counts only if every other tool can speak for itself too, and has not.
    Possible,
    Likely,
    /// The call needs no other tool's result.
    Sure,
}

/// A call that a tool proposes for a question, before the model has read it.
#[derive(Clone, Debug)]
pub struct Anticipation {
    pub certainty: Certainty,
    /// `None` has the model write them.
    pub arguments: Option<Value>,
    /// The result is the answer as it stands, and no model need put it in words.
    pub is_answer: bool,
    /// The call's result, if telling that the question is the tool's has already given it.
    pub result: Option<ToolOutput>,
}

impl Anticipation {
    pub fn new(certainty: Certainty, arguments: Option<Value>) -> Self {
        Self { certainty, arguments, is_answer: false, result: None }
    }

    /// For a question that the tool has answered already.
    pub fn answered(arguments: Value, result: ToolOutput) -> Self {
        Self { certainty: Certainty::Sure, arguments: Some(arguments), is_answer: true, result: Some(result) }
    }
}

type Anticipate = dyn Fn(&Context) -> Result<Option<Anticipation>> + Send + Sync;
type Run = dyn Fn(&Value, &Context) -> ToolOutput + Send + Sync;

/// Something that a model can call. [`tool!`](crate::tool) makes one from a function.
///
/// A call needs approval unless its tool is both [read-only](Self::read_only) and [local](Self::local).
#[derive(Clone)]
pub struct Tool {
    pub spec: ToolSpec,
    pub(crate) read_only: bool,
    pub(crate) local: bool,
    pub(crate) max_uses: Option<usize>,
    pub(crate) gives_excerpts: bool,
    pub(crate) is_declared: bool,
    /// It has no facts of its own, so a call on made-up arguments is worthless.
    pub(crate) needs_given_arguments: bool,
    /// A narrower schema than the one shown, for what the model writes.
    pub(crate) decoded_as: Option<Value>,
    run: Arc<Run>,
    pub(crate) anticipate: Option<Arc<Anticipate>>,
}

impl Tool {
    /// `run` gets only arguments that fit the schema.
    pub fn new<R: IntoOutput>(spec: ToolSpec, run: impl Fn(&Value, &Context) -> R + Send + Sync + 'static) -> Self {
        let run = Arc::new(move |arguments: &Value, context: &Context| run(arguments, context).into_output());
        Self {
            spec,
            read_only: false,
            local: false,
            max_uses: None,
            gives_excerpts: false,
            is_declared: false,
            needs_given_arguments: false,
            decoded_as: None,
            run,
            anticipate: None,
        }
    }

    /// A tool that the caller runs. A call of it ends the turn, and [`Agent::submit`](crate::Agent::submit) takes the result.
    pub fn declared(spec: ToolSpec) -> Self {
        Self { is_declared: true, ..Self::new(spec, |_, _| ToolOutput::error("this tool is for the caller to run")) }
    }

    /// Declares that it changes nothing. Such calls run side by side.
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Declares that it sends nothing off the machine.
    pub fn local(self) -> Self {
        Self { local: true, ..self }
    }

    /// The most calls for one question.
    pub fn max_uses(self, uses: usize) -> Self {
        Self { max_uses: Some(uses), ..self }
    }

    /// Shows the model a question that this tool answers.
    pub fn example(mut self, question: impl Into<String>, arguments: Value) -> Self {
        self.spec.examples.push(Example { question: question.into(), arguments });
        self
    }

    /// Lets it claim the questions that are plainly its own. Only a tool that needs no approval is asked.
    pub fn anticipating(
        self,
        propose: impl Fn(&Context) -> Result<Option<Anticipation>> + Send + Sync + 'static,
    ) -> Self {
        Self { anticipate: Some(Arc::new(propose)), ..self }
    }

    pub(crate) fn anticipate(&self, context: &Context) -> Result<Option<Anticipation>> {
        self.anticipate.as_ref().filter(|_| !self.needs_approval()).map_or(Ok(None), |propose| propose(context))
    }

    /// The same tool, for a call whose result is known.
    pub(crate) fn giving(self, result: ToolOutput) -> Self {
        Self { run: Arc::new(move |_, _| result.clone()), ..self }
    }

    pub fn needs_approval(&self) -> bool {
        !(self.read_only && self.local)
    }

    /// A panic is a failure like any other.
    pub(crate) fn run(&self, arguments: &Value, context: &Context) -> ToolOutput {
        let run = std::panic::AssertUnwindSafe(|| (self.run)(arguments, context));
        std::panic::catch_unwind(run).unwrap_or_else(|_| ToolOutput::error(format!("{} crashed", self.spec.name)))
    }
}

/// A built-in tool whose one argument is text.
fn with_text_argument<R: IntoOutput>(
    [name, argument, description]: [&'static str; 3],
    examples: &[(&str, &str)],
    run: impl Fn(&str, &Context) -> R + Send + Sync + 'static,
) -> Tool {
    let schema =
        serde_json::json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]});
    let run =
        move |arguments: &Value, context: &Context| run(arguments[argument].as_str().unwrap_or_default(), context);
    let tool = Tool::new(ToolSpec::new(name, description, schema), run).read_only().local();
    examples.iter().fold(tool, |tool, (question, value)| tool.example(*question, serde_json::json!({argument: value})))
}
