//! What each command prints.

use serde_json::{Value, json};

use crate::home::Home;

const ASK: &str = "ask --model model.gguf --max-tokens 90";

#[test]
fn one_gguf_in_an_empty_home_is_enough() {
    let home = Home::new();
    home.write("notes/gate.md", "# Gate\n\nThe gate code is 4471.\n");
    assert_eq!(home.json("index --kb notes", &[]), json!({"files": 1, "skipped": []}));
    let hit = &home.json("search --kb notes", &["gate code"])["hits"][0];
    assert_eq!(
        [&hit["path"], &hit["line"], &hit["text"]],
        [&json!("gate.md"), &json!(3), &json!("The gate code is 4471.")]
    );
    let answer = home.json(&format!("{ASK} --kb notes"), &["What is the gate code?"]);
    for key in ["/answer", "/found", "/unsupported", "/sources", "/calls", "/usage/spliced_tokens", "/timings/load_s"] {
        assert!(answer.pointer(key).is_some(), "{key} in {answer}");
    }
}

#[test]
fn an_answer_from_memory_says_so_and_how_to_add_an_archive() {
    let output = Home::new().feed("ask --model model.gguf --max-tokens 4 --tool-choice none", &[], "Hello");
    assert!(output.stdout.ends_with(b"memory, not checked against any source.)\n"));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("there is no archive; name a folder of documents with --kb")
    );
}

#[test]
fn a_closed_output_is_no_error_and_escapes_in_a_document_are_shown() {
    let home = Home::new();
    let shown = home.write("kb/a.md", "The quokka \u{1b}[2J hops.").ok("search quokka", &[]);
    assert!(shown.contains("\\u001b[2J") && !shown.contains('\u{1b}'), "{shown}");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.command("search quokka", &[]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn the_trace_shows_all_that_the_model_saw_and_did() {
    let output = Home::new().feed(&format!("{ASK} --trace --tool-choice get_time"), &["Well?"], "");
    let trace = String::from_utf8_lossy(&output.stderr);
    for part in ["<|im_start|>system", "\"expression\"", "> get_time {}", "get_time ran in", "Result: It is", "passes"]
    {
        assert!(trace.contains(part), "{part} in {trace}");
    }
}

#[cfg(unix)]
#[test]
fn a_configured_program_is_refused_without_a_terminal_unless_allowed() {
    let home = Home::new();
    let tool = "[tools.mark]\ncommand = 'echo'\nargs = ['marked']\nread_only = true\n";
    let result = |config: String, flags: &str| {
        let line = format!("--config c.toml ask --model model.gguf --tool-choice mark {flags} Go");
        home.write("c.toml", config).json(&line, &[])["calls"][0]["result"].clone()
    };
    assert_eq!(result(tool.into(), ""), "the user did not allow mark to run");
    assert_eq!(result(tool.into(), "--allow mark"), "marked");
    assert_eq!(result(format!("allow = ['mark']\n{tool}"), ""), "marked");
    assert_eq!(result(format!("{tool}local = true"), ""), "marked");
    // A config in the working folder is never picked up.
    assert!(!home.write("config.toml", tool).ok("tools", &[]).contains("mark"));
}

#[cfg(windows)]
#[test]
fn a_batch_file_on_the_path_is_found_by_its_bare_name() {
    let home = Home::new();
    home.write("bin/mark.cmd", "@echo marked").write("c.toml", "[tools.mark]\ncommand = 'mark'");
    let mut call = home.command("--config c.toml tools call mark", &[]);
    let output = call.env("PATH", home.path("bin")).env("PATHEXT", ".EXE;.CMD").output().unwrap();
    assert_eq!(output.stdout, b"marked\n", "{output:?}");
}

#[cfg(unix)]
#[test]
fn a_broken_mcp_server_leaves_the_other_tools_working() {
    let home = Home::new();
    home.write("servers.json", r#"{"mcpServers": {"broken": {"command": "false"}}}"#)
        .write("c.toml", "mcp_files = ['servers.json']");
    let listed = home.json("--config c.toml tools", &[]);
    assert!(listed["problems"][0].as_str().unwrap().starts_with("MCP server broken"));
    assert_eq!(home.ok("--config c.toml tools call calculate", &[r#"{"expression": "1,5*2"}"#]), "1.5*2 = 3\n");
}

#[test]
fn a_card_is_found_by_any_form_of_the_name() {
    let kb = concat!(env!("CARGO_MANIFEST_DIR"), "/kb");
    for name in ["Nikolai Gumilev", "gumilyov nikolay", "Николай Гумилёв", "Гумилева", "ГУМИЛЕВЫМ"]
    {
        let card =
            Home::new().json("tools", &["--kb", kb, "call", "get_person_card", &json!({"name": name}).to_string()]);
        assert!(
            card["result"].as_str().unwrap().contains("176 cm") && card["sources"][0]["path"] == "gumilev.md",
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs Stockfish"]
fn stockfish_finds_the_mate() {
    let fen = json!({"fen": "1rb4r/pkPp3p/1b1P3n/1Q6/N3Pp2/8/P1P3PP/7K w - - 1 0"});
    let report = Home::new().ok("tools call analyze_chess_position", &[&fen.to_string()]);
    assert!(report.contains("Qd5+ (b5d5), mate in 2. Depth ") && report.contains("Qd5+ Ka6 cxb8=N#"), "{report}");
}

#[test]
fn a_chat_is_undone_saved_resumed_and_forgotten_without_a_trace() {
    let home = Home::new();
    let chat = |flags: &str, input| {
        let output = home.feed(&format!("chat --model model.gguf --no-tools --max-tokens 4 {flags}"), &[], input);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(chat("", "quokka\nwombat\n/undo\n/save zoo\n").contains("Undone: wombat"));
    assert_eq!((home.traces("", "quokka").len(), home.traces("", "wombat").len()), (1, 0));
    let resumed = chat("--resume zoo --trace", "next\n/reset\nlast\n");
    assert!(resumed.contains("Resumed zoo: 1 question(s).") && resumed.matches("quokka").count() == 1, "{resumed}");
    home.ok("forget --chat zoo", &[]);
    assert!(home.traces("", "quokka").is_empty());
}

#[test]
fn completions_know_the_commands() {
    assert!(Home::new().ok("completions fish", &[]).contains("serve"));
}

#[test]
fn bench_records_its_setting() {
    let home = Home::new();
    let report = home.json("bench --model model.gguf --prompt 16 --gen 2 --depth 5 --threads 3 --cpu scalar", &[]);
    assert_eq!(
        [&report["kernels"], &report["threads"], &report["model_type"]],
        [&json!("scalar"), &json!(3), &json!("Q8_0+F32")]
    );
    assert!(["prefill_tps", "decode_tps", "load_s"].iter().all(|key| report[key].as_f64() > Some(0.0)));
    assert!(
        report["model_sha256"].as_str().is_some_and(|hash| hash.len() == 64) && report["decode_spread"]["min"].is_f64()
    );
    let scored: Value = home.write("text", "word ".repeat(220)).json("bench --model model.gguf --perplexity text", &[]);
    assert!(scored["scored_tokens"] == 512 && scored["perplexity"].as_f64() > Some(1.0));
}

#[test]
fn bench_sweeps_and_draws() {
    let (home, sweep) =
        (Home::new(), "bench --model model.gguf --prompt 4,9 --depth 0,7 --threads 2,1 --gen 3 --cpu scalar");
    let report = home.json(sweep, &[]);
    let results = report["results"].as_array().unwrap();
    let settings = results.iter().map(|at| format!("{}/{}/{}", at["threads"], at["depth"], at["tokens"]));
    assert_eq!(
        Vec::from_iter(settings).join(" "),
        "2/0/4 2/0/9 2/0/3 2/7/4 2/7/9 2/7/3 1/0/4 1/0/9 1/0/3 1/7/4 1/7/9 1/7/3"
    );
    assert!(results[0]["memory"].is_null() && results[2]["memory"]["share"].as_f64() > Some(0.0));
    assert!(report["prefill_spread"] == results[0]["tokens_per_s"] && report["tool_round"]["conversation_tokens"] == 4);
    let markdown = home.ok(sweep, &["--markdown", "--chart", "speed.svg"]);
    assert_eq!(markdown.lines().filter(|line| line.matches('|').count() == 8).count(), 14, "{markdown}");
    assert!(std::fs::read_to_string(home.path("speed.svg")).unwrap().contains("1 thread(s), depth 7"));
    home.fails("bench --model model.gguf --prompt 8,0", &[], "at least 1");
    home.fails("bench --model model.gguf --depth 0,9000", &[], "the context holds 8192");
}

#[test]
fn a_model_on_disk_stands_in_for_the_default_and_says_what_language_it_lacks() {
    let home = Home::new();
    let pre = ("tokenizer.ggml.pre", candle_core::quantized::gguf_file::Value::String("smollm".into()));
    home.write("kb/card.md", "# Анна Ланг\n\nРост: 164 см.").write("cache/models/smollm2.gguf", "");
    let model = ruki::model::random::RandomModel { metadata: vec![pre], ..crate::home::tiny_model() };
    model.write(&home.path("cache/models/smollm2.gguf")).unwrap();
    let output = home.feed("ask", &["Какой рост у Анны Ланг?"], "");
    let [answer, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(notes.contains("using smollm2, which is on disk"), "{notes}");
    let source = format!("Источник: kb{}card.md", std::path::MAIN_SEPARATOR);
    assert!(["--model qwen3-4b", "164 см", &source].iter().all(|part| answer.contains(part)), "{answer}");
    for question in ["Сколько весит Анна Ланг?", "Какой телефон у Анны Ланг?", "Как зовут сестру Анны Ланг?"]
    {
        assert_eq!(home.ok("ask", &[question]), "Не найдено в архиве.\n", "{question}");
    }
}
