//! The library as a user's crate sees it. These tests need no default feature, model or network.

mod calls;
mod context;
mod forward;
#[cfg(all(unix, feature = "mcp"))]
mod mcp;
#[cfg(unix)]
mod programs;
mod schemas;
mod support;
mod tools;
