//! The command line. Answers go to standard output; progress and traces to standard error.

mod args;
mod ask;
mod bench;
mod chart;
mod chat;
mod commands;
mod host;
mod interrupt;
mod serve;
mod terminal;
mod view;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;

use args::{Cli, Command};

use crate::app::App;
use crate::config::Config;
use crate::{Cancel, Error, Result};

pub fn run() -> ExitCode {
    let start = Instant::now();
    let outcome = dispatch(Cli::parse(), start);
    crate::process::kill_children();
    match outcome {
        Err(error) if !is_closed_output(&error) => {
            terminal::tell_line(format!("error: {error}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// The reader has seen enough, as `head` does.
fn is_closed_output(error: &Error) -> bool {
    matches!(error, Error::Io { cause, .. } if cause.kind() == std::io::ErrorKind::BrokenPipe)
}

fn dispatch(cli: Cli, start: Instant) -> Result<()> {
    if let Command::ReadFile { extension } = &cli.command {
        return commands::read_file(extension);
    }
    interrupt::install()?;
    let app =
        App { config: Config::load(cli.config.as_deref())?, progress: terminal::progress(), cancel: Cancel::default() };
    match cli.command {
        Command::Ask { question, agent, output } => ask::run(&app, question, &agent, output.json, start),
        Command::Chat { resume, agent } => chat::run(&app, &agent, resume.as_deref()),
        Command::Serve(args) => serve::run(&app, &args),
        Command::Search { query, limit, kb, output } => commands::search(&app, &query, limit, &kb, output.json),
        Command::Index { kb, output } => commands::index(&app, &kb, output.json),
        Command::Forget { kb, chat } => commands::forget(&kb, &chat),
        Command::Tools { call, kb, output } => commands::tools(&app, call, &kb, output.json),
        Command::Pull { model } => commands::pull(&app, &model),
        Command::Models { output } => commands::models(&app, output.json),
        Command::Bench(args) => bench::run(&app, &args),
        Command::Completions { shell } => commands::completions(shell),
        Command::ReadFile { .. } => unreachable!("it needs no settings, and has run"),
    }
}
