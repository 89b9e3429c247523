//! The coarse operations that a forward pass is made of, over candle's tensors.
//!
//! Each has a body in candle's own operations and one in ruki's CPU kernels; [`Backend`] picks.
//! Activations are `(tokens, width)` in `f32`.

// Kernels index several register arrays with one counter, which iterators would obscure.
#![allow(clippy::needless_range_loop)]

mod activations;
mod attention;
mod cpu;
mod ggml;
mod isa;
mod matmul;
mod ops;
mod packed;
mod pages;
mod pool;
mod reference;
mod scalar;
mod simd;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

pub use isa::Cpu;
pub use ops::{Backend, KvStore, Linear};
pub use packed::{LAYOUT_VERSION, PackedMatrix, PackedShape};
pub use pool::Pool;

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

/// Where the tokens of a pass stand in their sequence, with their rotary angles as data.
pub struct Positions {
    range: Range<usize>,
    pairs: usize,
    /// The cosine and sine for each token and each pair of dimensions.
    rotations: Vec<[f32; 2]>,
}

impl Positions {
    pub fn new(range: Range<usize>, frequencies: &[f32]) -> Self {
        let angles = range.clone().flat_map(|position| frequencies.iter().map(move |f| position as f32 * f));
        Self { range, pairs: frequencies.len(), rotations: angles.map(|angle| [angle.cos(), angle.sin()]).collect() }
    }

    fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    #[inline(always)]
    fn rotation(&self, token: usize) -> &[[f32; 2]] {
        &self.rotations[token * self.pairs..][..self.pairs]
    }
}
