//! Products with half-precision floats: the KV cache, and weights that are not quantized.
//!
//! A panel of such weights is stored by column and then row, so that a vector spans rows.

use candle_core::quantized::GgmlDType;
use half::{bf16, f16};

use super::activations::Inputs;
use super::matmul::PanelSums;
use super::packed::{Line, PANEL_ROWS};
use super::simd::Floats;

/// The most rows that [`add_product`] takes at once.
pub(super) const MAX_ROWS: usize = 6;
const MAX_VECTORS: usize = 4;
/// Many tokens run past so many squares of weights in turn, since short pieces of their inputs are slow to read.
const MAX_SQUARES: usize = 16;
pub(super) const RUN: usize = PANEL_ROWS;

/// A row of any matrix in a product. With one length for all, the inner loop has no strides to keep.
pub(super) type Run<T> = [T; RUN];

/// Fills `panel` from its rows as a GGUF file holds them. Brain floats of a weight's size fit exactly.
pub(super) fn pack<'a>(dtype: GgmlDType, rows: impl Iterator<Item = &'a [u8]>, panel: &mut [Run<f16>]) {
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
pub(super) fn multiply<S: Floats>(s: S, panel: &[Run<f16>], inputs: Inputs, out: &mut [PanelSums]) {
    let (mut factors, stretch) = ([[0.0; RUN]; MAX_ROWS], RUN * out.len().div_ceil(MAX_ROWS).min(MAX_SQUARES));
    for (index, columns) in panel.chunks(stretch).enumerate() {
        let mut upcoming = Upcoming::new(columns.as_ptr_range().end, out.len());
        for (floats, out) in inputs.floats.chunks(MAX_ROWS * panel.len()).zip(out.chunks_mut(MAX_ROWS)) {
            for (square, first) in columns.chunks(RUN).zip((index * stretch..).step_by(RUN)) {
                for (token, factors) in factors[..out.len()].iter_mut().enumerate() {
                    copy_run(&floats[token * panel.len() + first..][..square.len()], factors);
                }
                add_product(s, &factors, square, bytemuck::cast_slice_mut(out), &mut upcoming);
            }
        }
    }
}

#[inline(always)]
fn copy_run(from: &[f32], to: &mut Run<f32>) {
    match from.first_chunk() {
        // A constant length spares a call to `memcpy`.
        Some(whole) => *to = *whole,
        None => to[..from.len()].copy_from_slice(from),
    }
}

/// Memory that is fetched during the products with something of its size. It is asked for in order, whatever
/// the order of the reading, because memory serves every other line at half the speed.
pub(super) struct Upcoming {
    address: *const u8,
    /// So many products read each half, and share the fetching.
    products: usize,
}

impl Upcoming {
    /// For products with `rows` rows in all.
    #[inline(always)]
    pub fn new(start: *const Run<f16>, rows: usize) -> Self {
        Self { address: start.cast(), products: rows.div_ceil(MAX_ROWS) }
    }
}

/// `out += a b`, for as many rows as `out` has, and as many columns of `a` as `b` has rows.
// Inlined into a larger function, its sums lose their registers.
#[inline(never)]
pub(super) fn add_product<S: Floats>(
    s: S,
    a: &[Run<f32>],
    b: &[Run<f16>],
    out: &mut [Run<f32>],
    upcoming: &mut Upcoming,
) {
    macro_rules! by_rows {
        ($($rows:literal)*) => {
            match out.len() {
                $($rows => s.enter(#[inline(always)] || add_product_of::<S, $rows>(s, a, b, out, upcoming)),)*
                _ => unreachable!("at most {MAX_ROWS} rows"),
            }
        };
    }
    by_rows!(1 2 3 4 5 6);
}

#[inline(always)]
fn add_product_of<S: Floats, const ROWS: usize>(
    s: S,
    a: &[Run<f32>],
    b: &[Run<f16>],
    out: &mut [Run<f32>],
    upcoming: &mut Upcoming,
) {
    // Narrow vectors come with half the registers, and one sum that spills halves the speed.
    let vectors = if S::LANES < 16 && ROWS > 2 { MAX_VECTORS / 2 } else { MAX_VECTORS };
    let (tile, depth) = (vectors * S::LANES, b.len().min(RUN));
    let (a, out, lines) = (&a[..ROWS], &mut out[..ROWS], (tile * size_of::<f16>()).div_ceil(size_of::<Line>()));
    let (mut address, pace) = (upcoming.address, (tile * size_of::<f16>() / lines).div_ceil(upcoming.products));
    for part in 0..RUN / tile {
        let (column, mut sums) = (part * tile, [[s.splat(0.0); MAX_VECTORS]; ROWS]);
        for row in 0..ROWS {
            for vector in 0..vectors {
                sums[row][vector] = s.load(&out[row][column + vector * S::LANES..]);
            }
        }
        for step in 0..depth {
            for _ in 0..lines {
                s.prefetch(address);
                address = address.wrapping_add(pace);
            }
            let mut values = [s.splat(0.0); MAX_VECTORS];
            for vector in 0..vectors {
                values[vector] = s.load_f16(&b[step][column + vector * S::LANES..]);
            }
            for row in 0..ROWS {
                let factor = s.splat(a[row][step]);
                for vector in 0..vectors {
                    sums[row][vector] = s.mul_add(factor, values[vector], sums[row][vector]);
                }
            }
        }
        for row in 0..ROWS {
            for vector in 0..vectors {
                s.store(sums[row][vector], &mut out[row][column + vector * S::LANES..]);
            }
        }
    }
    upcoming.address = address;
}
