//! What a conversation is made of.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, Result};

/// What a model is told about a tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments, which are always an object.
    pub parameters: Value,
    #[serde(skip)]
    pub examples: Vec<Example>,
}

/// A question and the arguments that answer it. Small models learn more from these than from prose.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    pub question: String,
    pub arguments: Value,
}

impl ToolSpec {
    /// A null or empty `parameters` means that the tool takes none.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        let takes_none = parameters.is_null() || parameters == json!({});
        let parameters = if takes_none { json!({"type": "object", "properties": {}}) } else { parameters };
        Self { name: name.into(), description: description.into(), parameters, examples: Vec::new() }
    }
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Unique in its conversation.
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

impl Call {
    /// Reads arguments that are given as JSON text. An empty text stands for `{}`.
    pub fn parse(id: impl Into<String>, name: impl Into<String>, arguments: &str) -> Result<Self> {
        let name = name.into();
        match serde_json::from_str(if arguments.trim().is_empty() { "{}" } else { arguments }) {
            Ok(object) => Ok(Self { id: id.into(), name, arguments: Value::Object(object) }),
            Err(error) => Err(Error::Input(format!("the arguments of {name} are not a JSON object: {error}"))),
        }
    }
}

/// A place in a document. Lines count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// From the archive folder that holds the file.
    pub path: String,
    /// That folder, as the user named it.
    pub folder: String,
    pub line: usize,
    pub end_line: usize,
    pub page: Option<usize>,
    pub quote: String,
}

impl std::fmt::Display for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", std::path::Path::new(&self.folder).join(&self.path).display(), self.line)?;
        if self.end_line > self.line { write!(out, "-{}", self.end_line) } else { Ok(()) }
    }
}

/// What a tool gives back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    /// What the model reads.
    pub text: String,
    /// Where the text comes from. The model never sees these.
    pub sources: Vec<Source>,
    pub error: bool,
    /// A look-up ran and found nothing.
    pub not_found: bool,
}

impl ToolOutput {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A failure, worded so that the model can correct itself.
    pub fn error(reason: impl std::fmt::Display) -> Self {
        Self { error: true, ..Self::text(reason.to_string()) }
    }

    pub fn not_found(text: impl Into<String>) -> Self {
        Self { not_found: true, ..Self::text(text) }
    }
}

/// One turn of the model, whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub thinking: String,
    pub text: String,
    pub calls: Vec<Call>,
    /// The ids as they were sampled. Tokenizing the text again could give others, and miss the cache.
    #[serde(skip)]
    pub(crate) tokens: Option<Vec<u32>>,
}

impl Reply {
    pub fn new(text: impl Into<String>, calls: Vec<Call>) -> Self {
        Self { text: text.into(), calls, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// A question. It carries the date if it is the first one of that day.
    User {
        text: String,
        date: Option<jiff::civil::Date>,
    },
    Assistant(Reply),
    /// One output for each call of the reply before, in order.
    Results {
        outputs: Vec<ToolOutput>,
    },
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { text: text.into(), date: None }
    }

    pub(crate) fn question(&self) -> Option<&str> {
        if let Self::User { text, .. } = self { Some(text) } else { None }
    }

    pub(crate) fn date(&self) -> Option<jiff::civil::Date> {
        if let Self::User { date, .. } = self { *date } else { None }
    }

    pub(crate) fn calls(&self) -> &[Call] {
        if let Self::Assistant(reply) = self { &reply.calls } else { &[] }
    }

    pub(crate) fn outputs(&self) -> &[ToolOutput] {
        if let Self::Results { outputs } = self { outputs } else { &[] }
    }
}

/// Whether and which tools the first reply of a turn calls. The grammar enforces it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum ToolChoice {
    #[default]
    Auto,
    None,
    Required,
    Named(String),
}

impl From<&str> for ToolChoice {
    fn from(word: &str) -> Self {
        match word {
            "auto" => Self::Auto,
            "none" => Self::None,
            "required" => Self::Required,
            name => Self::Named(name.into()),
        }
    }
}
