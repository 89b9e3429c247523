//! Conversations as a model reads and writes them: its template, its call format and its replies.

mod array_dialect;
mod dialect;
mod gate;
mod json;
mod model;
mod prompt;
pub(crate) mod reading;
mod reply;
mod template;

pub(crate) use dialect::CallGrammars;
pub use model::{Device, Model, ModelOptions};
pub(crate) use prompt::{Lessons, Prompt};
pub(crate) use reply::{Calling, Decoded, Decoder, Piece, Review, Verdict};
pub(crate) use template::Rendered;
