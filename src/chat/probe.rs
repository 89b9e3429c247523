//! Asks what a model would write, and leaves its session as it was.

use crate::decode::Session;
use crate::tokenizer::Tokenizer;
use crate::{Cancel, Result};

/// A token so many nats behind the likeliest adds nothing to their sum.
const NEGLIGIBLE: f32 = 16.0;

/// Each row that it gives is the log-probability of every token.
pub(crate) struct Probe<'a> {
    pub tokenizer: &'a Tokenizer,
    pub(super) session: &'a mut Session,
    pub(super) cancel: &'a Cancel,
}

fn normalized(mut logits: Vec<f32>) -> Vec<f32> {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let likely = logits.iter().filter(|logit| **logit > highest - NEGLIGIBLE);
    let total = highest + likely.map(|logit| (logit - highest).exp()).sum::<f32>().ln();
    logits.iter_mut().for_each(|logit| *logit -= total);
    logits
}

impl Probe<'_> {
    pub fn next(&mut self) -> Result<Vec<f32>> {
        Ok(normalized(self.session.logits(|_| Vec::new(), self.cancel)?.to_vec()))
    }

    /// What would follow each of `tokens`, as far as they fit the context.
    pub fn after_each(&mut self, tokens: &[u32]) -> Result<Vec<Vec<f32>>> {
        Ok(self.session.peek(tokens, self.cancel)?.into_iter().map(normalized).collect())
    }
}
