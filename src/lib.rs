//! A fully offline agent. A quantized model runs in this process; when it opens a tool call, a
//! grammar takes over, the tool runs, and the result is spliced into the live KV cache.
//!
//! ```
//! use ruki::tools::Toolbox;
//! use ruki::{Agent, Model, Options, Script};
//!
//! ruki::tool! {
//!     /// Multiplies two integers.
//!     fn multiply(a: i32, b: i32) -> i64 { i64::from(a) * i64::from(b) }
//! }
//!
//! // With real weights: Model::load("model.gguf", &ModelOptions::default())?
//! let model = Model::scripted(Script::new([
//!     r#"<tool_call>[{"name": "multiply", "arguments": {"a": 1234, "b": 5678}}]</tool_call>"#,
//!     "It is 7006652.",
//! ]));
//! let tools = Toolbox::new([multiply().read_only().local()])?;
//! let answer = Agent::new(&model, tools, Options::default())?.ask("1234 times 5678?", |_event| {})?;
//! assert_eq!(answer.calls[0].result, "7006652");
//! assert!(answer.found && answer.unsupported.is_empty());
//! # Ok::<(), ruki::Error>(())
//! ```
//!
//! The library never prints, and writes files only under a cache folder that it is given.

#![warn(clippy::undocumented_unsafe_blocks)]

pub mod agent;
#[cfg(feature = "cli")]
mod app;
#[cfg(feature = "archive")]
pub mod archive;
pub mod bench;
mod cancel;
mod chat;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod config;
mod dates;
pub mod decode;
#[cfg(feature = "archive")]
mod embed;
mod error;
mod fields;
#[cfg(feature = "hub")]
pub mod hub;
pub mod kernels;
pub mod language;
mod lists;
pub mod message;
pub mod model;
mod numbers;
pub mod process;
mod progress;
mod prose;
#[cfg(feature = "server")]
pub mod server;
pub mod store;
mod threads;
pub mod tokenizer;
pub mod tools;
mod units;
pub mod weights;

pub use agent::{Agent, Answer, Event, Options};
pub use cancel::Cancel;
pub use chat::{Dialect, Model, ModelOptions};
pub use decode::{Sampling, Script};
pub use error::{Error, Result};
pub use kernels::Device;
pub use progress::{Progress, Step};
#[doc(hidden)]
pub use {schemars, serde};
