//! The coarse operations that a forward pass is made of, over candle's tensors.
//!
//! Each has a body in candle's own operations and one in ruki's CPU kernels; [`Backend`] picks.
//! Activations are `(tokens, width)` in `f32`.

// Kernels index several register arrays with one counter, which iterators would obscure.
#![allow(clippy::needless_range_loop)]

mod activations;
mod ahead;
mod attention;
mod bandwidth;
mod cpu;
mod delta;
mod device;
mod ggml;
mod halves;
mod isa;
mod matmul;
mod matrix;
mod ops;
mod packed;
mod pages;
mod pool;
mod positions;
mod scalar;
mod simd;
mod tensor_cache;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use delta::{DeltaShape, DeltaState, DeltaWeights, UNSETTLED_TOKENS};
pub use device::{Device, Gpu};
pub use isa::Cpu;
pub use matrix::{PackedMatrix, PackedShape};
pub use ops::{Backend, KvStore, Linear};
pub use packed::LAYOUT_VERSION;
pub use pool::Pool;
pub use positions::{Pairing, Positions, Sight};

/// The attention heads of a layer. A row of a QKV tensor holds the queries, the keys and the values.
#[derive(Clone, Copy, Debug)]
pub struct Heads {
    pub query: usize,
    pub kv: usize,
    pub size: usize,
}

impl Heads {
    pub const MAX_SIZE: usize = 256;

    fn qkv_width(&self) -> usize {
        (self.query + 2 * self.kv) * self.size
    }
}

/// RMS norms over each head of the queries and of the keys, before they are rotated.
pub struct HeadNorms {
    query: Vec<f32>,
    key: Vec<f32>,
    epsilon: f32,
    /// The two weights on the device, once candle's operations have needed them.
    tensors: std::sync::OnceLock<[candle_core::Tensor; 2]>,
}

impl HeadNorms {
    pub fn new(query: Vec<f32>, key: Vec<f32>, epsilon: f32) -> Self {
        Self { query, key, epsilon, tensors: Default::default() }
    }
}

/// One layer's attention in one pass.
#[derive(Clone, Copy)]
pub struct Attending<'a> {
    pub heads: Heads,
    /// The layer's place in the cache.
    pub slot: usize,
    pub positions: &'a Positions,
    pub norms: Option<&'a HeadNorms>,
}

/// What a feed-forward block applies to its gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Silu,
    /// With the tanh approximation.
    Gelu,
}
