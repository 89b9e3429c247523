//! What a model has computed for one sequence.
//!
//! Keys and values can be rewound to any token. A recurrent layer's state can be rewound only by a
//! few, so copies of it are kept from the ends of long passes, which is where prompts end.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::sync::Arc;

use super::config::{Config, Mixing};
use crate::kernels::{Backend, DeltaState, KvStore, UNSETTLED_TOKENS};

/// The first is always kept, since it is the prefix that all conversations share.
pub(super) const MAX_CHECKPOINTS: usize = 3;

/// The states as they were at a position.
#[derive(Clone)]
struct Checkpoint(usize, Arc<Vec<DeltaState>>);

/// The caller owns it.
#[derive(Clone)]
pub struct KvCache {
    pub(super) store: KvStore,
    pub(super) states: Vec<DeltaState>,
    len: usize,
    checkpoints: Vec<Checkpoint>,
    /// The last pass was long. Its states are copied when another is about to change them.
    is_at_checkpoint: bool,
}

fn reach(states: &[DeltaState], position: usize) -> bool {
    states.iter().all(|state| state.settled() <= position)
}

impl KvCache {
    pub(super) fn new(config: &Config, backend: &Backend) -> Self {
        let state =
            |mixing: &Mixing| if let Mixing::Recurrent(shape) = mixing { Some(DeltaState::new(*shape)) } else { None };
        let states: Vec<_> = config.layers.iter().filter_map(state).collect();
        let store = backend.new_kv(config.heads, config.layers.len() - states.len());
        Self { store, states, len: 0, checkpoints: Vec::new(), is_at_checkpoint: false }
    }

    /// How many tokens it holds.
    pub fn position(&self) -> usize {
        self.len
    }

    pub(super) fn begin_pass(&mut self) {
        if std::mem::take(&mut self.is_at_checkpoint) && !self.states.is_empty() {
            if self.checkpoints.len() == MAX_CHECKPOINTS {
                self.checkpoints.remove(1);
            }
            self.checkpoints.push(Checkpoint(self.len, Arc::new(self.states.clone())));
        }
    }

    pub(super) fn end_pass(&mut self, tokens: usize) {
        (self.len, self.is_at_checkpoint) = (self.len + tokens, tokens > UNSETTLED_TOKENS);
    }

    /// Forgets the tokens from `position` on. Returns the position reached, which with recurrent
    /// layers may be an earlier one.
    pub fn rewind(&mut self, position: usize) -> usize {
        self.len = self.len.min(position);
        self.checkpoints.retain(|Checkpoint(_, states)| self.len > 0 && reach(states, self.len));
        self.checkpoints.iter_mut().for_each(|Checkpoint(end, _)| *end = self.len.min(*end));
        if self.len == 0 || !reach(&self.states, self.len) {
            (self.len, self.is_at_checkpoint) = (self.checkpoints.last().map_or(0, |Checkpoint(end, _)| *end), false);
            match self.checkpoints.last() {
                Some(Checkpoint(_, states)) => self.states.clone_from(states),
                None => self.states.iter_mut().flat_map(DeltaState::memory).for_each(|part| part.fill(0)),
            }
        }
        self.len
    }

    /// A second cache of the same tokens, up to `position`. The two share memory until one writes.
    pub fn fork(&self, position: usize) -> Self {
        let mut fork = self.clone();
        let reached = fork.rewind(position);
        fork.store.free_beyond(reached);
        fork
    }

    /// The tokens that it holds, in pieces to write one after another.
    pub fn saved(&self) -> Option<Vec<Cow<'_, [u8]>>> {
        let mut parts = self.store.saved(self.len)?;
        parts.extend(self.states.iter().flat_map(DeltaState::saved).map(Cow::from));
        Some(parts)
    }

    /// Holds `position` tokens that were saved to `file`, whose content is `bytes`, or else none.
    pub fn restore(&mut self, position: usize, file: &File, bytes: &[u8]) -> bool {
        let rest = self.store.restore(position, file, bytes).and_then(|taken| bytes.get(taken..));
        let is_whole = rest.is_some_and(|mut rest| {
            self.states.iter_mut().flat_map(DeltaState::memory).all(|part| rest.read_exact(part).is_ok())
        });
        (self.len, self.is_at_checkpoint) = (position, true);
        if !is_whole {
            self.rewind(0);
        }
        is_whole
    }
}
