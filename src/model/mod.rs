//! The forward pass of a decoder, from a GGUF file alone.

mod config;
#[doc(hidden)]
pub mod random;

use std::path::Path;

use candle_core::Tensor;

pub use config::Config;

use crate::kernels::{Backend, KvStore, Linear, Positions};
use crate::weights::{Gguf, Weights};
use crate::{Cancel, Error, Progress, Result};

struct Layer {
    attention_norm: Tensor,
    qkv: Linear,
    attention_output: Linear,
    feed_forward_norm: Tensor,
    gate_up: Linear,
    down: Linear,
}

/// Immutable weights, which any number of sequences and threads can share.
pub struct Transformer {
    config: Config,
    backend: Backend,
    embeddings: Linear,
    layers: Vec<Layer>,
    output_norm: Tensor,
    output: Linear,
}

/// What a [`Transformer`] has computed for one sequence. The caller owns it.
pub struct KvCache {
    store: KvStore,
    len: usize,
}

impl KvCache {
    /// How many tokens it holds. Any such number is a checkpoint to rewind to.
    pub fn position(&self) -> usize {
        self.len
    }

    /// Forgets the tokens from `position` on, and returns the position reached.
    pub fn rewind(&mut self, position: usize) -> usize {
        self.len = self.len.min(position);
        self.len
    }

    /// Lends the memory of the tokens that it holds, to save it. `None` where the device cannot.
    pub fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
        self.store.memory(self.len)
    }

    /// Holds `position` tokens whose memory was saved at the start of `file`, or else none.
    pub fn restore(&mut self, position: usize, file: &std::fs::File) -> bool {
        let is_mapped = self.store.map(position, file);
        self.len = if is_mapped { position } else { 0 };
        is_mapped
    }
}

impl Transformer {
    /// Packed weights are kept under `cache`. Without one they are packed in memory at each load.
    pub fn load(file: &Gguf, backend: Backend, cache: Option<&Path>, progress: &Progress) -> Result<Self> {
        let config = Config::from_gguf(file)?;
        let Config { width, hidden, heads, vocab, .. } = config;
        let weights = Weights::open(file, &backend, cache, progress)?;
        let layer = |index: usize| {
            let name = |part: &str| format!("blk.{index}.{part}.weight");
            let linear = |parts: &[(&str, usize)], columns| {
                weights.linear(&parts.iter().map(|&(part, rows)| (name(part), rows)).collect::<Vec<_>>(), columns)
            };
            let (queries, keys) = (heads.query * heads.size, heads.kv * heads.size);
            Ok(Layer {
                attention_norm: weights.vector(&name("attn_norm"), width)?,
                qkv: linear(&[("attn_q", queries), ("attn_k", keys), ("attn_v", keys)], width)?,
                attention_output: linear(&[("attn_output", width)], queries)?,
                feed_forward_norm: weights.vector(&name("ffn_norm"), width)?,
                gate_up: linear(&[("ffn_gate", hidden), ("ffn_up", hidden)], width)?,
                down: linear(&[("ffn_down", width)], hidden)?,
            })
        };
        let layers = (0..config.layers).map(layer).collect::<Result<_>>()?;
        let table = |name: &str| weights.linear(&[(name.to_owned(), vocab)], width);
        let embeddings = table("token_embd.weight")?;
        let output = if file.has_tensor("output.weight") { table("output.weight")? } else { embeddings.clone() };
        let output_norm = weights.vector("output_norm.weight", width)?;
        Ok(Self { config, backend, embeddings, layers, output_norm, output })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    pub fn new_cache(&self) -> Result<KvCache> {
        Ok(KvCache { store: self.backend.new_kv(self.config.heads, self.config.layers)?, len: 0 })
    }

    /// Appends `tokens` to `cache`, and returns the logits that follow each of the last `wanted`.
    /// After an error the cache holds what it held before.
    pub fn forward(
        &self,
        tokens: &[u32],
        cache: &mut KvCache,
        wanted: usize,
        cancel: &Cancel,
    ) -> Result<Vec<Vec<f32>>> {
        let (ops, Config { heads, epsilon, vocab, .. }) = (&self.backend, &self.config);
        if tokens.is_empty() || wanted > tokens.len() || tokens.iter().any(|&token| token as usize >= *vocab) {
            return Err(Error::Input(format!("a pass needs at least {} tokens, each below {vocab}", wanted.max(1))));
        }
        let positions = Positions::new(cache.len..cache.len + tokens.len(), &self.config.rope_frequencies);
        let mut x = ops.embed(&self.embeddings, tokens)?;
        for (index, layer) in self.layers.iter().enumerate() {
            cancel.check()?;
            let qkv = ops.project(&ops.rms_norm(&x, &layer.attention_norm, *epsilon)?, &layer.qkv, None)?;
            ops.store(&qkv, *heads, &positions, &mut cache.store, index)?;
            // No later layer reads the last one's output, so only the wanted rows go on.
            let rows = if index + 1 == self.layers.len() { wanted } else { tokens.len() };
            if rows == 0 {
                break;
            }
            let attended = ops.attend(&qkv, *heads, &positions, &cache.store, index, rows)?;
            drop(qkv);
            x = ops.project(&attended, &layer.attention_output, Some(&x.narrow(0, tokens.len() - rows, rows)?))?;
            let hidden = ops.gated(&ops.rms_norm(&x, &layer.feed_forward_norm, *epsilon)?, &layer.gate_up)?;
            x = ops.project(&hidden, &layer.down, Some(&x))?;
        }
        let logits = match wanted {
            0 => Vec::new(),
            _ => ops.project(&ops.rms_norm(&x, &self.output_norm, *epsilon)?, &self.output, None)?.to_vec2()?,
        };
        cache.len += tokens.len();
        Ok(logits)
    }
}
