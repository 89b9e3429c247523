//! A model's sizes, read from GGUF metadata.

use crate::Result;
use crate::kernels::Heads;
use crate::weights::Gguf;

#[derive(Clone, Debug)]
pub struct Config {
    pub layers: usize,
    pub width: usize,
    /// The width of the feed-forward block.
    pub hidden: usize,
    pub heads: Heads,
    pub vocab: usize,
    /// The longest sequence that the model was trained on.
    pub context: usize,
    pub(super) epsilon: f32,
    pub(super) rope_frequencies: Vec<f32>,
}

impl Config {
    /// Refuses whatever the forward pass would not compute as the file means it.
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        let refuse =
            |what: String| Err(file.error(format!("{what} is not supported; `ruki models` lists models that work")));
        let architecture = file.required("general.architecture", Gguf::text)?;
        if architecture != "llama" {
            return refuse(format!("the architecture {architecture}"));
        }
        let key = |name: &str| format!("{architecture}.{name}");
        let positive = |value| Gguf::count(value).filter(|count| *count > 0);
        let (size, optional_size) =
            (|name| file.required(&key(name), positive), |name| file.optional(&key(name), positive));
        let (width, query) = (size("embedding_length")?, size("attention.head_count")?);
        let heads = Heads {
            query,
            kv: optional_size("attention.head_count_kv")?.unwrap_or(query),
            size: optional_size("attention.key_length")?.unwrap_or(width / query),
        };
        if !query.is_multiple_of(heads.kv)
            || !heads.size.is_multiple_of(2)
            || !(2..=Heads::MAX_SIZE).contains(&heads.size)
        {
            return refuse(format!("attention with {query} over {} heads of size {}", heads.kv, heads.size));
        }
        if optional_size("rope.dimension_count")?.is_some_and(|rotated| rotated != heads.size) {
            return refuse("a rope over part of each head".into());
        }
        if let Some(scaling) = file.optional(&key("rope.scaling.type"), Gguf::text)?.filter(|kind| *kind != "none") {
            return refuse(format!("{scaling} rope scaling"));
        }
        let is_unused = |name: &str| name.ends_with(".bias") || name.starts_with("rope_") || name.contains("_exps");
        if let Some((name, _)) = file.tensors().into_iter().find(|(name, _)| is_unused(name)) {
            return refuse(format!("a model with the tensor {name}"));
        }
        let base = file.optional(&key("rope.freq_base"), Gguf::float)?.unwrap_or(10_000.0);
        Ok(Self {
            layers: size("block_count")?,
            width,
            hidden: size("feed_forward_length")?,
            heads,
            vocab: file.shape("token_embd.weight")?[0],
            context: size("context_length")?,
            epsilon: file.required(&key("attention.layer_norm_rms_epsilon"), Gguf::float)?,
            rope_frequencies: (0..heads.size / 2)
                .map(|pair| base.powf(-2.0 * pair as f32 / heads.size as f32))
                .collect(),
        })
    }
}
