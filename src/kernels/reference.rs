//! Attention in candle's own operations: the measure of the CPU kernel, and the way to any device
//! that has no kernel of ours.

use candle_core::{DType, Device, Result, Tensor};

use super::{Heads, Positions};

/// One layer's keys and values, each `(kv heads, tokens, head size)`.
pub struct LayerTensors {
    keys: Tensor,
    values: Tensor,
}

impl LayerTensors {
    pub(super) fn new(heads: Heads, device: &Device) -> Result<Self> {
        let empty = Tensor::zeros((heads.kv, 0, heads.size), DType::F16, device)?;
        Ok(Self { keys: empty.clone(), values: empty })
    }

    pub(super) fn store(&mut self, qkv: &Tensor, heads: Heads, positions: &Positions) -> Result<()> {
        let keys = rotate(&select_heads(qkv, heads, heads.query, heads.kv)?, positions)?;
        let values = select_heads(qkv, heads, heads.query + heads.kv, heads.kv)?;
        let kept = positions.range().start;
        for (cache, new) in [(&mut self.keys, keys), (&mut self.values, values)] {
            let new = new.to_dtype(DType::F16)?;
            *cache = if kept == 0 { new } else { Tensor::cat(&[&cache.narrow(1, 0, kept)?, &new], 1)? };
        }
        Ok(())
    }

    pub(super) fn attend(&self, qkv: &Tensor, heads: Heads, positions: &Positions, wanted: usize) -> Result<Tensor> {
        let (range, group) = (positions.range(), heads.query / heads.kv);
        let queries = rotate(&select_heads(qkv, heads, 0, heads.query)?, positions)?;
        let queries =
            queries.narrow(1, range.len() - wanted, wanted)?.reshape((heads.kv, group * wanted, heads.size))?;
        let scores = (queries.matmul(&self.keys.to_dtype(DType::F32)?.t()?)? / (heads.size as f64).sqrt())?;
        let mask = (range.end - wanted..range.end)
            .flat_map(|query| (0..range.end).map(move |key| if key > query { f32::NEG_INFINITY } else { 0.0 }));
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

fn rotate(heads: &Tensor, positions: &Positions) -> Result<Tensor> {
    let table = |part: usize| {
        let values = positions.rotations.iter().map(|pair| pair[part]);
        Tensor::from_iter(values, heads.device())?.reshape((positions.range().len(), ()))
    };
    candle_nn::rotary_emb::rope_i(&heads.unsqueeze(0)?, &table(0)?, &table(1)?)?.squeeze(0)
}
