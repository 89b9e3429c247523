//! The one error type. Each message is a single line that names its cause.

use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that the caller gave is wrong.
    #[error("{0}")]
    Input(String),
    /// A model's file is damaged or of a kind that ruki cannot run.
    #[error("{}: {reason}", path.display())]
    Model { path: PathBuf, reason: String },
    #[error("the conversation needs {needed} tokens and the context holds {limit}; shorten it or raise --context")]
    ContextFull { needed: usize, limit: usize },
    /// A GPU is absent, or too small.
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    Download(String),
    #[error("the model's chat template failed: {0}")]
    Template(String),
    /// A tool cannot be offered. A failure while it runs is text for the model instead.
    #[error("tool {name}: {reason}")]
    Tool { name: String, reason: String },
    #[error("the call grammar failed: {0}")]
    Grammar(String),
    #[error("the search index failed: {0}")]
    Index(String),
    #[error("{action}: {cause}")]
    Io { action: String, cause: std::io::Error },
    #[error("no answer within {0:?}")]
    TimedOut(std::time::Duration),
    #[error("cancelled")]
    Cancelled,
    #[error("{}", first_line(.0))]
    Tensor(candle_core::Error),
}

pub(crate) const NEEDS_LESS_MEMORY: &str = "lower --context, choose a smaller model, or use --device cpu";

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        // candle passes on the text of a driver's error, and not its type.
        if error.to_string().contains("OUT_OF_MEMORY") {
            return Self::Device(format!("the GPU has run out of memory; {NEEDS_LESS_MEMORY}"));
        }
        Self::Tensor(error)
    }
}

impl Error {
    /// For `map_err`: says what was being done when an I/O error came.
    pub fn io(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { action: action.into(), cause }
    }

    pub(crate) fn reading(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { action: format!("cannot read {}", path.display()), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::Io { action: format!("cannot write {}", path.display()), cause }
    }

    pub(crate) fn model(path: &Path, reason: impl std::fmt::Display) -> Self {
        Self::Model { path: path.to_owned(), reason: first_line(&reason) }
    }
}

/// Libraries add backtraces and source listings below the line that matters.
pub(crate) fn first_line(message: &impl std::fmt::Display) -> String {
    message.to_string().lines().next().unwrap_or_default().to_owned()
}
