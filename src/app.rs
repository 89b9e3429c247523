//! Assembles the parts from the settings.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::archive::{Archive, ArchiveOptions, Readers};
use crate::config::{Config, ServerConfig, ToolConfig};
use crate::hub::Hub;
use crate::message::ToolSpec;
use crate::process::Program;
use crate::tools::{self, CommandTool, McpServer, Tool, Toolbox};
use crate::{Cancel, Error, ModelOptions, Progress, Result, store};

pub struct App {
    pub config: Config,
    pub progress: Progress,
    pub cancel: Cancel,
}

impl App {
    pub fn hub(&self, offline: bool, threads: usize) -> Result<Hub> {
        let cache =
            store::cache_folder().ok_or_else(|| Error::Input("there is no home folder to keep models in".into()))?;
        Ok(Hub { cache, offline, threads, progress: self.progress.clone() })
    }

    /// Downloads it if need be.
    pub fn model_file(&self, name: &str, offline: bool, options: &ModelOptions) -> Result<PathBuf> {
        // A wrong device should not wait for a download.
        options.backend(0)?;
        self.hub(offline, options.threads())?.get(name)
    }

    /// The folders that are named, else the configured ones, else `./kb`, else no archive.
    pub fn archive(&self, named: &[PathBuf]) -> Result<Option<Arc<Archive>>> {
        let nearby = Vec::from_iter(Path::new("kb").is_dir().then(|| "kb".into()));
        let folders = [named, &self.config.kb, &nearby].into_iter().find(|folders| !folders.is_empty());
        // ruki itself, so that a file which hangs or crashes its parser ends only that process.
        let helper =
            std::env::current_exe().ok().map(|ruki| Program { args: vec!["read-file".into()], ..Program::new(ruki) });
        let options = ArchiveOptions {
            cache: store::cache_folder(),
            readers: Readers { helper, converters: self.config.converters.clone() },
            embedding_model: self.hub(true, 1).ok().and_then(|hub| hub.embedding_model()),
            progress: self.progress.clone(),
        };
        folders.map(|folders| Archive::open(folders, options).map(Arc::new)).transpose()
    }

    /// Every tool that can be offered, and the reason for each that cannot.
    pub fn toolbox(&self, archive: Option<&Arc<Archive>>) -> (Toolbox, Vec<Error>) {
        let mut tools = archive.map(tools::archive_tools).unwrap_or_default();
        tools.extend([tools::calculate(), tools::get_time()]);
        tools.extend(tools::find_stockfish().map(|path| tools::analyze_chess_position(Program::new(path))));
        // A program of the user's replaces a built-in tool of the same name.
        tools.retain(|tool| self.config.tools.get(&tool.spec.name).is_none_or(|settings| settings.command.is_none()));

        let commands = self.config.tools.iter().filter_map(|(name, settings)| command_tool(name, settings));
        let mut tools: Vec<_> = tools.into_iter().map(Ok).chain(commands).collect();
        std::thread::scope(|scope| {
            let wanted = self.config.mcp_servers.iter().filter(|(_, server)| !server.disabled);
            let starting: Vec<_> =
                wanted.map(|(name, server)| scope.spawn(|| start_server(name, server, &self.cancel))).collect();
            for started in starting.into_iter().filter_map(|thread| thread.join().ok()) {
                match started {
                    Ok(offered) => tools.extend(offered.into_iter().map(Ok)),
                    Err(error) => tools.push(Err(error)),
                }
            }
        });
        let mut toolbox = Toolbox::default();
        let add = |tool: Result<Tool>| {
            tool.and_then(|tool| self.with_settings(tool).map_or(Ok(()), |tool| toolbox.add(tool))).err()
        };
        let problems = tools.into_iter().filter_map(add).collect();
        (toolbox, problems)
    }

    fn with_settings(&self, mut tool: Tool) -> Option<Tool> {
        let Some(settings) = self.config.tools.get(&tool.spec.name) else { return Some(tool) };
        tool.read_only = settings.read_only.unwrap_or(tool.read_only);
        tool.local = settings.local.unwrap_or(tool.local);
        tool.max_uses = settings.max_uses;
        if !settings.description.is_empty() {
            tool.spec.description.clone_from(&settings.description);
        }
        let examples = settings.examples.iter();
        (!settings.disabled)
            .then(|| examples.fold(tool, |tool, (question, arguments)| tool.example(question, arguments.clone())))
    }
}

fn command_tool(name: &str, settings: &ToolConfig) -> Option<Result<Tool>> {
    let ToolConfig { command, args, env, cwd, .. } = settings;
    let program = Program { command: command.clone()?, args: args.clone(), env: env.clone(), cwd: cwd.clone() };
    let mut tool = CommandTool::new(ToolSpec::new(name, "", settings.parameters.clone()), program);
    tool.timeout = settings.timeout_s.map_or(tool.timeout, Duration::from_secs);
    tool.max_output_bytes = settings.max_output_bytes.unwrap_or(tool.max_output_bytes);
    Some(tool.into_tool())
}

fn start_server(name: &str, settings: &ServerConfig, cancel: &Cancel) -> Result<Vec<Tool>> {
    let no_program = || {
        Error::Input(format!(
            "MCP server {name}: it needs a command, with strings as its args and env; ruki speaks only stdio"
        ))
    };
    let mut server = McpServer::new(name, settings.program.clone().ok_or_else(no_program)?);
    server.timeout = settings.timeout_s.map_or(server.timeout, Duration::from_secs);
    server.start(cancel)
}
