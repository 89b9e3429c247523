//! The KV cache and attention in candle's own operations. A GPU runs these, and the CPU kernels
//! are tested against them.

use std::sync::{Arc, OnceLock};

use candle_core::{DType, Device, Result, Tensor};
use half::f16;

use super::{Attending, HeadNorms, Heads, Pairing, Positions};

/// A layer's room grows by doubling, from so many tokens.
const FIRST_CAPACITY: usize = 64;
/// Added to the score of a hidden key. It is finite, since Metal's fast arithmetic assumes that.
const HIDDEN: f64 = -1e30;

/// For each layer its keys and its values, each `(kv heads, capacity, head size)` in half precision.
/// They are written in place. A clone shares a layer until it writes to it.
#[derive(Clone)]
pub struct TensorCache {
    heads: Heads,
    device: Device,
    layers: Vec<Option<Arc<[Tensor; 2]>>>,
}

/// What all layers of a pass need on the device. The first to ask makes it.
#[derive(Default)]
pub(super) struct PassTensors {
    rotations: OnceLock<[Tensor; 2]>,
    mask: OnceLock<Tensor>,
}

fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}

impl TensorCache {
    pub(super) fn new(heads: Heads, layers: usize, device: &Device) -> Self {
        Self { heads, device: device.clone(), layers: vec![None; layers] }
    }

    fn layer(&self, slot: usize) -> Result<&[Tensor; 2]> {
        self.layers[slot].as_deref().ok_or_else(|| candle_core::Error::msg("a layer of the cache is empty"))
    }

    /// Makes a layer this cache's own, with room for `end` tokens, of which it keeps the first `kept`.
    fn reserve(&mut self, slot: usize, kept: usize, end: usize) -> Result<&[Tensor; 2]> {
        let is_ready = |layer: &Arc<[Tensor; 2]>| Arc::strong_count(layer) == 1 && layer[0].dims()[1] >= end;
        if !self.layers[slot].as_ref().is_some_and(is_ready) {
            let shape = (self.heads.kv, end.next_power_of_two().max(FIRST_CAPACITY), self.heads.size);
            let grown = |part: usize| -> Result<_> {
                let new = Tensor::zeros(shape, DType::F16, &self.device)?;
                if kept > 0 {
                    new.slice_set(&self.layer(slot)?[part].narrow(1, 0, kept)?.contiguous()?, 1, 0)?;
                }
                Ok(new)
            };
            self.layers[slot] = Some(Arc::new([grown(0)?, grown(1)?]));
        }
        self.layer(slot)
    }

    pub(super) fn store(&mut self, qkv: &Tensor, Attending { heads, slot, positions, norms }: Attending) -> Result<()> {
        let keys = rotate(&normalize(select_heads(qkv, heads, heads.query, heads.kv)?, norms, 1)?, positions)?;
        let (values, range) = (select_heads(qkv, heads, heads.query + heads.kv, heads.kv)?, positions.range());
        let mut parts = self.reserve(slot, range.start, range.end)?.iter().zip([keys, values]);
        parts.try_for_each(|(cache, new)| cache.slice_set(&new.to_dtype(DType::F16)?, 1, range.start))
    }

    pub(super) fn attend(&self, qkv: &Tensor, attending: Attending, wanted: usize) -> Result<Tensor> {
        let Attending { heads, slot, positions, norms } = attending;
        let (tokens, group) = (positions.range().len(), heads.query / heads.kv);
        let seen = positions.visible(0).start..positions.range().end;
        // In half precision, the scores of some Qwen layers overflow.
        let part = |part: usize| self.layer(slot)?[part].narrow(1, seen.start, seen.len())?.to_dtype(DType::F32);
        let queries = rotate(&normalize(select_heads(qkv, heads, 0, heads.query)?, norms, 0)?, positions)?;
        let queries = (queries.narrow(1, tokens - wanted, wanted)? / (heads.size as f64).sqrt())?;
        let mut scores = queries.reshape((heads.kv, group * wanted, heads.size))?.matmul(&part(0)?.t()?)?;
        if tokens > 1 {
            let mask = once(&positions.tensors.mask, || mask(positions, &self.device))?;
            let by_head = scores.reshape((heads.query, wanted, seen.len()))?;
            scores = by_head.broadcast_add(&mask.narrow(0, tokens - wanted, wanted)?)?.reshape(scores.shape())?;
        }
        let output = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&part(1)?)?;
        output.reshape((heads.query, wanted, heads.size))?.transpose(0, 1)?.flatten_from(1)
    }

    /// The first `tokens` tokens, copied to the host.
    pub(super) fn saved(&self, tokens: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for slot in 0..self.layers.len() {
            for part in self.layer(slot)? {
                let values: Vec<f16> = part.narrow(1, 0, tokens)?.flatten_all()?.to_vec1()?;
                bytes.extend_from_slice(bytemuck::cast_slice(&values));
            }
        }
        Ok(bytes)
    }

    /// Takes what [`Self::saved`] gave from the start of `bytes`, and returns how long that was.
    pub(super) fn restore(&mut self, tokens: usize, bytes: &[u8]) -> Result<usize> {
        let (shape, device) = ([self.heads.kv, tokens, self.heads.size], self.device.clone());
        let mut rest = bytes;
        for slot in 0..self.layers.len() {
            for part in self.reserve(slot, 0, tokens)? {
                let saved = rest.split_off(..shape.iter().product::<usize>() * size_of::<f16>());
                let saved = saved.ok_or_else(|| candle_core::Error::msg("a saved cache is cut short"))?;
                part.slice_set(&Tensor::from_raw_buffer(saved, DType::F16, &shape, &device)?, 1, 0)?;
            }
        }
        Ok(bytes.len() - rest.len())
    }
}

/// For each token of the pass, and each key that any of them sees, what to add to the score.
fn mask(positions: &Positions, device: &Device) -> Result<Tensor> {
    let (range, first_key) = (positions.range(), positions.visible(0).start);
    let counted = |from: usize| Tensor::arange(from as f32, range.end as f32, device);
    let distances = counted(range.start)?.unsqueeze(1)?.broadcast_sub(&counted(first_key)?.unsqueeze(0)?)?;
    let [ahead, behind] = [distances.lt(0f32)?, distances.ge(positions.window as f32)?];
    (ahead.to_dtype(DType::F32)? + behind.to_dtype(DType::F32)?)? * HIDDEN
}

/// `count` heads from head `first` on, as `(heads, tokens, head size)`.
fn select_heads(qkv: &Tensor, heads: Heads, first: usize, count: usize) -> Result<Tensor> {
    qkv.reshape((qkv.dim(0)?, (), heads.size))?.narrow(1, first, count)?.transpose(0, 1)?.contiguous()
}

/// With the norm of the queries, which is the first, or that of the keys.
fn normalize(heads: Tensor, norms: Option<&HeadNorms>, which: usize) -> Result<Tensor> {
    let Some(HeadNorms { query, key, epsilon, tensors }) = norms else { return Ok(heads) };
    let upload = |weight: &[f32]| Tensor::new(weight, heads.device());
    candle_nn::ops::rms_norm(&heads, &once(tensors, || Ok([upload(query)?, upload(key)?]))?[which], *epsilon)
}

fn rotate(heads: &Tensor, positions: &Positions) -> Result<Tensor> {
    let (pairs, size) = (positions.pairs, heads.dim(2)?);
    if pairs == 0 {
        return Ok(heads.clone());
    }
    let [cosines, sines] = once(&positions.tensors.rotations, || {
        let table = Tensor::from_slice(&positions.rotations, ((), 2 * pairs), heads.device())?;
        Ok([table.narrow(1, 0, pairs)?.contiguous()?, table.narrow(1, pairs, pairs)?.contiguous()?])
    })?;
    let rope = match positions.pairing {
        Pairing::Neighbours => candle_nn::rotary_emb::rope_i,
        Pairing::Halves => candle_nn::rotary_emb::rope,
    };
    let turned = rope(&heads.narrow(2, 0, 2 * pairs)?.contiguous()?.unsqueeze(0)?, cosines, sines)?.squeeze(0)?;
    if 2 * pairs == size {
        return Ok(turned);
    }
    Tensor::cat(&[turned, heads.narrow(2, 2 * pairs, size - 2 * pairs)?], 2)?.contiguous()
}
