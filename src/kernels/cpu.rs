//! ruki's own CPU kernels, over plain slices. Products are in `matmul`, attention in `attention`.

use std::mem::MaybeUninit;

use super::isa::{Isa, vectorized};
use super::pool::Pool;

/// Rows that one task normalizes.
const NORM_ROWS: usize = 8;

pub(super) struct CpuKernels {
    pub isa: Isa,
    pub pool: Pool,
}

/// A new vector that is written only once: zeroing first would double the memory traffic.
///
/// # Safety
/// `fill` must write every element.
pub(super) unsafe fn fill_new(len: usize, fill: impl FnOnce(&mut [MaybeUninit<f32>])) -> Vec<f32> {
    let mut values = Vec::with_capacity(len);
    fill(&mut values.spare_capacity_mut()[..len]);
    // SAFETY: the caller's promise.
    unsafe { values.set_len(len) };
    values
}

impl CpuKernels {
    pub fn rms_norm(&self, x: &[f32], weight: &[f32], epsilon: f32) -> Vec<f32> {
        let width = weight.len();
        assert!(x.len().is_multiple_of(width));
        let fill = |out: &mut [MaybeUninit<f32>]| {
            self.pool.for_each_chunk(out, NORM_ROWS * width, |task, out| {
                let rows = x[task * NORM_ROWS * width..].chunks_exact(width);
                vectorized!(self.isa, |_s| for (row, out) in rows.zip(out.chunks_exact_mut(width)) {
                    let scale = rms_scale(row, epsilon);
                    for ((out, value), weight) in out.iter_mut().zip(row).zip(weight) {
                        out.write(value * scale * weight);
                    }
                });
            });
        };
        // SAFETY: `x` is whole rows, and each is written in full.
        unsafe { fill_new(x.len(), fill) }
    }
}

/// What brings the mean square of `values` to one. Independent partial sums let the compiler vectorize it.
#[inline(always)]
pub(super) fn rms_scale(values: &[f32], epsilon: f32) -> f32 {
    let mut sums = [0.0; 32];
    let (chunks, rest) = values.as_chunks::<32>();
    for chunk in chunks {
        for (sum, value) in sums.iter_mut().zip(chunk) {
            *sum += value * value;
        }
    }
    let total = sums.iter().sum::<f32>() + rest.iter().map(|value| value * value).sum::<f32>();
    1.0 / (total / values.len() as f32 + epsilon).sqrt()
}
