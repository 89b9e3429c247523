//! Attention in candle's own operations: the measure of the CPU kernel, and the way to any device
//! that has no kernel of ours.

use candle_core::{DType, Device, Result, Tensor};

use super::{Attending, Heads, Pairing, Positions};

/// One layer's keys and values, each `(kv heads, tokens, head size)`.
#[derive(Clone)]
pub struct LayerTensors {
    keys: Tensor,
    values: Tensor,
}

impl LayerTensors {
    pub(super) fn new(heads: Heads, device: &Device) -> Result<Self> {
        let empty = Tensor::zeros((heads.kv, 0, heads.size), DType::F16, device)?;
        Ok(Self { keys: empty.clone(), values: empty })
    }

    pub(super) fn store(&mut self, qkv: &Tensor, Attending { heads, positions, norms, .. }: Attending) -> Result<()> {
        let keys = select_heads(qkv, heads, heads.query, heads.kv)?;
        let keys = rotate(&normalize(keys, norms.map(|norms| (&norms.key[..], norms.epsilon)))?, positions)?;
        let values = select_heads(qkv, heads, heads.query + heads.kv, heads.kv)?;
        let kept = positions.range().start;
        for (cache, new) in [(&mut self.keys, keys), (&mut self.values, values)] {
            let new = new.to_dtype(DType::F16)?;
            *cache = if kept == 0 { new } else { Tensor::cat(&[&cache.narrow(1, 0, kept)?, &new], 1)? };
        }
        Ok(())
    }

    pub(super) fn attend(&self, qkv: &Tensor, attending: Attending, wanted: usize) -> Result<Tensor> {
        let Attending { heads, positions, norms, .. } = attending;
        let (range, group) = (positions.range(), heads.query / heads.kv);
        let queries = select_heads(qkv, heads, 0, heads.query)?;
        let queries = rotate(&normalize(queries, norms.map(|norms| (&norms.query[..], norms.epsilon)))?, positions)?;
        let queries =
            queries.narrow(1, range.len() - wanted, wanted)?.reshape((heads.kv, group * wanted, heads.size))?;
        let scores = (queries.matmul(&self.keys.to_dtype(DType::F32)?.t()?)? / (heads.size as f64).sqrt())?;
        let mask = (range.len() - wanted..range.len()).flat_map(|query| {
            (0..range.end).map(move |key| if positions.visible(query).contains(&key) { 0.0 } else { f32::NEG_INFINITY })
        });
        let mask = Tensor::from_iter(mask, qkv.device())?.reshape((wanted, range.end))?.repeat((group, 1))?;
        let weights = candle_nn::ops::softmax_last_dim(&scores.broadcast_add(&mask)?)?;
        let output = weights.matmul(&self.values.to_dtype(DType::F32)?)?;
        output.reshape((heads.query, wanted, heads.size))?.transpose(0, 1)?.flatten_from(1)
    }
}

/// `count` heads from head `first` on, as `(heads, tokens, head size)`.
fn select_heads(qkv: &Tensor, heads: Heads, first: usize, count: usize) -> Result<Tensor> {
    qkv.reshape((qkv.dim(0)?, (), heads.size))?.narrow(1, first, count)?.transpose(0, 1)?.contiguous()
}

fn normalize(heads: Tensor, norm: Option<(&[f32], f32)>) -> Result<Tensor> {
    let Some((weight, epsilon)) = norm else { return Ok(heads) };
    candle_nn::ops::rms_norm(&heads, &Tensor::new(weight, heads.device())?, epsilon)
}

fn rotate(heads: &Tensor, positions: &Positions) -> Result<Tensor> {
    let (pairs, size) = (positions.pairs, heads.dim(2)?);
    if pairs == 0 {
        return Ok(heads.clone());
    }
    let table = Tensor::from_slice(&positions.rotations, ((), 2 * pairs), heads.device())?;
    let (cosines, sines) = (table.narrow(1, 0, pairs)?.contiguous()?, table.narrow(1, pairs, pairs)?.contiguous()?);
    let rope = match positions.pairing {
        Pairing::Neighbours => candle_nn::rotary_emb::rope_i,
        Pairing::Halves => candle_nn::rotary_emb::rope,
    };
    let turned = rope(&heads.narrow(2, 0, 2 * pairs)?.contiguous()?.unsqueeze(0)?, &cosines, &sines)?.squeeze(0)?;
    if 2 * pairs == size {
        return Ok(turned);
    }
    Tensor::cat(&[turned, heads.narrow(2, 2 * pairs, size - 2 * pairs)?], 2)?.contiguous()
}
