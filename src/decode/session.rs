//! One sequence, alive for a whole conversation. The cache holds a prefix of its tokens; the rest
//! is pending and joins the next pass.

use std::collections::VecDeque;

use super::{PrefixStore, Sequence};
use crate::model::PASS_TOKENS;
use crate::{Cancel, Error, Result};

/// What the model has been made to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub passes: usize,
    /// The tokens of the sequence that went through the model, drafts that were right among them.
    pub evaluated: usize,
}

pub struct Session {
    sequence: Box<dyn Sequence>,
    limit: usize,
    tokens: Vec<u32>,
    /// How many of `tokens` the cache holds.
    cached: usize,
    /// What follows `tokens`, if it is known.
    logits: Option<Vec<f32>>,
    /// Drafted tokens that the cache holds past `tokens`, each with the logits after it.
    ahead: VecDeque<(u32, Vec<f32>)>,
    work: Work,
}

impl Session {
    pub fn new(sequence: Box<dyn Sequence>, limit: usize) -> Self {
        Self {
            sequence,
            limit,
            tokens: Vec::new(),
            cached: 0,
            logits: None,
            ahead: VecDeque::new(),
            work: Work::default(),
        }
    }

    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// How many of the tokens need no pass.
    pub fn cached(&self) -> usize {
        self.cached
    }

    /// How many more tokens fit the context.
    pub fn room(&self) -> usize {
        self.limit.saturating_sub(self.tokens.len())
    }

    /// The work done since this was last asked.
    pub fn take_work(&mut self) -> Work {
        std::mem::take(&mut self.work)
    }

    /// Costs nothing until logits are needed, and nothing at all for a token that was drafted.
    pub fn append(&mut self, token: u32) {
        self.tokens.push(token);
        self.logits = self.ahead.pop_front_if(|(drafted, _)| *drafted == token).map(|(_, logits)| logits);
        if self.logits.is_some() {
            self.cached += 1;
            self.work.evaluated += 1;
        } else {
            self.ahead.clear();
        }
    }

    /// Keeps the first `len` tokens.
    pub fn rewind(&mut self, len: usize) {
        if len < self.tokens.len() {
            self.tokens.truncate(len);
            self.ahead.clear();
            self.logits = None;
            self.cached = self.sequence.rewind(self.cached.min(len));
        }
    }

    /// A second session of the first `len` tokens, which shares what the cache holds of them.
    pub fn fork(&self, len: usize) -> Option<Self> {
        let mut fork = Self::new(self.sequence.fork(self.cached.min(len))?, self.limit);
        fork.tokens = self.tokens[..len.min(self.tokens.len())].to_vec();
        fork.cached = fork.sequence.rewind(self.cached.min(len));
        Some(fork)
    }

    /// How many of `tokens` the sequence begins with.
    pub fn shares(&self, tokens: &[u32]) -> usize {
        self.tokens.iter().zip(tokens).take_while(|(old, new)| old == new).count()
    }

    /// Makes `tokens` the sequence, and keeps what the cache holds of them.
    pub fn sync(&mut self, tokens: &[u32]) {
        let common = self.shares(tokens);
        self.rewind(common);
        tokens[common..].iter().for_each(|&token| self.append(token));
    }

    /// Gives an empty session its first tokens, from `store` if they are there. Otherwise a pass
    /// ends with them, as if they had been, so that cold and warm runs agree. Returns how many
    /// were restored.
    pub(crate) fn begin(&mut self, prefix: &[u32], store: Option<&PrefixStore>, cancel: &Cancel) -> Result<usize> {
        assert!(self.tokens.is_empty(), "a saved prefix must hold nothing of a conversation");
        self.sync(prefix);
        if store.is_some_and(|store| store.restore(prefix, &mut *self.sequence)) {
            self.cached = prefix.len();
            return Ok(self.cached);
        }
        self.evaluate(prefix.len(), cancel).inspect_err(|_| self.rewind(0))?;
        store.inspect(|store| store.save(prefix, &*self.sequence));
        Ok(0)
    }

    /// Brings the cache up to `end` tokens, with no logits.
    pub fn evaluate(&mut self, end: usize, cancel: &Cancel) -> Result<()> {
        self.cached = self.sequence.rewind(self.cached);
        self.ahead.clear();
        while self.cached < end {
            self.pass(end.min(self.cached + PASS_TOKENS), &[], 0, cancel)?;
        }
        Ok(())
    }

    /// The logits of the next token. If they take a pass, `draft` is asked for a guess at what
    /// follows the tokens, which that pass checks as well.
    pub fn logits(&mut self, draft: impl FnOnce(&[u32]) -> Vec<u32>, cancel: &Cancel) -> Result<&mut [f32]> {
        if self.logits.is_none() {
            let len = self.tokens.len();
            if len > self.limit {
                return Err(Error::ContextFull { needed: len, limit: self.limit });
            }
            self.cached = self.sequence.rewind(self.cached.min(len.saturating_sub(1)));
            self.evaluate(self.cached + (len - self.cached).saturating_sub(1) / PASS_TOKENS * PASS_TOKENS, cancel)?;
            let mut draft = draft(&self.tokens);
            draft.truncate(self.room());
            let mut rows = self.pass(len, &draft, draft.len() + 1, cancel)?.into_iter();
            self.logits = rows.next();
            self.ahead = draft.into_iter().zip(rows).collect();
        }
        Ok(self.logits.as_deref_mut().expect("a pass returns the rows that were asked for"))
    }

    /// The logits that would follow each of `tokens`, as far as there is room. None of them is kept.
    pub(crate) fn peek(&mut self, tokens: &[u32], cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let (len, tokens) = (self.tokens.len(), &tokens[..tokens.len().min(self.room())]);
        self.evaluate(len, cancel)?;
        if tokens.is_empty() { Ok(Vec::new()) } else { self.pass(len, tokens, tokens.len(), cancel) }
    }

    fn pass(&mut self, end: usize, draft: &[u32], wanted: usize, cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let rows = self.sequence.forward(&[&self.tokens[self.cached..end], draft].concat(), wanted, cancel)?;
        self.work.passes += 1;
        self.work.evaluated += end - self.cached;
        self.cached = end;
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Its logits are the tokens that it holds.
    struct Mirror(Vec<u32>);

    impl Sequence for Mirror {
        fn forward(&mut self, tokens: &[u32], wanted: usize, _: &Cancel) -> Result<Vec<Vec<f32>>> {
            self.0.extend(tokens);
            let row = |end: usize| self.0[..=end].iter().map(|&token| token as f32).collect();
            Ok((self.0.len() - wanted..self.0.len()).map(row).collect())
        }

        /// Keeps checkpoints only at even positions, as a recurrent model would.
        fn rewind(&mut self, position: usize) -> usize {
            if position < self.0.len() {
                self.0.truncate(position / 2 * 2);
            }
            self.0.len()
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn logits_always_follow_exactly_the_tokens(
            steps in prop::collection::vec((0..4, prop::collection::vec(0..2u32, 0..5)), 1..40),
        ) {
            let (mut session, mut expected) = (Session::new(Box::new(Mirror(Vec::new())), 999), vec![7]);
            for (step, tokens) in steps {
                match step {
                    0 => expected.extend(&tokens),
                    1 => expected.truncate(expected.len().saturating_sub(tokens.len()).max(1)),
                    _ => expected.extend(tokens.first()),
                }
                session.sync(&expected);
                let logits = session.logits(|_| tokens.clone(), &Cancel::default()).unwrap();
                prop_assert_eq!(logits.iter().map(|&logit| logit as u32).collect::<Vec<_>>(), expected.clone());
            }
        }
    }
}
