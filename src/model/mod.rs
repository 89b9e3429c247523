//! The forward pass of a decoder, from a GGUF file alone. Families differ by configuration.

mod architecture;
mod cache;
mod config;
mod layer;
#[doc(hidden)]
pub mod random;

use std::path::Path;

use candle_core::Tensor;
use candle_core::quantized::GgmlDType;

pub use cache::KvCache;
pub use config::Config;
use layer::{Layer, Pass};

use crate::kernels::{Backend, Linear, Positions};
use crate::weights::{Gguf, Weights};
use crate::{Cancel, Error, Progress, Result};

/// The longest pass worth making. Longer ones are no faster, and need more memory.
pub const PASS_TOKENS: usize = 512;

/// Immutable weights, which any number of sequences and threads can share.
pub struct Transformer {
    config: Config,
    backend: Backend,
    embeddings: Linear,
    layers: Vec<Layer>,
    output_norm: Tensor,
    output: Linear,
    /// What a pass reads of the weights: all but a table that only gives embeddings.
    pass_bytes: usize,
}

impl Transformer {
    /// Packed weights are kept under `cache`. Without one they are packed in memory at each load.
    pub fn load(file: &Gguf, backend: Backend, cache: Option<&Path>, progress: &Progress) -> Result<Self> {
        let config = Config::from_gguf(file)?;
        let weights = Weights::open(file, &backend, cache, progress)?;
        let mut layers: Vec<_> =
            (0..config.layers.len()).map(|index| Layer::load(&weights, &config, index)).collect::<Result<_>>()?;
        let table = |name: &str| {
            file.expect_shape(name, &[config.vocab, config.width])?;
            weights.linear([name.to_owned()])
        };
        let embeddings = table("token_embd.weight")?;
        let is_tied = !file.has_tensor("output.weight");
        let output = if is_tied { embeddings.clone() } else { table("output.weight")? };
        layers.iter_mut().rfold(&output, |next, layer| layer.precede(next));
        let pass_bytes = file.bytes_of(|name| is_tied || name != "token_embd.weight");
        let output_norm = weights.vector("output_norm.weight", config.width)?;
        Ok(Self { config, backend, embeddings, layers, output_norm, output, pass_bytes })
    }

    /// The most memory that it takes on a GPU, with one sequence of `context` tokens.
    pub fn gpu_bytes(file: &Gguf, config: &Config, context: usize) -> usize {
        let on_device = |(dtype, bytes): (GgmlDType, usize)| match dtype {
            GgmlDType::F16 | GgmlDType::BF16 => 2 * bytes,
            _ => bytes,
        };
        // Three tensors of scores, and as many of the feed-forward block, are alive at once.
        let pass = 3 * PASS_TOKENS * (config.heads.query * context + config.hidden) * size_of::<f32>();
        let weights: usize = file.bytes_by_type().into_iter().map(on_device).sum();
        weights + config.cache_bytes(context.next_power_of_two()) + pass
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// The least that a pass reads, after `depth` tokens.
    pub(crate) fn pass_bytes(&self, depth: usize) -> usize {
        self.pass_bytes + self.config.cache_bytes_read(depth)
    }

    /// See [`Backend::bandwidth`].
    pub(crate) fn bandwidth(&self) -> Option<f64> {
        self.backend.bandwidth(&self.output)
    }

    pub fn new_cache(&self) -> KvCache {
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
