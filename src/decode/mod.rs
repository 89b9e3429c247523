//! From logits to tokens: the session, the sampler, the grammar's mask, drafts and saved prefixes.

mod drafts;
mod grammar;
mod prefix_store;
mod sampler;
mod schema;
mod script;
mod session;

use std::borrow::Cow;
use std::fs::File;
use std::sync::Arc;

pub(crate) use drafts::Drafter;
pub(crate) use grammar::{Constraint, Grammar, Grammars};
pub(crate) use prefix_store::PrefixStore;
pub use sampler::Sampling;
pub(crate) use sampler::{NEGLIGIBLE, Sampler, log_sum_exp};
pub(crate) use schema::{Members, SchemaRules};
pub use script::Script;
pub use session::{Session, Work};

use crate::model::{KvCache, Transformer};
use crate::{Cancel, Result};

/// All that decoding needs of a model: one sequence of tokens and what has been computed for it.
pub trait Sequence: Send {
    /// Appends `tokens`, and returns the logits that follow each of the last `wanted`. After an
    /// error the sequence is as after a rewind to where it was.
    fn forward(&mut self, tokens: &[u32], wanted: usize, cancel: &Cancel) -> Result<Vec<Vec<f32>>>;

    /// Forgets the tokens from `position` on, or from an earlier one. Returns the position reached.
    fn rewind(&mut self, position: usize) -> usize;

    /// See [`KvCache::fork`].
    fn fork(&self, _position: usize) -> Option<Box<dyn Sequence>> {
        None
    }

    /// See [`KvCache::saved`].
    fn saved(&self) -> Option<Vec<Cow<'_, [u8]>>> {
        None
    }

    /// See [`KvCache::restore`].
    fn restore(&mut self, _position: usize, _file: &File, _bytes: &[u8]) -> bool {
        false
    }
}

/// Shared weights with a cache of this sequence's own.
pub(crate) struct Cached {
    pub weights: Arc<Transformer>,
    pub cache: KvCache,
}

impl Sequence for Cached {
    fn forward(&mut self, tokens: &[u32], wanted: usize, cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        self.weights.forward(tokens, &mut self.cache, wanted, cancel)
    }

    fn rewind(&mut self, position: usize) -> usize {
        self.cache.rewind(position)
    }

    fn fork(&self, position: usize) -> Option<Box<dyn Sequence>> {
        Some(Box::new(Self { weights: Arc::clone(&self.weights), cache: self.cache.fork(position) }))
    }

    fn saved(&self) -> Option<Vec<Cow<'_, [u8]>>> {
        self.cache.saved()
    }

    fn restore(&mut self, position: usize, file: &File, bytes: &[u8]) -> bool {
        self.cache.restore(position, file, bytes)
    }
}
