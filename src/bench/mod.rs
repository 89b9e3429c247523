//! Speed and accuracy, measured through the same session that answers questions.

mod host;

use std::time::Instant;

use serde::Serialize;

pub use host::{cpu_name, peak_rss_mb};

use crate::{Cancel, Error, Model, Result};

/// Perplexity is measured on whole windows of this many tokens, and scores the second half of each.
const WINDOW: usize = 512;
/// Logit rows in one pass: few enough to take little memory, and enough for the prefill kernels.
const SCORED_AT_ONCE: usize = 128;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub prompt: usize,
    pub generate: usize,
    /// Tokens in the cache before each timed run.
    pub depth: usize,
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

/// The rates of prefill and of decoding, after a warm-up. Only evaluated tokens count.
pub fn rates(model: &Model, plan: Plan, cancel: &Cancel) -> Result<[Spread; 2]> {
    let Plan { prompt, generate, depth, runs } = plan;
    if prompt.min(generate).min(runs) == 0 {
        return Err(Error::Input("--prompt, --gen and --runs must each be at least 1".into()));
    }
    let needed = depth.saturating_add(prompt.max(generate));
    if needed > model.context() {
        return Err(Error::ContextFull { needed, limit: model.context() });
    }
    let vocab = model.tokenizer().vocab_size();
    let tokens: Vec<u32> = (0..needed).map(|at| ((100 + at * 7919 % 40_000) % vocab) as u32).collect();
    let mut session = model.session()?;
    session.sync(&tokens[..depth]);
    session.evaluate(depth, cancel)?;
    let mut rate = |count: usize, per_pass: usize| {
        session.rewind(depth);
        session.take_work();
        let start = Instant::now();
        for pass in tokens[depth..depth + count].chunks(per_pass) {
            pass.iter().for_each(|&token| session.append(token));
            session.logits(|_| Vec::new(), cancel)?;
        }
        Ok(session.take_work().evaluated as f64 / start.elapsed().as_secs_f64())
    };
    let mut spread = |count, per_pass| {
        let rates = (0..=runs).map(|_| rate(count, per_pass)).collect::<Result<Vec<_>>>()?;
        Ok::<_, Error>(Spread::of(rates[1..].to_vec()))
    };
    Ok([spread(prompt, prompt)?, spread(generate, 1)?])
}

/// The perplexity of `text`, and the number of tokens scored. Each window starts from an empty cache.
pub fn perplexity(model: &Model, text: &str, cancel: &Cancel) -> Result<(f64, usize)> {
    let (tokens, mut session, mut losses) = (model.tokenizer().encode(text)?, model.session()?, Vec::new());
    if tokens.len() < WINDOW {
        return Err(Error::Input(format!("perplexity needs {WINDOW} tokens, and the text has {}", tokens.len())));
    }
    for window in tokens.chunks_exact(WINDOW) {
        session.rewind(0);
        session.sync(&window[..WINDOW / 2]);
        for (at, &token) in window.iter().enumerate().skip(WINDOW / 2) {
            // The true text is a draft that always holds.
            let logits = session.logits(|_| window[at..].iter().copied().take(SCORED_AT_ONCE - 1).collect(), cancel)?;
            let highest = logits.iter().copied().fold(f32::MIN, f32::max);
            let total: f64 = logits.iter().map(|logit| f64::from((logit - highest).exp())).sum();
            losses.push(total.ln() + f64::from(highest - logits[token as usize]));
            session.append(token);
        }
    }
    Ok(((losses.iter().sum::<f64>() / losses.len() as f64).exp(), losses.len()))
}
