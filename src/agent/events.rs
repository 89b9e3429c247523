//! What an agent reports: events while it works, and an answer at the end.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::message::{Call, Source, ToolOutput};

/// No event is ever taken back. The [`Event::Text`]s of a turn join to [`Answer::text`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The text that the model is given before a reply, without what it was given or wrote earlier.
    Reading {
        text: String,
        tokens: usize,
        cached: usize,
    },
    Thinking(String),
    Text(String),
    /// `index` counts the calls of one reply.
    CallStarted {
        index: usize,
        id: String,
        name: String,
    },
    /// The fragments of a call join to its arguments as JSON.
    CallArguments {
        index: usize,
        fragment: String,
    },
    /// A reply has ended. `seconds` includes its reading.
    Replied {
        /// All that the model wrote, calls and notes to itself included.
        written: String,
        tokens: usize,
        passes: usize,
        seconds: f64,
    },
    /// The next call is ruki's own, made from the question before the model has read it.
    Anticipated,
    /// A call is whole, and about to be checked and run.
    Call(Call),
    Result {
        call: Call,
        output: ToolOutput,
        seconds: f64,
    },
    Notice(Notice),
}

/// Something that the user should know about how an answer came to be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Notice {
    ResultTrimmed {
        tool: String,
        kept_bytes: usize,
        bytes: usize,
    },
    /// What a tool says of its own result.
    FromTool {
        note: String,
    },
    TurnsDropped {
        turns: usize,
    },
    /// The model was made to answer with what it had.
    ToolsStopped {
        reason: String,
    },
    ReplyCut {
        tokens: usize,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ResultTrimmed { tool, kept_bytes, bytes } => {
                write!(out, "the model read only the first {kept_bytes} of {bytes} bytes from {tool}")
            }
            Self::FromTool { note } => out.write_str(note),
            Self::TurnsDropped { turns } => {
                write!(out, "the context is full: the model no longer sees the first {turns} turn(s)")
            }
            Self::ToolsStopped { reason } => write!(out, "the model had to answer without more tools: {reason}"),
            Self::ReplyCut { tokens } => {
                write!(out, "the reply was cut after {tokens} tokens; raise --max-tokens or --context")
            }
        }
    }
}

/// Why a turn ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Stop,
    /// The reply ran out of tokens. A call that it had begun has not run.
    Length,
    /// [`Answer::pending`] waits for the caller.
    ToolCalls,
}

/// A number or date of the answer that one of its sources holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Figure {
    pub text: String,
    /// An index of [`Answer::sources`].
    pub source: usize,
}

/// A call that has had its result.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CallRecord {
    pub name: String,
    pub arguments: Value,
    pub result: String,
    pub error: bool,
}

/// Counts of tokens for one turn. No token is evaluated twice, so `evaluated_tokens` is at most
/// `prompt_tokens - cached_tokens + spliced_tokens + completion_tokens`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    /// The conversation up to the first reply.
    pub prompt_tokens: usize,
    /// The part of that which was in the cache, in memory or on disk.
    pub cached_tokens: usize,
    /// Tool results and their framing.
    pub spliced_tokens: usize,
    pub completion_tokens: usize,
    /// Counted at the model. Drafts that proved wrong are not among them.
    pub evaluated_tokens: usize,
    pub forward_passes: usize,
}

/// In seconds from the start of the turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Timings {
    /// Until the first text or call.
    pub first_token_s: f64,
    pub tools_s: f64,
    /// The model's writing, without its reading.
    pub writing_s: f64,
    pub total_s: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Answer {
    #[serde(rename = "answer")]
    pub text: String,
    /// The answer rests on a tool's result.
    pub found: bool,
    /// No tool had a part in it: it is the model's own memory.
    pub from_memory: bool,
    /// What it states that no result holds.
    pub unsupported: Vec<String>,
    pub sources: Vec<Source>,
    pub figures: Vec<Figure>,
    pub calls: Vec<CallRecord>,
    /// Calls of [declared](crate::tools::Tool::declared) tools, for the caller to run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<Call>,
    pub finish: Finish,
    /// The one of [`Options::stops`](super::Options::stops) that ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<String>,
    pub notices: Vec<Notice>,
    pub usage: Usage,
    pub timings: Timings,
}
