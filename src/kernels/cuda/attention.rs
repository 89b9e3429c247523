//! Launches `attention.cu`.

use candle_core::cuda::cudarc::driver::{CudaFunction, DeviceRepr};
use candle_core::{Result, Tensor};
use half::f16;

use super::{Address, Card, LANES};
use crate::kernels::tensor_cache::{TensorCache, rotations};
use crate::kernels::{Attending, Heads, Pairing};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/attention.ptx"));
const HEAD_SIZES: [usize; 3] = [64, 128, 256];
const WARPS: usize = 4;
const TILE: usize = 16;
/// Where queries are too few to fill the card, blocks share the keys, down to so many each.
const LEAST_SHARE: usize = 256;
const BLOCKS_A_PROCESSOR: usize = 4;

#[repr(C)]
struct Attention {
    qkv: Address,
    cosines: Address,
    sines: Address,
    norm: Address,
    keys: Address,
    values: Address,
    out: Address,
    log_sums: Address,
    query_heads: i32,
    kv_heads: i32,
    size: i32,
    capacity: i32,
    start: i32,
    tokens: i32,
    wanted: i32,
    window: i32,
    pairs: i32,
    is_halves: i32,
    epsilon: f32,
}

#[repr(C)]
struct Shares {
    out: Address,
    log_sums: Address,
    count: u64,
}

// SAFETY: plain numbers, laid out as its twin in `attention.cu`.
unsafe impl DeviceRepr for Attention {}
// SAFETY: likewise.
unsafe impl DeviceRepr for Shares {}

pub struct AttentionKernels {
    card: Card,
    store: CudaFunction,
    /// One for each of [`HEAD_SIZES`].
    attend: Vec<CudaFunction>,
    merge: CudaFunction,
}

impl AttentionKernels {
    pub(super) fn load(card: Card) -> Result<Self> {
        let function = |name: &str| card.function(name, "attention", PTX);
        let attend = HEAD_SIZES.iter().map(|size| function(&format!("attend_{size}"))).collect::<Result<_>>()?;
        Ok(Self { store: function("store")?, attend, merge: function("merge")?, card })
    }

    pub fn store(&self, qkv: &Tensor, attending: Attending, cache: &mut TensorCache) -> Result<()> {
        let (qkv, range) = (qkv.contiguous()?, attending.positions.range());
        let attention = self.describe(&qkv, attending, cache.reserve(attending.slot, range.start, range.end)?, 1)?;
        // SAFETY: `describe` checked the shapes, and `reserve` made the layer this cache's alone.
        unsafe { self.card.launch(&self.store, &attention, [range.len(), attending.heads.kv, 1], 2 * LANES, 0) }
    }

    /// As `Backend::attend`. `None` for heads of a size that has no kernel.
    pub fn attend(
        &self,
        qkv: &Tensor,
        attending: Attending,
        cache: &TensorCache,
        wanted: usize,
    ) -> Result<Option<Tensor>> {
        let (card, Attending { heads, slot, positions, .. }) = (&self.card, attending);
        let Some(kind) = HEAD_SIZES.iter().position(|size| *size == heads.size) else { return Ok(None) };
        let (qkv, tokens) = (qkv.contiguous()?, positions.range().len());
        assert!(wanted <= tokens, "only a pass's own tokens attend");
        let tiles = (wanted * heads.query / heads.kv).div_ceil(TILE);
        let room = (BLOCKS_A_PROCESSOR * card.processors / (tiles * heads.kv)).max(1);
        let shares = positions.visible(tokens - 1).len().div_ceil(LEAST_SHARE).min(room);
        let out = card.output(shares * wanted, heads.query * heads.size)?;
        let log_sums = (shares > 1).then(|| card.output(shares * wanted, heads.query)).transpose()?;
        let attention = Attention {
            out: card.address::<f32>(&out)?,
            log_sums: log_sums.as_ref().map_or(Ok(0), |sums| card.address::<f32>(sums))?,
            wanted: wanted as i32,
            ..self.describe(&qkv, attending, cache.layer(slot)?, 0)?
        };
        // SAFETY: `describe` checked the inputs' shapes, and the outputs have a row for each share and token.
        unsafe { card.launch(&self.attend[kind], &attention, [tiles, heads.kv, shares], WARPS * LANES, 0)? };
        if shares > 1 {
            let shares = Shares { out: attention.out, log_sums: attention.log_sums, count: shares as u64 };
            // SAFETY: the same outputs, a block for each of their heads.
            unsafe { card.launch(&self.merge, &shares, [wanted * heads.query, 1, 1], heads.size, 0)? };
        }
        out.narrow(0, 0, wanted).map(Some)
    }

    /// All but the outputs, with the norm of the queries, which is the first, or that of the keys.
    fn describe(&self, qkv: &Tensor, attending: Attending, layer: &[Tensor; 2], norm: usize) -> Result<Attention> {
        let (card, Attending { heads, positions, norms, .. }) = (&self.card, attending);
        let (Heads { query, kv, size }, range, capacity) = (heads, positions.range(), layer[0].dim(1)?);
        let weight = norms.map(|norms| norms.on_device(qkv.device())).transpose()?.map(|weights| &weights[norm]);
        let is_sound = qkv.dims() == [range.len(), heads.qkv_width()]
            && layer[0].dims() == [kv, capacity, size]
            && weight.is_none_or(|weight| weight.dims() == [size])
            && range.end <= capacity
            && 2 * positions.pairs <= size;
        assert!(is_sound, "the heads, the positions and the cache disagree");
        let rotation = |which: usize| match positions.pairs {
            0 => Ok(0),
            _ => card.address::<f32>(&rotations(positions, qkv.device())?[which]),
        };
        Ok(Attention {
            qkv: card.address::<f32>(qkv)?,
            cosines: rotation(0)?,
            sines: rotation(1)?,
            norm: weight.map_or(Ok(0), |weight| card.address::<f32>(weight))?,
            keys: card.address::<f16>(&layer[0])?,
            values: card.address::<f16>(&layer[1])?,
            out: 0,
            log_sums: 0,
            query_heads: query as i32,
            kv_heads: kv as i32,
            size: size as i32,
            capacity: capacity as i32,
            start: range.start as i32,
            tokens: range.len() as i32,
            wanted: 0,
            window: positions.window.min(range.end) as i32,
            pairs: positions.pairs as i32,
            is_halves: i32::from(positions.pairing == Pairing::Halves),
            epsilon: norms.map_or(0.0, |norms| norms.epsilon),
        })
    }
}
