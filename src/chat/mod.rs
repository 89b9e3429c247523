//! Conversations as a model reads and writes them: its template, its call format and its replies.

mod bound;
mod dialect;
mod gate;
mod grammars;
mod jinja;
mod json;
mod lean;
mod model;
mod probe;
mod prompt;
pub(crate) mod reading;
mod reply;
mod template;
mod wording;

pub use dialect::Dialect;
pub(crate) use gate::Opening;
pub(crate) use grammars::CallGrammars;
pub(crate) use lean::Lean;
pub use model::{Model, ModelOptions};
pub(crate) use probe::Probe;
pub(crate) use prompt::{Lessons, Prompt};
pub(crate) use reply::{Calling, Decoded, Decoder, End, Piece, Review, Verdict};
pub(crate) use template::Rendered;
