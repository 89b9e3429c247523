//! The `ruki` binary, in a home folder of its own, on a small random model.

mod commands;
mod errors;
mod home;
mod real_model;
