//! The commands that hold no conversation.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::args::{Cli, Kb, ToolsCommand};
use super::terminal::{print_json, print_line, tell_line};
use crate::app::App;
use crate::archive::{self, Snapshot};
use crate::config::Config;
use crate::hub::{catalogue, embedding_entry};
use crate::message::Call;
use crate::tools::Context;
use crate::{Error, Model, ModelOptions, Result, store};

/// The most memory that the parser of one file may take.
#[cfg(unix)]
const READER_BYTES: u64 = 2 << 30;

pub fn no_archive() -> Error {
    let config = Config::default_path().unwrap_or("the config file".into());
    let advice = format!("name a folder of documents with --kb DIR, or as kb = [\"DIR\"] in {}", config.display());
    Error::Input(format!("there is no archive; {advice}"))
}

fn snapshot(app: &App, kb: &Kb) -> Result<Arc<Snapshot>> {
    app.archive(&kb.folders)?.ok_or_else(no_archive)?.refresh(&app.cancel)
}

pub fn search(app: &App, query: &str, limit: usize, kb: &Kb, json: bool) -> Result<()> {
    if query.trim().is_empty() {
        return Err(Error::Input("the query is empty".into()));
    }
    let found = snapshot(app, kb)?.search(query, limit)?;
    if json {
        return print_json(&found);
    }
    found.hits.iter().try_for_each(|hit| print_line(format!("{}\n{}\n", hit.source(), hit.text)))?;
    print_line(format!("{} of {} matching passage(s).", found.hits.len(), found.total))
}

pub fn index(app: &App, kb: &Kb, json: bool) -> Result<()> {
    let archive = snapshot(app, kb)?;
    archive.embed(&app.progress, &app.cancel)?;
    let contents = archive.contents();
    if json {
        return print_json(&contents);
    }
    contents.skipped.iter().try_for_each(|file| print_line(format!("Skipped {}: {}", file.path, file.reason)))?;
    print_line(format!("{} file(s) indexed, {} skipped.", contents.files, contents.skipped.len()))
}

pub fn read_file(extension: &str) -> Result<()> {
    // Where the system refuses the limit, the parent's deadline still holds.
    #[cfg(unix)]
    let _ = rlimit::Resource::DATA.set(READER_BYTES, READER_BYTES);
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(Error::io("cannot read the file"))?;
    std::io::stdout()
        .write_all(archive::help_read(extension, &bytes).as_bytes())
        .map_err(Error::io("cannot write the output"))
}

pub fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut <Cli as clap::CommandFactory>::command(), "ruki", &mut script);
    print_line(String::from_utf8_lossy(&script).trim_end())
}

pub fn forget(folders: &[PathBuf], chats: &[String]) -> Result<()> {
    for folder in folders {
        let removed = store::cache_folder().map_or(Ok(0), |cache| archive::forget(folder, &cache))?;
        print_line(format!("Removed {removed} index(es) of {}.", folder.display()))?;
    }
    for name in chats {
        store::remove(&super::chat::path(name)?).map_err(Error::io(format!("cannot remove the chat {name}")))?;
        print_line(format!("Removed the chat {name}."))?;
    }
    Ok(())
}

pub fn tools(app: &App, command: Option<ToolsCommand>, kb: &Kb, json: bool) -> Result<()> {
    let (tools, problems) = app.toolbox(app.archive(&kb.folders)?.as_ref());
    problems.iter().for_each(|problem| tell_line(format!("warning: {problem}")));
    if let Some(ToolsCommand::Call { name, arguments }) = command {
        // The user has typed the call, which is approval enough.
        let Call { name, arguments, .. } = Call::parse("", name, &arguments)?;
        let output = tools.call(&name, &arguments, &Context::default());
        if json {
            print_json(
                &json!({"name": name, "arguments": arguments, "result": output.with_total(), "error": output.error, "sources": output.sources}),
            )?;
        } else if !output.error {
            print_line(output.with_total())?;
            let mut places: Vec<_> = output.sources.iter().map(|source| format!("Source: {source}")).collect();
            places.dedup();
            places.iter().try_for_each(print_line)?;
        }
        return if output.error { Err(Error::Input(output.text)) } else { Ok(()) };
    }
    let mut listed = Vec::new();
    for tool in tools.iter() {
        let (spec, unenforced) = (&tool.spec, tools.unenforced(&tool.spec.name));
        let asks = tool.needs_approval() && !app.config.allow.contains(&spec.name);
        listed.push(json!({"name": spec.name, "description": spec.description, "parameters": spec.parameters, "asks": asks, "unenforced": unenforced}));
        if !json {
            let names: Vec<_> =
                spec.parameters["properties"].as_object().into_iter().flat_map(|all| all.keys().cloned()).collect();
            let note = if asks { "  [asks before it runs]" } else { "" };
            print_line(format!(
                "{}({}){note}\n    {}",
                spec.name,
                names.join(", "),
                spec.description.lines().next().unwrap_or_default()
            ))?;
            unenforced.iter().try_for_each(|part| print_line(format!("    Checked only after decoding: {part}")))?;
        }
    }
    if json {
        print_json(&json!({"tools": listed, "problems": Vec::from_iter(problems.iter().map(Error::to_string))}))
    } else {
        Ok(())
    }
}

pub fn pull(app: &App, name: &str) -> Result<()> {
    let options =
        ModelOptions { cache: store::cache_folder(), progress: app.progress.clone(), ..ModelOptions::default() };
    if name.eq_ignore_ascii_case(&embedding_entry().name) {
        return print_line(app.hub(false, 1)?.pull_embedding_model()?.display());
    }
    let path = app.model_file(name, false, &options)?;
    // Loading proves that it runs, and packs it for the first question.
    Model::load(&path, &options)?;
    print_line(path.display())
}

pub fn models(app: &App, json: bool) -> Result<()> {
    let (hub, mut listed) = (app.hub(true, 1)?, Vec::new());
    let show = |[name, size, memory, state, licence, languages, description]: [&str; 7]| {
        print_line(format!("{name:<14}{size:>7}{memory:>8}  {state:<9}{licence:<17}{languages:<21}{description}"))
    };
    if !json {
        show(["Name", "Size", "Memory", "", "Licence", "Languages", "Model"])?;
    }
    let chat_models = catalogue().iter().map(|entry| (entry, hub.on_disk(entry)));
    for (entry, path) in chat_models.chain([(embedding_entry(), hub.embedding_model())]) {
        let mut row = json!(entry);
        (row["on_disk"], row["path"]) =
            (path.is_some().into(), json!(path.as_ref().map(|path| path.to_string_lossy())));
        listed.push(row);
        if !json {
            let [size, memory] = [entry.bytes, entry.memory_bytes].map(|bytes| format!("{:.1} GB", bytes as f64 / 1e9));
            let state = if path.is_some() { "on disk" } else { "-" };
            show([&entry.name, &size, &memory, state, &entry.licence, &entry.languages, &entry.description])?;
        }
    }
    if json { print_json(&json!({"models": listed})) } else { Ok(()) }
}
