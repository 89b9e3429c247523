//! Products with half-precision floats: the KV cache, and weights that are not quantized.
//!
//! A panel of such weights is stored by column and then row, so that a vector spans rows.

use candle_core::quantized::GgmlDType;
use half::{bf16, f16};

use super::activations::Inputs;
use super::matmul::PanelSums;
use super::packed::PANEL_ROWS;
use super::simd::Floats;

/// Vectors of columns in a tile of [`add_product`].
const VECTORS: usize = 4;
const PREFETCH_COLUMNS: usize = 48;

pub(super) type Column = [f16; PANEL_ROWS];

/// Fills `panel` from its rows as a GGUF file holds them. Brain floats of a weight's size fit exactly.
pub(super) fn pack<'a>(dtype: GgmlDType, rows: impl Iterator<Item = &'a [u8]>, panel: &mut [Column]) {
    for (row, data) in rows.enumerate() {
        for (column, &bytes) in panel.iter_mut().zip(data.as_chunks().0) {
            column[row] = match dtype {
                GgmlDType::BF16 => f16::from_f32(bf16::from_le_bytes(bytes).to_f32()).clamp(f16::MIN, f16::MAX),
                _ => f16::from_le_bytes(bytes),
            };
        }
    }
}

/// Adds one panel's product with the inputs to `out`.
#[inline(always)]
pub(super) fn multiply<S: Floats>(s: S, panel: &[Column], inputs: Inputs, out: &mut [PanelSums]) {
    let upcoming = panel.as_ptr().wrapping_add(PREFETCH_COLUMNS).cast();
    for (floats, out) in inputs.floats.chunks(S::ROWS * panel.len()).zip(out.chunks_mut(S::ROWS)) {
        add_product(s, out.len(), floats, panel.as_flattened(), bytemuck::cast_slice_mut(out), upcoming);
    }
}

/// `out += a b`, where `a` and `out` have `rows` rows and `b` may have fewer rows than `a` has
/// columns. Meanwhile as much memory as `b` takes is fetched from `upcoming`.
#[inline(always)]
pub(super) fn add_product<S: Floats>(s: S, rows: usize, a: &[f32], b: &[f16], out: &mut [f32], upcoming: *const f16) {
    match rows {
        1 => add_product_of::<S, 1>(s, a, b, out, upcoming),
        2 => add_product_of::<S, 2>(s, a, b, out, upcoming),
        4 if S::ROWS > 3 => add_product_of::<S, 4>(s, a, b, out, upcoming),
        5 if S::ROWS > 3 => add_product_of::<S, 5>(s, a, b, out, upcoming),
        6 if S::ROWS > 3 => add_product_of::<S, 6>(s, a, b, out, upcoming),
        _ => add_product_of::<S, 3>(s, a, b, out, upcoming),
    }
}

#[inline(always)]
fn add_product_of<S: Floats, const ROWS: usize>(s: S, a: &[f32], b: &[f16], out: &mut [f32], upcoming: *const f16) {
    let (width, tile) = (out.len() / ROWS, VECTORS * S::LANES);
    let depth = b.len() / width;
    let mut factors = [a; ROWS];
    for row in 0..ROWS {
        factors[row] = &a[row * (a.len() / ROWS)..][..depth];
    }
    for column in (0..width).step_by(tile) {
        let mut sums = [[s.splat(0.0); VECTORS]; ROWS];
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                sums[row][vector] = s.load(&out[row * width + column + vector * S::LANES..]);
            }
        }
        for (step, halves) in (0..depth).zip(b.chunks_exact(width)) {
            for line in (0..tile).step_by(32) {
                s.prefetch(upcoming.wrapping_add(step * width + column + line));
            }
            let halves = &halves[column..][..tile];
            for vector in 0..VECTORS {
                let value = s.load_f16(&halves[vector * S::LANES..]);
                for row in 0..ROWS {
                    sums[row][vector] = s.mul_add(s.splat(factors[row][step]), value, sums[row][vector]);
                }
            }
        }
        for row in 0..ROWS {
            for vector in 0..VECTORS {
                s.store(sums[row][vector], &mut out[row * width + column + vector * S::LANES..]);
            }
        }
    }
}
