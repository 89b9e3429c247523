//! Programs as tools.

use std::path::Path;
use std::time::Duration;

use ruki::message::{ToolOutput, ToolSpec};
use ruki::process::Program;
use ruki::tools::{CommandTool, Context, Toolbox};
use serde_json::json;

pub fn program(command: &str, args: &[&str]) -> Program {
    Program { args: args.iter().map(|argument| argument.to_string()).collect(), ..Program::new(command) }
}

fn tool(command: &str, args: &[&str]) -> CommandTool {
    let parameters =
        json!({"properties": {"text": {"type": "string"}, "more": {"type": "integer"}}, "required": ["text"]});
    CommandTool::new(ToolSpec::new("run", "", parameters), program(command, args))
}

fn run(tool: CommandTool, text: &str) -> ToolOutput {
    Toolbox::new([tool.into_tool().unwrap()]).unwrap().call("run", &json!({"text": text}), &Context::default())
}

/// Waits for the end of the process whose id is in `file`. A zombie has ended.
pub fn assert_gone(file: &Path) {
    let id = std::fs::read_to_string(file).unwrap();
    let is_gone = || {
        let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
        std::thread::sleep(Duration::from_millis(10));
        state.trim_ascii().first().is_none_or(|state| *state == b'Z')
    };
    assert!((0..500).any(|_| is_gone()), "process {id} lives on");
}

#[test]
fn arguments_stay_text_and_come_on_standard_input_too() {
    let text = "a b; echo $(id) `id` * {more} 'q'";
    assert_eq!(run(tool("printf", &["[%s]", "{text}", "{more}"]), text).text, format!("[{text}]"));
    assert_eq!(run(tool("cat", &[]), "щука").text, r#"{"text":"щука"}"#);
}

#[test]
fn an_argument_cannot_become_a_flag() {
    assert!(run(tool("echo", &["{text}"]), "--help").text.contains("would be read as an option"));
    assert_eq!(run(tool("echo", &["--", "{text}"]), "-n").text, "-- -n");
    assert_eq!(run(tool("echo", &["--query={text}"]), "-n").text, "--query=-n");
    assert!(tool("echo", &["--limit", "{more}", "{text}"]).into_tool().is_err());
}

#[test]
fn a_failure_names_its_cause() {
    let output = run(tool("sh", &["-c", "echo no such city >&2; exit 3"]), "");
    assert!(output.error && output.text.contains('3') && output.text.contains("no such city"), "{output:?}");
    assert!(run(tool("no-such-program", &[]), "").text.starts_with("cannot start no-such-program"));
}

#[test]
fn output_is_capped() {
    let output = run(CommandTool { max_output_bytes: 1000, ..tool("yes", &[]) }, "");
    assert!(output.text.len() < 1100 && output.text.contains("stopped after 1000 bytes"));
}

#[test]
fn no_child_outlives_the_deadline_or_its_parent() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (script, error) in [("sleep 600 & echo $! > $0; wait", true), ("sleep 600 & echo $! > $0", false)] {
        let tool = CommandTool { timeout: Duration::from_secs(1), ..tool("sh", &["-c", script, "{text}"]) };
        assert_eq!(run(tool, file.path().to_str().unwrap()).error, error);
        assert_gone(file.path());
    }
}
