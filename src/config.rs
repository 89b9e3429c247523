//! The settings file. It can name programs to run, so it is read only from the user's config
//! folder or from a path that the user gives.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::process::Program;
use crate::{Error, Result};

const VERSION: i64 = 1;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Of the file's format. A file that names none has the first.
    #[serde(rename = "version")]
    _version: Option<i64>,
    pub model: Option<String>,
    /// The archive's folders.
    pub kb: Vec<PathBuf>,
    pub system: Option<String>,
    /// The tools that run without asking.
    pub allow: Vec<String>,
    pub max_rounds: Option<usize>,
    pub max_result_tokens: Option<usize>,
    pub tools: BTreeMap<String, ToolConfig>,
    /// By extension, programs that print a file's text.
    pub converters: BTreeMap<String, Program>,
    #[serde(rename = "mcpServers")]
    pub mcp_servers: BTreeMap<String, ServerConfig>,
    /// JSON files of other programs, whose `mcpServers` are added.
    pub mcp_files: Vec<PathBuf>,
}

/// A program to offer as a tool or, with no `command`, the settings of a built-in or MCP tool.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolConfig {
    pub command: Option<PathBuf>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub description: String,
    pub parameters: Value,
    pub examples: BTreeMap<String, Value>,
    pub timeout_s: Option<u64>,
    pub max_output_bytes: Option<usize>,
    pub read_only: Option<bool>,
    pub local: Option<bool>,
    pub max_uses: Option<usize>,
    pub disabled: bool,
}

/// Other programs have keys of their own here, so unknown ones are let be.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ServerConfig {
    /// A server with none is reached over the network, which ruki does not do.
    #[serde(flatten)]
    pub program: Option<Program>,
    pub timeout_s: Option<u64>,
    pub disabled: bool,
}

fn read_text(path: &Path) -> Result<String> {
    Ok(std::fs::read_to_string(path).map_err(Error::reading(path))?.trim_start_matches('\u{feff}').into())
}

/// `~` is the home folder, and a relative path starts at the file that names it.
fn anchor(path: &mut PathBuf, file: &Path) {
    *path = match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => file.parent().unwrap_or(file).join(&path),
    };
}

/// A bare name is left for the `PATH`.
fn anchor_program(command: Option<&mut PathBuf>, cwd: &mut Option<PathBuf>, file: &Path) {
    command
        .filter(|command| command.components().count() > 1)
        .into_iter()
        .chain(cwd)
        .for_each(|path| anchor(path, file));
}

impl Config {
    pub fn default_path() -> Option<PathBuf> {
        crate::store::config_folder().map(|folder| folder.join("config.toml"))
    }

    /// Reads `path`, or else the default file if there is one.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.map(PathBuf::from).or(Self::default_path().filter(|path| path.exists())) else {
            return Ok(Self::default());
        };
        let (text, path) = (read_text(&path)?, std::path::absolute(&path).map_err(Error::reading(&path))?);
        // A later version's keys would pass for mistakes.
        let version = text.parse::<toml::Table>().ok().and_then(|keys| keys.get("version")?.as_integer());
        if let Some(other) = version.filter(|version| *version != VERSION) {
            return Err(Error::Input(format!(
                "{}: this ruki reads version {VERSION}, not {other}; upgrade it",
                path.display()
            )));
        }
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
            Error::Input(format!("{}:{line}: {}", path.display(), error.message()))
        })?;
        config.kb.iter_mut().chain(&mut config.mcp_files).for_each(|named| anchor(named, &path));
        for (name, tool) in &mut config.tools {
            if tool.command.is_none() && !(tool.args.is_empty() && tool.parameters.is_null()) {
                return Err(Error::Input(format!("{}: tools.{name} has no command", path.display())));
            }
            anchor_program(tool.command.as_mut(), &mut tool.cwd, &path);
        }
        for (extension, mut converter) in std::mem::take(&mut config.converters) {
            if !converter.args.iter().any(|argument| argument.contains("{path}")) {
                return Err(Error::Input(format!(
                    "{}: converters.{extension} needs {{path}} in its args",
                    path.display()
                )));
            }
            anchor_program(Some(&mut converter.command), &mut converter.cwd, &path);
            config.converters.insert(extension.trim_start_matches('.').to_lowercase(), converter);
        }
        let mut sources = vec![(std::mem::take(&mut config.mcp_servers), &path)];
        for file in &config.mcp_files {
            let servers = serde_json::from_str(&read_text(file)?)
                .and_then(|json: Value| Deserialize::deserialize(&json["mcpServers"]));
            sources.push((
                servers
                    .map_err(|error| Error::Input(format!("cannot read mcpServers in {}: {error}", file.display())))?,
                file,
            ));
        }
        for (servers, file) in sources {
            for (name, mut server) in servers {
                server
                    .program
                    .iter_mut()
                    .for_each(|program| anchor_program(Some(&mut program.command), &mut program.cwd, file));
                config.mcp_servers.entry(name).or_insert(server);
            }
        }
        Ok(config)
    }
}
