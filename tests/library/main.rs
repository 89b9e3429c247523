//! The library as a user's crate sees it. These tests need no default feature, model or network.

#[cfg(feature = "archive")]
mod answers;
#[cfg(feature = "archive")]
mod archive;
mod calls;
mod context;
mod devices;
mod dialects;
mod families;
#[cfg(feature = "archive")]
mod formats;
mod forward;
mod grounding;
#[cfg(feature = "archive")]
mod lists;
#[cfg(all(unix, feature = "mcp"))]
mod mcp;
#[cfg(feature = "archive")]
mod overreach;
#[cfg(unix)]
mod programs;
mod properties;
mod schemas;
mod support;
#[cfg(feature = "archive")]
mod tables;
mod tools;
