use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use candle_core::quantized::GgmlDType;
use ruki::kernels::Heads;
use ruki::model::random::RandomModel;
use serde_json::Value;

/// An empty home and working folder, with `model.gguf` in it.
pub struct Home(tempfile::TempDir);

pub fn tiny_model() -> RandomModel {
    let (heads, types) = (Heads { query: 1, kv: 1, size: 32 }, vec![GgmlDType::Q8_0]);
    RandomModel { layers: 1, width: 32, hidden: 32, heads, types, ..RandomModel::default() }
}

impl Home {
    pub fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        tiny_model().write(&home.path("model.gguf")).unwrap();
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// `line` is split at spaces; `more` arguments follow it as they are.
    pub fn command(&self, line: &str, more: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ruki"));
        command.args(line.split_whitespace()).args(more).current_dir(self.0.path());
        let kept = ["PATH", "SystemRoot"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(kept).envs(["HOME", "HF_HOME", "RUKI_HOME"].map(|name| (name, self.0.path())));
        // A closed port of this machine: no test reaches the real hub.
        command.env("HF_ENDPOINT", "http://127.0.0.1:1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, line: &str, more: &[&str], input: &str) -> Output {
        let mut child = self.command(line, more).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    }

    #[track_caller]
    pub fn ok(&self, line: &str, more: &[&str]) -> String {
        let output = self.feed(line, more, "");
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str, more: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"), more)).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, more: &[&str], cause: &str) {
        assert_one_error(&self.feed(line, more, ""), cause);
    }

    /// The files under `folder` whose bytes hold `word`.
    pub fn traces(&self, folder: &str, word: &str) -> Vec<PathBuf> {
        let files = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten().map(walkdir::DirEntry::into_path);
        let holds = |bytes: Vec<u8>| bytes.windows(word.len()).any(|window| window == word.as_bytes());
        files.filter(|path| std::fs::read(path).is_ok_and(holds)).collect()
    }
}

#[track_caller]
pub fn assert_one_error(output: &Output, cause: &str) {
    let complaint = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = complaint.lines().collect();
    assert!(matches!(lines[..], [line] if line.starts_with("error: ") && line.contains(cause)), "{complaint}");
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]));
}
