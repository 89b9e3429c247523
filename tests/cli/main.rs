//! The `ruki` binary, in a home folder of its own, on a small random model.

mod commands;
mod errors;
mod home;
mod mishaps;
mod real_model;
