//! `ruki bench`: a sweep, as a table, as Markdown or as JSON.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use super::args::BenchArgs;
use super::terminal::{print_json, print_line};
use super::{chart, host};
use crate::app::App;
use crate::bench::{self, Measurement, Phase, Plan, Spread, ToolRound};
use crate::weights::Gguf;
use crate::{Error, Model, ModelOptions, Result, store};

/// Lines of a name and a value, for people, and the same under keys, for programs.
#[derive(Default)]
struct Report {
    lines: Vec<[String; 2]>,
    json: serde_json::Map<String, Value>,
}

impl Report {
    fn add(&mut self, name: &str, text: String, keys: Value) {
        self.lines.push([name.into(), text]);
        self.add_keys(keys);
    }

    fn add_keys(&mut self, keys: Value) {
        self.json.extend(keys.as_object().cloned().unwrap_or_default());
    }

    /// The first setting of a sweep stands at the top, where a script that knows no sweeps looks.
    fn add_sweep(&mut self, plan: &Plan, results: &[Measurement]) {
        let first = |phase| results.iter().find(|result| result.phase == phase).map(|result| result.tokens_per_s);
        let [prefill, decode] = [Phase::Prefill, Phase::Decode].map(first);
        self.add_keys(json!({
            "prefill_tps": prefill.map(|rate| rate.median), "decode_tps": decode.map(|rate| rate.median),
            "prefill_spread": prefill, "decode_spread": decode, "prompt": plan.prompts.first(), "gen": plan.generate,
            "depth": plan.depths.first(), "runs": plan.runs, "results": results,
        }));
    }

    fn add_tool_round(&mut self, round: ToolRound) {
        let ToolRound { conversation_tokens, result_tokens, spliced_s, reread_s } = round;
        let text = format!(
            "{spliced_s:.3} s to splice a result of {result_tokens} tokens after {conversation_tokens}; \
             {reread_s:.3} s to read all again"
        );
        self.add("Tool round", text, json!({"tool_round": round}));
    }

    fn add_model(&mut self, path: &Path) -> Result<()> {
        let types = Gguf::open(path)?.bytes_by_type().into_iter().map(|(dtype, _)| format!("{dtype:?}"));
        let types = Vec::from_iter(types).join("+").replace('K', "_K");
        let (name, sha256) = (path.to_string_lossy(), store::sha256(path).map_err(Error::reading(path))?);
        self.add("Model", format!("{name} ({types})"), json!({"model": name, "model_type": types}));
        self.add("SHA-256", sha256.clone(), json!({"model_sha256": sha256}));
        Ok(())
    }
}

fn table(results: &[Measurement], markdown: bool) -> String {
    let row = |&Measurement { phase, threads, depth, tokens, tokens_per_s, memory }: &Measurement| {
        let Spread { min, median, max } = tokens_per_s;
        let memory = memory.map(|memory| format!("{:.0}% of {:.1} GB/s", 100.0 * memory.share, memory.gb_per_s));
        let [threads, depth, tokens] = [threads, depth, tokens].map(|count| count.to_string());
        let (rate, spread) = (format!("{median:.1}"), format!("{min:.1} to {max:.1}"));
        [format!("{phase:?}"), threads, depth, tokens, rate, spread, memory.unwrap_or_default()]
    };
    let header = ["Phase", "Threads", "Depth", "Tokens", "Tokens/s", "Spread", "Memory's speed"].map(String::from);
    let rule = markdown.then(|| header.clone().map(|_| "---:".into()));
    let rows: Vec<_> = [header].into_iter().chain(rule).chain(results.iter().map(row)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let line = |row: &[String; 7]| {
        let cells = Vec::from_iter(row.iter().enumerate().map(|(at, cell)| format!("{cell:>0$}", width(at))));
        if markdown { format!("| {} |\n", cells.join(" | ")) } else { cells.join("  ").trim_end().to_owned() + "\n" }
    };
    rows.iter().map(line).collect()
}

pub fn run(app: &App, args: &BenchArgs) -> Result<()> {
    let read = |path: &Path| std::fs::read_to_string(path).map_err(Error::reading(path));
    let text = args.perplexity.as_deref().map(read).transpose()?;
    let plan =
        Plan { prompts: args.prompt.clone(), generate: args.generate, depths: args.depth.clone(), runs: args.runs };
    let (options, path) = (args.model.options(&app.progress), super::ask::model_file(app, &args.model)?);
    let (start, mut report, mut results) = (Instant::now(), Report::default(), Vec::new());
    let (model, load_s) = (Model::load(&path, &options)?, start.elapsed().as_secs_f64());
    let mut peak = None;
    let mut sweep = |model: &Model| {
        bench::sweep(model, &plan, &app.cancel, |result| {
            results.push(result);
            peak = peak.max(host::resident_mb());
        })
    };
    let (kernels, gpu) = (model.kernels(), model.gpu_name().map(String::from));
    if let Some(text) = text {
        let (perplexity, scored) = bench::perplexity(&model, &text, &app.cancel)?;
        let keys = json!({"perplexity": perplexity, "scored_tokens": scored});
        report.add("Perplexity", format!("{perplexity:.4} over {scored} tokens"), keys);
        peak = host::resident_mb();
    } else {
        sweep(&model)?;
        let round = bench::tool_round(&model, plan.prompts[0], &app.cancel)?;
        drop(model);
        for &threads in args.model.threads.iter().skip(1) {
            sweep(&Model::load(&path, &ModelOptions { threads: Some(threads.into()), ..options.clone() })?)?;
        }
        report.add_sweep(&plan, &results);
        report.add_tool_round(round);
    }
    let cpu = host::cpu_name();
    let device = gpu.as_ref().unwrap_or(&cpu);
    report.add("Load", format!("{load_s:.3} s"), json!({"load_s": load_s}));
    report.add("Memory", peak.map_or("unknown".into(), |peak| format!("{peak} MiB")), json!({"peak_rss_mb": peak}));
    let keys = json!({"kernels": kernels, "threads": options.threads(), "cpu": cpu, "gpu": gpu});
    report.add("Device", format!("{device}, with the {kernels} kernels"), keys);
    report.add_model(&path)?;
    if args.output.json {
        print_json(&report.json)?;
    } else {
        (!results.is_empty()).then(|| print_line(table(&results, args.markdown))).transpose()?;
        for [name, text] in &report.lines {
            print_line(if args.markdown { format!("- {name}: {text}") } else { format!("{name:<12}{text}") })?;
        }
    }
    let Some(target) = &args.chart else { return Ok(()) };
    let drawn = chart::draw(&results, device).map_err(|error| std::io::Error::other(error.to_string()));
    drawn.and_then(|svg| std::fs::write(target, svg)).map_err(Error::writing(target))
}
