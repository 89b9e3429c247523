//! Any program as a tool. It gets the arguments as JSON on its standard input, and in place of
//! `{name}` in its command line.

use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{Context, Tool};
use crate::message::{ToolOutput, ToolSpec};
use crate::process::{Deadline, Program};
use crate::{Error, Result};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^{}]+)\}").expect("a constant"));
/// What makes a program read an argument as an option, or as a file of further options.
const FLAG_SIGNS: &[char] = if cfg!(windows) { &['-', '@', '/'] } else { &['-', '@'] };

#[derive(Clone, Debug)]
pub struct CommandTool {
    pub spec: ToolSpec,
    pub program: Program,
    pub timeout: Duration,
    pub max_output_bytes: usize,
}

impl CommandTool {
    /// With 30 seconds and a megabyte of output allowed.
    pub fn new(spec: ToolSpec, program: Program) -> Self {
        Self { spec, program, timeout: Duration::from_secs(30), max_output_bytes: 1 << 20 }
    }

    pub fn into_tool(self) -> Result<Tool> {
        // If such an argument were left out, the option before it would take the next one instead.
        for [option, value] in self.program.args.array_windows() {
            let required = self.spec.parameters["required"].as_array().map_or(&[][..], Vec::as_slice);
            let is_option =
                option.starts_with('-') && option != "--" && !option.contains('=') && !value.starts_with('-');
            if let Some(name) = self.placeholders(value).find(|name| is_option && !required.contains(&(*name).into())) {
                let reason =
                    format!("{name} is optional, so join it to its option in one argument: \"{option}={value}\"");
                return Err(Error::Tool { name: self.spec.name.clone(), reason });
            }
        }
        Ok(Tool::new(self.spec.clone(), move |arguments, context| self.run(arguments, context)))
    }

    fn is_parameter(&self, name: &str) -> bool {
        self.spec.parameters["properties"].get(name).is_some()
    }

    fn placeholders<'a>(&self, argument: &'a str) -> impl Iterator<Item = &'a str> {
        PLACEHOLDER
            .captures_iter(argument)
            .map(|found| found.extract::<1>().1[0])
            .filter(|name| self.is_parameter(name))
    }

    /// An argument whose parameter is absent is left out.
    fn command_line(&self, arguments: &Value) -> Result<Vec<String>> {
        let (mut line, mut options_ended) = (Vec::new(), false);
        for pattern in &self.program.args {
            if self.placeholders(pattern).any(|name| arguments[name].is_null()) {
                continue;
            }
            let filled = PLACEHOLDER.replace_all(pattern, |found: &Captures| match &arguments[&found[1]] {
                _ if !self.is_parameter(&found[1]) => found[0].to_owned(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            });
            if !options_ended && filled.starts_with(FLAG_SIGNS) && !pattern.starts_with(FLAG_SIGNS) {
                return Err(Error::Input(format!("{filled:?} would be read as an option, so the program was not run")));
            }
            options_ended |= pattern == "--";
            line.push(filled.into_owned());
        }
        Ok(line)
    }

    fn run(&self, arguments: &Value, context: &Context) -> Result<ToolOutput> {
        let program = Program { args: self.command_line(arguments)?, ..self.program.clone() };
        let deadline = Deadline::new(self.timeout, &context.cancel);
        let finished = program.run(format!("{arguments}\n").into(), self.max_output_bytes, &deadline)?;
        let output = finished.output.trim_end();
        Ok(match finished.status {
            None => ToolOutput::text(format!(
                "[The program was stopped after {} bytes of output.]\n{output}",
                self.max_output_bytes
            )),
            Some(status) if status.success() && output.is_empty() => {
                ToolOutput::text("The program succeeded and printed nothing.")
            }
            Some(status) if status.success() => ToolOutput::text(output),
            Some(status) => {
                ToolOutput::error(format!("the program failed ({status}): {}\n{output}", finished.complaint).trim_end())
            }
        })
    }
}
