//! Multiplies straight from the packed weights, in exact integers. This is the decoding kernel,
//! and the only one without VNNI, where small codes allow sums in 16 bits.

use std::mem::MaybeUninit;

use super::Ints;
use super::unpack::{Header, Rows, group_of};
use crate::kernels::activations::{InputBlock, Inputs};
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{Form, Line, PANEL_ROWS, PANEL_TILES, SPANS, TILE_ROWS};

/// Tokens that share one unpacking of the weights. Their inputs stay in the first-level cache.
const TOKENS: usize = 48;
/// How far ahead of the arithmetic the weights are asked for.
const PREFETCH_LINES: usize = 144;

/// Adds one panel's product with the inputs to `out`, `VECTORS` vectors of rows at a time.
#[inline(always)]
pub fn multiply<S: Ints, const VECTORS: usize>(
    s: S,
    form: Form,
    panel: &[Line],
    inputs: Inputs,
    out: &mut [PanelSums],
) {
    for (chunk, out) in out.chunks_mut(TOKENS).enumerate() {
        for (index, block) in panel.chunks_exact(PANEL_TILES * form.tile_lines()).enumerate() {
            let inputs = &inputs.block(index)[chunk * TOKENS..][..out.len()];
            for first_row in (0..PANEL_ROWS).step_by(VECTORS * S::LANES) {
                // With a constant length, the one token's sums stay in registers.
                if let [_] = inputs {
                    multiply_rows::<S, VECTORS>(s, form, block, first_row, &inputs[..1], out);
                } else {
                    multiply_rows::<S, VECTORS>(s, form, block, first_row, inputs, out);
                }
            }
        }
    }
}

#[inline(always)]
fn multiply_rows<S: Ints, const VECTORS: usize>(
    s: S,
    form: Form,
    block: &[Line],
    first_row: usize,
    inputs: &[InputBlock],
    out: &mut [PanelSums],
) {
    let mut rows = [Rows::new(s, form, block, first_row); VECTORS];
    let mut headers = [rows[0].header(); VECTORS];
    for vector in 1..VECTORS {
        rows[vector] = Rows::new(s, form, block, first_row + vector * S::LANES);
        headers[vector] = rows[vector].header();
    }
    let mut storage = [MaybeUninit::uninit(); TOKENS];
    let storage = &mut storage[..inputs.len()];
    storage.fill(MaybeUninit::new([s.splat_int(0); VECTORS]));
    // SAFETY: just filled.
    let sums: &mut [[S::I; VECTORS]] = unsafe { storage.assume_init_mut() };

    // Each step asks for its own share of the lines ahead, so that the requests are spread evenly.
    let share = (form.tile_lines() * VECTORS * S::LANES / TILE_ROWS).div_ceil(SPANS);
    let ahead = block.as_ptr().wrapping_add(first_row * form.tile_lines() / TILE_ROWS + PREFETCH_LINES);
    let per_span = form.groups() / SPANS;
    for span in 0..SPANS {
        for line in 0..share {
            s.prefetch(ahead.wrapping_add(span * share + line));
        }
        let mut codes = [[s.splat_int(0); 8]; VECTORS];
        let mut scales = [[s.splat_int(0); 2]; VECTORS];
        for vector in 0..VECTORS {
            codes[vector] = rows[vector].span(span);
            for group in 0..per_span {
                let scale = group_of(s, &headers[vector].scales, span * per_span + group);
                scales[vector][group] = if S::VNNI { scale } else { s.repeat_word(scale) };
            }
        }
        for (input, sums) in inputs.iter().zip(&mut *sums) {
            for vector in 0..VECTORS {
                for group in 0..per_span {
                    let part = group * 8 / per_span..(group + 1) * 8 / per_span;
                    let (codes, values) = (&codes[vector][part.clone()], &input.spans[span][part]);
                    sums[vector] = add_group(s, form.bits, sums[vector], codes, values, scales[vector][group]);
                }
            }
        }
    }
    for ((input, sums), out) in inputs.iter().zip(sums).zip(out) {
        for vector in 0..VECTORS {
            let out = &mut out.0[first_row + vector * S::LANES..];
            let product = apply_offsets(s, form, &headers[vector], sums[vector], input);
            s.store(s.mul_add(product, s.splat(input.scale), s.load(out)), out);
        }
    }
}

/// Adds `scale` times the dot product of one group's codes and values to `sum`.
#[inline(always)]
fn add_group<S: Ints>(s: S, bits: usize, sum: S::I, codes: &[S::I], values: &[u32], scale: S::I) -> S::I {
    if S::VNNI {
        let mut dot = s.splat_int(0);
        for (&code, &value) in codes.iter().zip(values) {
            dot = s.dot_bytes(dot, code, s.splat_int(value));
        }
        return s.add_int(sum, s.mul_int(dot, scale));
    }
    if bits < 8 {
        return add_in_words(s, bits, sum, codes, values, scale);
    }
    // Whole bytes would saturate a word, so their halves go separately.
    let (mut low, mut high) = ([sum; 8], [sum; 8]);
    for at in 0..8 {
        (low[at], high[at]) = (s.mask_bytes(codes[at], 15), s.mask_bytes(s.shift_right(codes[at], 4), 15));
    }
    let sum = add_in_words(s, 4, sum, &low, values, scale);
    add_in_words(s, 4, sum, &high, values, s.mul_words(scale, s.splat_int(0x0010_0010)))
}

#[inline(always)]
fn add_in_words<S: Ints>(s: S, bits: usize, mut sum: S::I, codes: &[S::I], values: &[u32], scale: S::I) -> S::I {
    // A pair of products is below 2^(bits + 8), so this many fit a signed word.
    let run = 128 >> bits;
    for first in 0..codes.len() / run {
        let mut words = s.splat_int(0);
        for at in first * run..(first + 1) * run {
            words = s.add_words(words, s.dot_byte_pairs(codes[at], s.splat_int(values[at])));
        }
        sum = s.dot_words(sum, words, scale);
    }
    sum
}

/// Turns a block's sum over raw codes into its product with the weights.
#[inline(always)]
fn apply_offsets<S: Ints>(s: S, form: Form, header: &Header<S>, sum: S::I, input: &InputBlock) -> S::F {
    let factors: &[S::I] = if form.has_minimums() { &header.minimums } else { &header.scales };
    let input_sums: &[u32] = if form.groups() == 16 { &input.sums_of_16 } else { &input.sums_of_32 };
    let mut offset = s.splat_int(0);
    for (&factor, &pair) in factors.iter().zip(input_sums) {
        offset = s.dot_words(offset, factor, s.splat_int(pair));
    }
    if form.has_minimums() {
        s.sub(s.mul(s.to_float(sum), header.scale), s.mul(s.to_float(offset), header.min_scale))
    } else {
        s.mul(s.to_float(s.sub_int(sum, s.shift_left(offset, form.bits as i32 - 1))), header.scale)
    }
}
