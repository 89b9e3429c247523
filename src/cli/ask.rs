//! `ruki ask`, and the setting up that it shares with `ruki chat`.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde_json::json;

use super::args::{AgentArgs, ModelArgs};
use super::terminal::{is_interactive, print_json, tell, tell_line};
use super::view::View;
use crate::app::App;
use crate::archive::Archive;
use crate::hub::catalogue;
use crate::message::Call;
use crate::threads::side_by_side;
use crate::tools::Toolbox;
use crate::{Agent, Answer, Device, Error, Model, Options, Result, Sampling};

const MAX_PIPED_BYTES: usize = 4 << 20;

/// The file of the model that is named, configured or the default, downloaded if need be.
pub fn model_file(app: &App, args: &ModelArgs) -> Result<PathBuf> {
    let name = match args.name.as_ref().or(app.config.model.as_ref()) {
        Some(name) => name,
        None => {
            let (chosen, default) = (&app.hub(true, 1)?.default_model().name, &catalogue()[0].name);
            if chosen != default {
                tell_line(format!(
                    "note: using {chosen}, which is on disk; `ruki pull {default}` gets the default model"
                ));
            }
            chosen
        }
    };
    app.model_file(name, args.offline, &args.options(&app.progress))
}

/// All that an agent is made from.
pub struct Setup {
    pub model: Model,
    pub model_name: String,
    pub tools: Toolbox,
    pub archive: Option<Arc<Archive>>,
    /// The tools that run without asking.
    pub allowed: Vec<String>,
    pub options: Options,
}

impl Setup {
    pub fn new(app: &App, args: &AgentArgs) -> Result<Self> {
        let archive = if args.no_tools && args.kb.folders.is_empty() { None } else { app.archive(&args.kb.folders)? };
        let model_options = args.model.options(&app.progress);
        let path = model_file(app, &args.model)?;
        let tools = || {
            let (tools, problems) = app.toolbox(archive.as_ref());
            problems.iter().for_each(|problem| tell_line(format!("warning: {problem}")));
            let skipped = archive.as_ref().map(|archive| archive.refresh(&app.cancel)).transpose()?;
            if let Some(count @ 1..) = skipped.map(|archive| archive.contents().skipped.len()) {
                tell_line(format!("note: {count} file(s) in the archive cannot be read; `ruki index` lists them"));
            }
            Ok::<_, Error>(tools)
        };
        let (model, tools) = side_by_side(
            || Model::load(&path, &model_options).inspect_err(|_| app.cancel.cancel()),
            || if args.no_tools { Ok(Toolbox::default()) } else { tools() },
        );
        let (model, tools, defaults) = (model?, tools?, Options::default());
        if !Device::BUILT.is_empty() {
            tell_line(format!("note: running on {}", model.gpu_name().unwrap_or("the CPU")));
        }
        if let Some(name) = args.allow.iter().find(|name| tools.get(name).is_none()) {
            return Err(tools.unknown(name));
        }
        if args.trace {
            tools.iter().for_each(|tool| tell_line(format!("--- tool {}", json!(tool.spec))));
        }
        let allowed = [&args.allow[..], &app.config.allow].concat();
        let (unasked, model_name) = (allowed.clone(), path.file_stem().unwrap_or_default().to_string_lossy().into());
        let options = Options {
            system: args.system.clone().or(app.config.system.clone()),
            tool_choice: args.tool_choice.as_str().into(),
            approve: Arc::new(move |call| unasked.contains(&call.name) || ask_approval(call)),
            max_tokens: args.model.max_tokens.into(),
            max_rounds: app.config.max_rounds.unwrap_or(defaults.max_rounds),
            max_result_tokens: app.config.max_result_tokens.unwrap_or(defaults.max_result_tokens),
            sampling: Sampling {
                temperature: args.model.temperature,
                top_p: args.model.top_p,
                seed: args.model.seed.unwrap_or_else(rand::random),
                ..Sampling::default()
            },
            thinking: args.think,
            drafts: !args.no_drafts,
            cancel: app.cancel.clone(),
            ..defaults
        };
        Ok(Self { model, model_name, tools, archive, allowed, options })
    }

    pub fn tell_if_there_is_no_archive(&self) {
        if self.archive.is_none() && self.tools.iter().next().is_some() {
            tell_line(format!("note: {}", super::commands::no_archive()));
        }
    }

    pub fn agent(&self) -> Result<Agent> {
        Agent::new(&self.model, self.tools.clone(), self.options.clone())
    }
}

fn ask_approval(call: &Call) -> bool {
    if !is_interactive() {
        tell_line(format!(
            "note: {0} was refused, since there is no terminal to ask on; pass --allow {0} to let it run",
            call.name
        ));
        return false;
    }
    tell(&format!("Run {} with {}?\n", call.name, call.arguments));
    // The line editor, so that Ctrl-C is a refusal and does not wait for Enter.
    let config = rustyline::Config::builder().behavior(rustyline::Behavior::PreferTerm).build();
    let reply = rustyline::DefaultEditor::with_config(config).and_then(|mut editor| editor.readline("[y/N] "));
    if matches!(reply, Err(rustyline::error::ReadlineError::Interrupted)) {
        super::interrupt::raise();
    }
    reply.is_ok_and(|reply| ["y", "yes", "д", "да"].contains(&reply.trim().to_lowercase().as_str()))
}

/// Runs one turn through `view`.
pub fn answer(agent: &mut Agent, question: &str, view: &mut View) -> Result<Answer> {
    let answer = agent.ask(question, |event| view.show(event));
    view.end_line();
    std::mem::replace(&mut view.written, Ok(())).and(answer)
}

fn read_question() -> Result<String> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_PIPED_BYTES as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(Error::io("cannot read the question"))? > MAX_PIPED_BYTES {
        let advice = "put a long text in a folder, and name that with --kb";
        return Err(Error::Input(format!("the question is over {} MiB; {advice}", MAX_PIPED_BYTES >> 20)));
    }
    crate::archive::decode(&bytes).map(String::from).map_err(|reason| Error::Input(format!("the question is {reason}")))
}

pub fn run(app: &App, question: Option<String>, args: &AgentArgs, json: bool, start: Instant) -> Result<()> {
    let question = match question {
        None if std::io::stdin().is_terminal() => {
            return Err(Error::Input("there is no question; give one in quotes, or run `ruki chat`".into()));
        }
        Some(question) if question != "-" => question,
        _ => read_question()?,
    };
    if question.trim().is_empty() {
        return Err(Error::Input("the question is empty".into()));
    }
    let setup = Setup::new(app, args)?;
    let mut agent = setup.agent()?;
    let (load_s, mut view) = (start.elapsed().as_secs_f64(), View::new(!json, args.trace, &app.cancel));
    let answer = answer(&mut agent, question.trim(), &mut view)?;
    if answer.from_memory {
        setup.tell_if_there_is_no_archive();
    }
    if !json {
        return view.conclude(&question, &answer);
    }
    // The command's times count from the start of the process.
    let (mut report, timings) = (json!(answer), answer.timings);
    report["timings"] = json!({
        "load_s": load_s, "first_token_s": load_s + timings.first_token_s, "tools_s": timings.tools_s,
        "writing_s": timings.writing_s, "total_s": load_s + timings.total_s,
    });
    print_json(&report)
}
