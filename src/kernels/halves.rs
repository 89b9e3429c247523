//! Products with half-precision floats: the KV cache, and weights that are not quantized.
//!
//! A panel of such weights is stored by column and then row, so that a vector spans rows.

use candle_core::quantized::GgmlDType;
use half::{bf16, f16};

use super::activations::Inputs;
use super::matmul::PanelSums;
use super::packed::PANEL_ROWS;
use super::simd::Floats;

/// The most rows that [`add_product`] takes at once.
pub(super) const MAX_ROWS: usize = 6;
const MAX_VECTORS: usize = 4;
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
    for (floats, out) in inputs.floats.chunks(MAX_ROWS * panel.len()).zip(out.chunks_mut(MAX_ROWS)) {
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
        3 => add_product_of::<S, 3>(s, a, b, out, upcoming),
        4 => add_product_of::<S, 4>(s, a, b, out, upcoming),
        5 => add_product_of::<S, 5>(s, a, b, out, upcoming),
        _ => add_product_of::<S, MAX_ROWS>(s, a, b, out, upcoming),
    }
}

#[inline(always)]
fn add_product_of<S: Floats, const ROWS: usize>(s: S, a: &[f32], b: &[f16], out: &mut [f32], upcoming: *const f16) {
    // Narrow vectors come with half the registers, and one sum that spills halves the speed.
    let vectors = if S::LANES < 16 && ROWS > 2 { MAX_VECTORS / 2 } else { MAX_VECTORS };
    let (width, tile) = (out.len() / ROWS, vectors * S::LANES);
    let depth = b.len() / width;
    let mut factors = [a; ROWS];
    for row in 0..ROWS {
        factors[row] = &a[row * (a.len() / ROWS)..][..depth];
    }
    for column in (0..width).step_by(tile) {
        let mut sums = [[s.splat(0.0); MAX_VECTORS]; ROWS];
        for row in 0..ROWS {
            for vector in 0..vectors {
                sums[row][vector] = s.load(&out[row * width + column + vector * S::LANES..]);
            }
        }
        for (step, halves) in (0..depth).zip(b.chunks_exact(width)) {
            for line in (0..tile).step_by(32) {
                s.prefetch(upcoming.wrapping_add(step * width + column + line));
            }
            let (halves, mut values) = (&halves[column..][..tile], [s.splat(0.0); MAX_VECTORS]);
            for vector in 0..vectors {
                values[vector] = s.load_f16(&halves[vector * S::LANES..]);
            }
            for row in 0..ROWS {
                let factor = s.splat(factors[row][step]);
                for vector in 0..vectors {
                    sums[row][vector] = s.mul_add(factor, values[vector], sums[row][vector]);
                }
            }
        }
        for row in 0..ROWS {
            for vector in 0..vectors {
                s.store(sums[row][vector], &mut out[row * width + column + vector * S::LANES..]);
            }
        }
    }
}
