//! Each feature through the library: `RUKI_MODEL=FILE cargo bench --bench features`
//!
//! With a model of one thin layer and a real vocabulary, the times are ruki's own.

use std::time::Instant;

use ruki::message::{ToolChoice, ToolSpec};
use ruki::tools::{Tool, Toolbox};
use ruki::{Agent, Model, ModelOptions, Options, Result, Sampling};
use serde_json::json;

const RUNS: usize = 3;
const REPLY_TOKENS: usize = 100;

fn time<R>(name: &str, mut work: impl FnMut() -> Result<R>) -> Result<()> {
    let mut run = || {
        let start = Instant::now();
        work().map(|_| start.elapsed())
    };
    let mut times = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    times.sort();
    println!("{name:<44}{:>9.1} ms", times[RUNS / 2].as_secs_f64() * 1e3);
    Ok(())
}

/// About so many bytes of words that seldom repeat.
fn text(letters: &str, gap: &str, bytes: usize) -> String {
    let (letters, mut text, mut state) = (Vec::from_iter(letters.chars()), String::new(), 1usize);
    while text.len() < bytes {
        state = state.wrapping_mul(48_271) % 2_147_483_647;
        text.push(letters[state % letters.len()]);
        text.extend(state.is_multiple_of(5).then_some(gap));
    }
    text
}

fn tools(count: usize) -> Result<Toolbox> {
    let properties = json!({"city": {"type": "string"}, "days": {"type": "integer"}, "unit": {"enum": ["c", "f"]}});
    let schema = json!({"type": "object", "properties": properties, "required": ["city"]});
    Toolbox::new(
        (0..count).map(|at| Tool::declared(ToolSpec::new(format!("weather{at}"), "A forecast.", schema.clone()))),
    )
}

fn main() -> Result<()> {
    let Ok(path) = std::env::var("RUKI_MODEL") else {
        println!("Skipped: RUKI_MODEL names no GGUF file.");
        return Ok(());
    };
    let settings =
        ModelOptions { cache: ruki::store::cache_folder(), context: Some(16_384), ..ModelOptions::default() };
    let model = Model::load(&path, &settings)?;
    time("Loading", || Model::load(&path, &settings))?;
    for (name, letters, gap) in
        [("Latin", "etaoinshr", " "), ("Cyrillic", "оеаинтсрв", " "), ("one word", "etaoinshr", "")]
    {
        let text = text(letters, gap, 1 << 20);
        time(&format!("Tokenizing 1 MB, {name}"), || model.tokenizer().encode(&text))?;
    }
    let plain = Options { as_ruki: false, max_tokens: REPLY_TOKENS, drafts: false, ..Options::default() };
    let ask = |tools, options, question: &str| Agent::new(&model, tools, options)?.ask(question, |_| {});
    time("A reply of 100 tokens", || ask(tools(0)?, plain.clone(), "Hello"))?;
    let sampling = Sampling { temperature: 1.0, top_p: Some(0.9), ..Sampling::default() };
    time("The same with top-p", || ask(tools(0)?, Options { sampling: sampling.clone(), ..plain.clone() }, "Hello"))?;
    let answer_schema = Some(json!({"type": "string", "pattern": "^[a-z ]{2000}$"}));
    let masked = Options { answer_schema, ..plain.clone() };
    time("The same under a mask", || ask(tools(0)?, masked.clone(), "Hello"))?;
    for count in [1, 100] {
        let calling = Options { tool_choice: ToolChoice::Required, max_tokens: 20, ..plain.clone() };
        time(&format!("Beginning a call among {count} tool(s)"), || ask(tools(count)?, calling.clone(), "Hello"))?;
    }
    let (brief, question) = (Options { max_tokens: 4, ..plain.clone() }, text("etaoinshr", " ", 200));
    time("A chat of 50 turns", || {
        let mut agent = Agent::new(&model, tools(0)?, brief.clone())?;
        (0..50).try_for_each(|_| agent.ask(&question, |_| {}).map(drop))
    })?;
    time("A question of 8,000 tokens", || ask(tools(0)?, brief.clone(), &" word".repeat(8000)))
}
