//! Kills, damage, rivals and older files: the next run is right, and nothing of the user's is lost.

use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::home::{Home, assert_one_error};

const CHAT: &str = "chat --model model.gguf --no-tools --max-tokens 2";

/// A command that packs the weights, indexes the archive and saves a prefix.
fn ask(home: &Home) -> std::process::Command {
    home.command("ask --model model.gguf --context 2048 --max-tokens 6 --json", &["What is the gate code?"])
}

fn outcome(child: std::process::Child) -> [Value; 2] {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    ["answer", "calls"].map(|key| report[key].clone())
}

fn with_a_note() -> Home {
    let home = Home::new();
    home.write("kb/gate.md", "The gate code is 4471.");
    home
}

/// Kills `child` after so many sevenths of the time that it takes.
fn kill(mut child: std::process::Child, whole: Duration, sevenths: u32) {
    std::thread::sleep(whole * sevenths / 7);
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_kill_at_any_moment_of_indexing_leaves_an_index_that_works() {
    let (home, mut whole) = (Home::new(), Duration::ZERO);
    for round in 0..8 {
        for file in 0..60 {
            home.write(&format!("kb/{file}.md"), format!("Round{round} of file{file}.\n\n").repeat(20));
        }
        let (start, mut indexing) = (Instant::now(), home.command("index", &[]).spawn().unwrap());
        if round == 0 {
            indexing.wait().unwrap();
            whole = start.elapsed();
        }
        kill(indexing, whole, round);
        let total = |round: u32| home.json("search", &[&format!("round{round}")])["total"].as_u64().unwrap();
        assert_eq!([total(round), total(round.wrapping_sub(1))], [1200, 0], "{round}");
    }
}

/// The test above meets this moment only by chance.
#[test]
fn files_of_an_update_that_was_killed_before_its_commit_are_removed() {
    let home = with_a_note();
    home.write("kb/shed.md", "The shed is green.").ok("index", &[]);
    let meta = &home.traces("cache/indexes", "\"segment_id\"")[0];
    let read =
        |name: &str| serde_json::from_slice::<Value>(&std::fs::read(meta.with_file_name(name)).unwrap()).unwrap();
    let segment = read("meta.json")["segments"][0]["segment_id"].as_str().unwrap().replace('-', "");
    let mut managed = read(".managed.json");
    for name in (0..32).map(|operation| format!("{segment}.{operation}.del")) {
        std::fs::write(meta.with_file_name(&name), "uncommitted").unwrap();
        managed.as_array_mut().unwrap().push(name.into());
    }
    std::fs::write(meta.with_file_name(".managed.json"), managed.to_string()).unwrap();

    home.write("kb/gate.md", "The gate code is now 9130.");
    assert_eq!(["9130", "4471", "shed"].map(|word| home.json("search", &[word])["total"].clone()), [1, 0, 1]);
    assert!(home.traces("cache", "uncommitted").is_empty());
}

#[test]
fn after_a_kill_of_a_first_run_two_more_at_once_are_both_right() {
    let (home, start) = (with_a_note(), Instant::now());
    let (expected, whole) = (outcome(ask(&home).spawn().unwrap()), start.elapsed());
    for sevenths in [0, 1, 3, 6] {
        std::fs::remove_dir_all(home.path("cache")).unwrap();
        kill(ask(&home).spawn().unwrap(), whole, sevenths);
        assert_eq!([(); 2].map(|()| ask(&home).spawn().unwrap()).map(outcome), [expected.clone(), expected.clone()]);
    }
}

#[test]
fn a_bit_flipped_in_any_cache_file_changes_no_answer() {
    let home = with_a_note();
    let expected = outcome(ask(&home).spawn().unwrap());
    // A rebuilt index has new names, so its files are known by what follows the first dot.
    let files = || {
        let all = walkdir::WalkDir::new(home.path("cache")).into_iter().flatten();
        let all = all.filter(|file| file.metadata().is_ok_and(|file| file.is_file() && file.len() > 0));
        let kind = |name: &str| name.trim_start_matches(|sign: char| sign.is_ascii_hexdigit()).to_owned();
        let named = all.map(|file| (kind(&file.file_name().to_string_lossy()), file.into_path()));
        named.collect::<std::collections::BTreeMap<_, _>>()
    };
    assert!(files().len() >= 12, "{:?}", files());
    for kind in files().into_keys() {
        let path = &files()[&kind];
        let mut bytes = std::fs::read(path).unwrap();
        let place = bytes.len() / 4;
        bytes[place] ^= 1;
        std::fs::write(path, bytes).unwrap();
        assert_eq!(outcome(ask(&home).spawn().unwrap()), expected, "{path:?}");
    }
}

#[test]
fn a_kill_while_saving_leaves_a_whole_chat() {
    let home = Home::new();
    assert!(home.feed(CHAT, &[], "quokka\n/save zoo\n").status.success());
    for moment in 0..6 {
        let mut chat = home.command(CHAT, &["--resume", "zoo"]).spawn().unwrap();
        chat.stdin.as_mut().unwrap().write_all("/save\n".repeat(500).as_bytes()).unwrap();
        let mut notes = BufReader::new(chat.stderr.take().unwrap()).lines();
        assert!(notes.any(|line| line.unwrap().starts_with("Saved to")));
        kill(chat, Duration::from_millis(2), moment);
        assert_eq!(ruki::agent::SavedChat::read(&home.path("data/chats/zoo.json")).unwrap().messages.len(), 2);
    }
}

#[test]
fn a_chat_that_is_open_twice_is_not_overwritten_by_the_staler_one() {
    let home = Home::new();
    assert!(home.feed(CHAT, &[], "quokka\n/save zoo\n").status.success());
    let mut stale = home.command(CHAT, &["--resume", "zoo"]).spawn().unwrap();
    let mut notes = BufReader::new(stale.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(notes.any(|line| line.starts_with("Resumed")));
    assert!(home.feed(CHAT, &["--resume", "zoo"], "wombat\n/save\n").status.success());
    stale.stdin.take().unwrap().write_all(b"numbat\n/save\n/save other\n").unwrap();
    assert!(notes.any(|line| line.contains("another chat is saved as")) && !stale.wait().unwrap().success());
    assert_eq!(["wombat", "numbat"].map(|word| home.traces("data", word).len()), [1, 1]);
}

#[test]
fn an_endless_question_is_refused_before_any_model_is_loaded() {
    let mut asking = Home::new().command("ask --model absent.gguf", &[]).spawn().unwrap();
    let mut input = asking.stdin.take().unwrap();
    while input.write_all(&[b'a'; 1 << 16]).is_ok() {}
    assert_one_error(&asking.wait_with_output().unwrap(), "the question is over 4 MiB");
}

#[test]
fn a_config_file_of_version_1_is_read_whole() {
    let home = with_a_note();
    home.write("config/config.toml", include_str!("../fixtures/config-1.toml")).write("config/notes/a.md", "quokka");
    let listed = home.json("tools", &[]);
    let tool = |name: &str| listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).cloned();
    assert!(tool("weather").is_some_and(|tool| tool["asks"] == false) && tool("get_time").is_none());
    assert!(listed["problems"] == json!([]) && home.json("search quokka", &[])["total"] == 1);
    home.write("config/config.toml", "version = 2\nnovel = true").fails("tools", &[], "reads version 1, not 2");
}

#[test]
fn a_saved_chat_of_version_1_is_read_whole() {
    let (home, saved) = (Home::new(), include_str!("../fixtures/chat-1.json"));
    home.write("data/chats/old.json", saved);
    assert!(home.feed(CHAT, &["--resume", "old"], "/save new\n").status.success());
    let rewritten: Value = serde_json::from_slice(&std::fs::read(home.path("data/chats/new.json")).unwrap()).unwrap();
    assert_eq!(rewritten, serde_json::from_str::<Value>(saved).unwrap());
}
