//! Speed and accuracy, measured through the same session that answers questions.

use std::time::Instant;

use serde::Serialize;

use crate::decode::{Session, log_sum_exp};
use crate::{Cancel, Error, Model, Result};

/// Perplexity is measured on whole windows of this many tokens, and scores the second half of each.
const WINDOW: usize = 512;
/// Logit rows in one pass: few enough to take little memory, and enough for the prefill kernels.
const SCORED_AT_ONCE: usize = 128;
/// About a look-up's result with its framing.
const RESULT_TOKENS: usize = 128;

/// Each prompt is timed at each depth, and so is decoding.
#[derive(Clone, Debug)]
pub struct Plan {
    pub prompts: Vec<usize>,
    pub generate: usize,
    /// Tokens in the cache before a timed run.
    pub depths: Vec<usize>,
    pub runs: usize,
}

/// Tokens a second over several runs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spread {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

impl Spread {
    fn of(mut rates: Vec<f64>) -> Self {
        rates.sort_by(f64::total_cmp);
        let last = rates.len() - 1;
        Self { min: rates[0], median: rates[last / 2].midpoint(rates[last.div_ceil(2)]), max: rates[last] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Prefill,
    /// One token a pass.
    Decode,
}

/// Medians over the runs, each of which is followed by a plain reading of the weights.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct MemorySpeed {
    /// Of the plain reading.
    pub gb_per_s: f64,
    /// The rate at which decoding reads its weights and its cache, as a share of that.
    pub share: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Measurement {
    pub phase: Phase,
    pub threads: usize,
    pub depth: usize,
    pub tokens: usize,
    pub tokens_per_s: Spread,
    /// For decoding on ruki's CPU kernels.
    pub memory: Option<MemorySpeed>,
}

/// From a tool's result to the first token after it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ToolRound {
    pub conversation_tokens: usize,
    pub result_tokens: usize,
    pub spliced_s: f64,
    /// With the conversation read again, as by an engine that keeps no cache between calls.
    pub reread_s: f64,
}

fn filler(model: &Model, count: usize) -> Result<Vec<u32>> {
    if count > model.context() {
        return Err(Error::ContextFull { needed: count, limit: model.context() });
    }
    Ok((0..count).map(|at| ((100 + at * 7919 % 40_000) % model.tokenizer().vocab_size()) as u32).collect())
}

/// The seconds that the tokens after the first `depth` take, with logits after each `per_pass`.
fn time(session: &mut Session, tokens: &[u32], depth: usize, per_pass: usize, cancel: &Cancel) -> Result<f64> {
    session.sync(&tokens[..depth]);
    session.evaluate(depth, cancel)?;
    let start = Instant::now();
    for pass in tokens[depth..].chunks(per_pass) {
        pass.iter().for_each(|&token| session.append(token));
        session.logits(|_| Vec::new(), cancel)?;
    }
    Ok(start.elapsed().as_secs_f64())
}

/// Reports each result as it is ready. Each follows a warm-up, and counts no cached token.
pub fn sweep(model: &Model, plan: &Plan, cancel: &Cancel, mut report: impl FnMut(Measurement)) -> Result<()> {
    let prefills = plan.prompts.iter().map(|&tokens| (Phase::Prefill, tokens));
    let phases: Vec<_> = prefills.chain([(Phase::Decode, plan.generate)]).collect();
    if plan.runs == 0 || phases.iter().any(|(_, tokens)| *tokens == 0) {
        return Err(Error::Input("--prompt, --gen and --runs must each be at least 1".into()));
    }
    let (longest, deepest) = (phases.iter().map(|(_, tokens)| tokens).max(), plan.depths.iter().max());
    let all = filler(model, deepest.unwrap_or(&0).saturating_add(*longest.unwrap_or(&0)))?;
    let (mut session, threads) = (model.session()?, model.weights().map_or(1, |weights| weights.backend().threads()));
    for (&depth, &(phase, tokens)) in plan.depths.iter().flat_map(|depth| std::iter::repeat(depth).zip(&phases)) {
        let per_pass = if phase == Phase::Decode { 1 } else { tokens };
        let mut rate =
            || time(&mut session, &all[..depth + tokens], depth, per_pass, cancel).map(|s| tokens as f64 / s);
        let (mut rates, mut speeds, mut shares) = (Vec::new(), Vec::new(), Vec::new());
        rate()?;
        for run in 0..plan.runs {
            rates.push(rate()?);
            if let Some(weights) = model.weights().filter(|_| phase == Phase::Decode)
                && let Some(bandwidth) = weights.bandwidth()
            {
                speeds.push(bandwidth / 1e9);
                shares.push(rates[run] * weights.pass_bytes(depth + tokens / 2) as f64 / bandwidth);
            }
        }
        let memory = (!speeds.is_empty())
            .then(|| MemorySpeed { gb_per_s: Spread::of(speeds).median, share: Spread::of(shares).median });
        report(Measurement { phase, threads, depth, tokens, tokens_per_s: Spread::of(rates), memory });
    }
    Ok(())
}

/// One run each way, after a conversation of so many tokens or as many as fit.
pub fn tool_round(model: &Model, conversation_tokens: usize, cancel: &Cancel) -> Result<ToolRound> {
    let result_tokens = RESULT_TOKENS.min(model.context());
    let conversation_tokens = conversation_tokens.min(model.context() - result_tokens);
    let (tokens, mut session) = (filler(model, conversation_tokens + result_tokens)?, model.session()?);
    let reread_s = time(&mut session, &tokens, 0, tokens.len(), cancel)?;
    let spliced_s = time(&mut session, &tokens, conversation_tokens, result_tokens, cancel)?;
    Ok(ToolRound { conversation_tokens, result_tokens, spliced_s, reread_s })
}

/// The perplexity of `text`, and the number of tokens scored. Each window starts from an empty cache.
pub fn perplexity(model: &Model, text: &str, cancel: &Cancel) -> Result<(f64, usize)> {
    let (tokens, mut session, mut losses) = (model.tokenizer().encode(text)?, model.session()?, Vec::new());
    if tokens.len() < WINDOW {
        return Err(Error::Input(format!("perplexity needs {WINDOW} tokens, and the text has {}", tokens.len())));
    }
    for window in tokens.as_chunks::<WINDOW>().0 {
        session.rewind(0);
        session.sync(&window[..WINDOW / 2]);
        for (at, &token) in window.iter().enumerate().skip(WINDOW / 2) {
            // The true text is a draft that always holds.
            let logits = session.logits(|_| window[at..].iter().copied().take(SCORED_AT_ONCE - 1).collect(), cancel)?;
            losses.push(f64::from(log_sum_exp(logits, f32::INFINITY) - logits[token as usize]));
            session.append(token);
        }
    }
    Ok(((losses.iter().sum::<f64>() / losses.len() as f64).exp(), losses.len()))
}
