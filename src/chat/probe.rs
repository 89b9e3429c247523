//! Asks what a model would write, and leaves its session as it was.

use crate::decode::{NEGLIGIBLE, Session, log_sum_exp};
use crate::tokenizer::Tokenizer;
use crate::{Cancel, Result};

/// Each row that it gives is the log-probability of every token.
pub(crate) struct Probe<'a> {
    pub tokenizer: &'a Tokenizer,
    pub(super) session: &'a mut Session,
    pub(super) cancel: &'a Cancel,
}

fn normalized(mut logits: Vec<f32>) -> Vec<f32> {
    let total = log_sum_exp(&logits, NEGLIGIBLE);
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
