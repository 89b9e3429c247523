//! `ruki chat`. Nothing of a conversation is written to disk unless the user saves it.

use std::path::PathBuf;

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::args::AgentArgs;
use super::ask::{Setup, answer};
use super::interrupt;
use super::terminal::{is_interactive, print_line, tell_line};
use super::view::View;
use crate::agent::SavedChat;
use crate::app::App;
use crate::message::Message;
use crate::{Agent, Error, Result, store};

const HELP: &str = "/undo         take back the last question and its answer
/reset        start afresh
/save NAME    save this chat
/resume NAME  take up a saved chat; with no name, list them
/quit         leave; so does Ctrl-D. Ctrl-C stops a reply";

fn folder() -> Result<PathBuf> {
    let data = store::data_folder().ok_or_else(|| Error::Input("there is no home folder to keep chats in".into()))?;
    Ok(data.join("chats"))
}

pub fn path(name: &str) -> Result<PathBuf> {
    if name.is_empty()
        || name.starts_with('.')
        || !name.chars().all(|sign| sign.is_alphanumeric() || " -_.".contains(sign))
    {
        return Err(Error::Input(
            "a chat needs a name of letters, digits, spaces, dots, hyphens and underscores".into(),
        ));
    }
    Ok(folder()?.join(format!("{name}.json")))
}

fn saved_names() -> Result<Vec<String>> {
    let files = std::fs::read_dir(folder()?).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned())).collect();
    names.sort();
    Ok(names)
}

struct Chat {
    setup: Setup,
    agent: Agent,
    editor: DefaultEditor,
    /// The name that this conversation was last saved under or resumed from, and what it was then.
    saved: Option<(String, SavedChat)>,
}

impl Chat {
    fn resume(&mut self, name: &str) -> Result<String> {
        let saved = SavedChat::read(&path(name)?)?;
        let options = crate::Options { system: saved.system.clone(), ..self.setup.options.clone() };
        let mut agent = Agent::new(&self.setup.model, self.setup.tools.clone(), options.clone())?;
        agent.set_messages(saved.messages.clone())?;
        (self.agent, self.setup.options, self.saved) = (agent, options, Some((name.into(), saved)));
        let questions: Vec<_> = self.agent.messages().iter().filter_map(Message::question).collect();
        questions.iter().for_each(|question| _ = self.editor.add_history_entry(*question));
        Ok(format!("Resumed {name}: {} question(s).", questions.len()))
    }

    fn save(&mut self, name: &str) -> Result<String> {
        let own = self.saved.as_ref().filter(|(own, _)| name.is_empty() || own == name);
        let name = own.map_or(name, |(own, _)| own).to_owned();
        let (path, chat) =
            (path(&name)?, SavedChat::new(self.setup.options.system.clone(), self.agent.messages().to_vec()));
        chat.write(&path, own.map(|(_, replaced)| replaced))?;
        self.saved = Some((name, chat));
        Ok(format!("Saved to {}.", path.display()))
    }

    fn command(&mut self, command: &str, argument: &str) -> Result<String> {
        match command {
            "undo" => Ok(self
                .agent
                .undo()
                .map_or("There is nothing to undo.".into(), |question| format!("Undone: {question}"))),
            "reset" => {
                self.saved = None;
                self.agent.set_messages(Vec::new()).map(|()| "The conversation is empty.".into())
            }
            "save" => self.save(argument),
            "resume" if argument.is_empty() => Ok(format!("Saved chats: {}", saved_names()?.join(", "))),
            "resume" => self.resume(argument),
            "help" => Ok(HELP.into()),
            _ => Err(Error::Input(format!("there is no command /{command}; /help lists them"))),
        }
    }
}

pub fn run(app: &App, args: &AgentArgs, resume: Option<&str>) -> Result<()> {
    let setup = Setup::new(app, args)?;
    let unreadable = |error| Error::Input(format!("cannot read the input: {error}"));
    let config = rustyline::Config::builder().auto_add_history(true).build();
    let editor = DefaultEditor::with_config(config).map_err(unreadable)?;
    let mut chat = Chat { agent: setup.agent()?, setup, editor, saved: None };
    resume.map(|name| chat.resume(name)).transpose()?.inspect(|done| tell_line(done));
    if is_interactive() {
        chat.setup.tell_if_there_is_no_archive();
        tell_line("Ask a question. /help lists the commands.");
    }
    let (mut view, mut failures) = (View::new(true, args.trace, &app.cancel), 0);
    loop {
        let line = match chat.editor.readline(if is_interactive() { "you> " } else { "" }) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            line => line.map_err(unreadable)?,
        };
        let (first, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let outcome = match first.strip_prefix('/').filter(|command| command.chars().all(char::is_alphabetic)) {
            _ if first.is_empty() => continue,
            Some("quit" | "exit") => break,
            Some(command) => chat.command(command, rest.trim()).map(tell_line),
            None => {
                let mut turn = || answer(&mut chat.agent, line.trim(), &mut view);
                // With no terminal, nobody is there to ask another question after a signal.
                let answer = if is_interactive() { interrupt::cancelling(&app.cancel, turn) } else { turn() };
                answer.and_then(|answer| view.conclude(&line, &answer)).and_then(|()| print_line(""))
            }
        };
        match outcome {
            Ok(()) => {}
            Err(Error::Cancelled) => tell_line("\nStopped. That question is not part of the conversation."),
            Err(error) if super::is_closed_output(&error) => return Err(error),
            Err(error) => {
                tell_line(format!("error: {error}"));
                failures += 1;
            }
        }
    }
    if failures == 0 || is_interactive() {
        Ok(())
    } else {
        Err(Error::Input(format!("{failures} line(s) of the chat failed")))
    }
}
