//! A model's sizes and the kind of each layer, read from GGUF metadata.

use candle_core::quantized::gguf_file::Value;

use super::architecture::{ARCHITECTURES, Architecture, Variation};
use crate::Result;
use crate::kernels::{DeltaShape, Heads, Sight};
use crate::weights::Gguf;

/// No file says so, but the Gemma 3 with this many layers scales its scores by `width / heads`.
const GEMMA_27B_LAYERS: usize = 62;
/// Far above any real model, and low enough that no product of sizes overflows.
const MAX_SIZE: usize = 1 << 24;
const MAX_LAYERS: usize = 1024;

/// How a layer looks at earlier tokens.
#[derive(Clone, Copy, Debug)]
pub(super) enum Mixing {
    /// With this one of [`Config::sights`].
    Attention(usize),
    Recurrent(DeltaShape),
}

#[derive(Clone, Debug)]
pub struct Config {
    pub width: usize,
    /// The width of the feed-forward block.
    pub hidden: usize,
    pub heads: Heads,
    pub vocab: usize,
    /// The longest sequence that the model was trained on.
    pub context: usize,
    pub(super) architecture: Architecture,
    pub(super) layers: Vec<Mixing>,
    pub(super) sights: Vec<Sight>,
    pub(super) epsilon: f32,
    /// On top of the usual one over the square root of the head's size.
    pub(super) query_scale: f32,
}

/// The metadata under an architecture's name.
struct Keys<'a> {
    file: &'a Gguf,
    prefix: &'a str,
}

impl<'a> Keys<'a> {
    fn get<T>(&self, name: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>> {
        self.file.optional(&format!("{}.{name}", self.prefix), read)
    }

    fn optional_size(&self, name: &str) -> Result<Option<usize>> {
        self.get(name, |value| Gguf::count(value).filter(|count| (1..=MAX_SIZE).contains(count)))
    }

    fn size(&self, name: &str) -> Result<usize> {
        self.optional_size(name)?.ok_or_else(|| self.file.error(format!("{}.{name} is missing", self.prefix)))
    }

    /// Which layers are unlike the plain ones: as listed under `list`, or all but each `period`th.
    fn most(&self, list: &str, period: usize, layers: usize) -> Result<Vec<bool>> {
        let flag = |flag: &Value| Gguf::flag(flag).or_else(|| Some(Gguf::count(flag)? > 0));
        let read = |value: Option<&Value>| match value {
            Some(Value::Array(flags)) => flags.get(..layers)?.iter().map(flag).collect(),
            _ => {
                let period = value.map_or(Some(period), Gguf::count)?;
                Some(Vec::from_iter((1..=layers).map(|number| !number.is_multiple_of(period))))
            }
        };
        Ok(self.get(list, |value| read(Some(value)))?.or_else(|| read(None)).unwrap_or_default())
    }
}

impl Config {
    /// Refuses whatever the forward pass would not compute as the file means it.
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        let (this, blocks) = Self::from_metadata(file)?;
        super::layer::check_tensors(file, &this, blocks).map(|()| this)
    }

    /// With the number of blocks in the file, of which the last may only serve to predict further tokens.
    pub(super) fn from_metadata(file: &Gguf) -> Result<(Self, usize)> {
        let name = file.required("general.architecture", Gguf::text)?;
        let architecture = ARCHITECTURES.into_iter().find(|known| known.name == name);
        let architecture = architecture.ok_or_else(|| file.unsupported(format!("the architecture {name}")))?;
        let keys = Keys { file, prefix: name };
        let (width, query) = (keys.size("embedding_length")?, keys.size("attention.head_count")?);
        let kv = keys.optional_size("attention.head_count_kv")?.unwrap_or(query);
        let size = keys.optional_size("attention.key_length")?.unwrap_or(width / query);
        if !query.is_multiple_of(kv) || !size.is_multiple_of(2) || !(2..=Heads::MAX_SIZE).contains(&size) {
            return Err(file.unsupported(format!("attention with {query} over {kv} heads of size {size}")));
        }
        if keys.get("final_logit_softcapping", Gguf::float)?.is_some_and(|cap| cap != 0.0) {
            return Err(file.unsupported("a cap on the logits"));
        }
        let blocks = keys.size("block_count")?;
        if blocks > MAX_LAYERS {
            return Err(file.unsupported(format!("a model of {blocks} layers")));
        }
        let count = blocks.saturating_sub(keys.get("nextn_predict_layers", Gguf::count)?.unwrap_or(0)).max(1);
        let (layers, sights) = layers(&keys, architecture, count, size)?;
        let is_27b = name == "gemma3" && count == GEMMA_27B_LAYERS;
        let this = Self {
            width,
            hidden: keys.size("feed_forward_length")?,
            heads: Heads { query, kv, size },
            vocab: file.shape("token_embd.weight")?[0],
            context: keys.size("context_length")?,
            architecture,
            layers,
            sights,
            epsilon: file.required(&format!("{name}.attention.layer_norm_rms_epsilon"), Gguf::float)?,
            query_scale: if is_27b { ((size * query) as f32 / width as f32).sqrt() } else { 1.0 },
        };
        Ok((this, blocks))
    }

    /// The most memory that the cache of one sequence of `tokens` takes.
    pub fn cache_bytes(&self, tokens: usize) -> usize {
        let of_layer = |mixing: &Mixing| match mixing {
            Mixing::Attention(_) => self.heads.cache_bytes(tokens),
            Mixing::Recurrent(shape) => shape.state_bytes() * (1 + super::cache::MAX_CHECKPOINTS),
        };
        self.layers.iter().map(of_layer).sum()
    }

    /// What the pass of one token reads of a cache of `tokens`.
    pub(super) fn cache_bytes_read(&self, tokens: usize) -> usize {
        let of_layer = |mixing: &Mixing| match mixing {
            Mixing::Attention(sight) => {
                self.heads.cache_bytes(tokens.min(self.sights[*sight].window.unwrap_or(tokens)))
            }
            Mixing::Recurrent(shape) => shape.state_bytes(),
        };
        self.layers.iter().map(of_layer).sum()
    }
}

fn frequencies(base: f32, pairs: usize) -> Vec<f32> {
    (0..pairs).map(|pair| base.powf(-(pair as f32) / pairs as f32)).collect()
}

/// The rope of the layers that see the whole past.
fn scaled_frequencies(keys: &Keys, head_size: usize) -> Result<Vec<f32>> {
    let (file, rotated) = (keys.file, keys.optional_size("rope.dimension_count")?.unwrap_or(head_size));
    if rotated > head_size || !rotated.is_multiple_of(2) {
        return Err(file.unsupported(format!("a rope over {rotated} of {head_size} dimensions")));
    }
    let factor = keys.get("rope.scaling.factor", Gguf::float)?.or(keys.get("rope.scale_linear", Gguf::float)?);
    let mut divisors = match keys.get("rope.scaling.type", Gguf::text)?.unwrap_or("linear") {
        "none" => vec![1.0; rotated / 2],
        "linear" => vec![factor.filter(|factor| *factor > 0.0).unwrap_or(1.0); rotated / 2],
        other => return Err(file.unsupported(format!("{other} rope scaling"))),
    };
    if file.has_tensor("rope_freqs.weight") {
        let own = file.floats("rope_freqs.weight", &[rotated / 2])?;
        divisors.iter_mut().zip(own).for_each(|(divisor, own)| *divisor *= own);
    }
    let plain = frequencies(keys.get("rope.freq_base", Gguf::float)?.unwrap_or(10_000.0), rotated / 2);
    Ok(plain.into_iter().zip(divisors).map(|(frequency, divisor)| frequency / divisor).collect())
}

fn layers(
    keys: &Keys,
    architecture: Architecture,
    count: usize,
    head_size: usize,
) -> Result<(Vec<Mixing>, Vec<Sight>)> {
    let whole =
        Sight { frequencies: scaled_frequencies(keys, head_size)?, pairing: architecture.pairing, window: None };
    let (mut sights, mut other) = (vec![whole.clone()], Mixing::Attention(1));
    let window = keys.get("attention.sliding_window", Gguf::count)?.filter(|window| *window > 0);
    let differs = match architecture.variation {
        Variation::SomeWithoutRope => {
            sights.push(Sight::default());
            (1..=count).map(|number| number.is_multiple_of(4)).collect()
        }
        Variation::MostInWindows if window.is_some() => {
            let base = keys.get("rope.freq_base_swa", Gguf::float)?.unwrap_or(10_000.0);
            sights.push(Sight { frequencies: frequencies(base, whole.frequencies.len()), window, ..whole });
            keys.most("attention.sliding_window_pattern", 6, count)?
        }
        Variation::MostRecurrent => {
            other = Mixing::Recurrent(delta_shape(keys)?);
            keys.most("attention.recurrent_layers", keys.optional_size("full_attention_interval")?.unwrap_or(4), count)?
        }
        Variation::None | Variation::MostInWindows => vec![false; count],
    };
    Ok((differs.into_iter().map(|differs| if differs { other } else { Mixing::Attention(0) }).collect(), sights))
}

fn delta_shape(keys: &Keys) -> Result<DeltaShape> {
    let shape = DeltaShape {
        key_heads: keys.size("ssm.group_count")?,
        value_heads: keys.size("ssm.time_step_rank")?,
        size: keys.size("ssm.state_size")?,
        taps: keys.size("ssm.conv_kernel")?,
    };
    if !DeltaShape::SIZES.contains(&shape.size) || keys.size("ssm.inner_size")? != shape.output_width() {
        return Err(keys.file.unsupported(format!("a recurrent layer with heads of size {}", shape.size)));
    }
    Ok(shape)
}
