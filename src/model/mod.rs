//! The forward pass of a decoder, from a GGUF file alone. Families differ by configuration.

mod architecture;
mod cache;
mod config;
mod layer;
#[doc(hidden)]
pub mod random;

use std::path::Path;

use candle_core::Tensor;

pub use cache::KvCache;
pub use config::Config;
use layer::{Layer, Pass};

use crate::kernels::{Backend, Linear, Positions};
use crate::weights::{Gguf, Weights};
use crate::{Cancel, Error, Progress, Result};

/// Immutable weights, which any number of sequences and threads can share.
pub struct Transformer {
    config: Config,
    backend: Backend,
    embeddings: Linear,
    layers: Vec<Layer>,
    output_norm: Tensor,
    output: Linear,
}

impl Transformer {
    /// Packed weights are kept under `cache`. Without one they are packed in memory at each load.
    pub fn load(file: &Gguf, backend: Backend, cache: Option<&Path>, progress: &Progress) -> Result<Self> {
        let config = Config::from_gguf(file)?;
        let weights = Weights::open(file, &backend, cache, progress)?;
        let layers =
            (0..config.layers.len()).map(|index| Layer::load(&weights, &config, index)).collect::<Result<_>>()?;
        let table = |name: &str| {
            file.expect_shape(name, &[config.vocab, config.width])?;
            weights.linear([name.to_owned()])
        };
        let embeddings = table("token_embd.weight")?;
        let output = if file.has_tensor("output.weight") { table("output.weight")? } else { embeddings.clone() };
        let output_norm = weights.vector("output_norm.weight", config.width)?;
        Ok(Self { config, backend, embeddings, layers, output_norm, output })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    pub fn new_cache(&self) -> Result<KvCache> {
        KvCache::new(&self.config, &self.backend)
    }

    /// Appends `tokens` to `cache`, and returns the logits that follow each of the last `wanted`.
    /// After an error the cache is [rewound](KvCache::rewind) to where it was.
    pub fn forward(
        &self,
        tokens: &[u32],
        cache: &mut KvCache,
        wanted: usize,
        cancel: &Cancel,
    ) -> Result<Vec<Vec<f32>>> {
        let vocab = self.config.vocab;
        if tokens.is_empty() || wanted > tokens.len() || tokens.iter().any(|&token| token as usize >= vocab) {
            return Err(Error::Input(format!("a pass needs at least {} tokens, each below {vocab}", wanted.max(1))));
        }
        cache.begin_pass();
        let logits = self.pass(tokens, cache, wanted, cancel);
        match logits {
            Ok(_) => cache.end_pass(tokens.len()),
            Err(_) => _ = cache.rewind(cache.position()),
        }
        logits
    }

    fn pass(&self, tokens: &[u32], cache: &mut KvCache, wanted: usize, cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let (ops, config, range) = (&self.backend, &self.config, cache.position()..cache.position() + tokens.len());
        let positions = config.sights.iter().map(|sight| Positions::new(range.clone(), sight)).collect();
        let (mut pass, mut x) = (Pass { ops, config, positions, cache }, ops.embed(&self.embeddings, tokens)?);
        if config.architecture.scales_embeddings {
            x = (x * (config.width as f64).sqrt())?;
        }
        for (index, layer) in self.layers.iter().enumerate() {
            cancel.check()?;
            // No later layer reads the last one's output, so only the wanted rows go on.
            x = pass.through(layer, &x, if index + 1 == self.layers.len() { wanted } else { tokens.len() })?;
        }
        if wanted == 0 {
            return Ok(Vec::new());
        }
        Ok(ops.project(&ops.rms_norm(&x, &self.output_norm, config.epsilon)?, &self.output, None)?.to_vec2()?)
    }
}
