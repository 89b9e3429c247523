//! The prefill kernel for VNNI. A block of 64 rows is expanded once to bytes with one scale a row,
//! which stay in the first-level cache while every token runs past them. The inner loop is then
//! nothing but dot products. The price is a second rounding of the weights, to eight bits.

use bytemuck::Zeroable;

use super::Ints;
use super::unpack::{Lookahead, Rows, group_of};
use crate::kernels::activations::{InputBlock, Inputs};
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{BLOCK, Block, Form, PANEL_ROWS, Panel, SPANS};

const TILE_TOKENS: usize = 6;

/// A weight is `scales[row] * (byte - 128)`.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub struct Expanded {
    /// For each four columns, the four bytes of each row.
    steps: [[u32; PANEL_ROWS]; BLOCK / 4],
    scales: [f32; PANEL_ROWS],
}

impl Expanded {
    #[inline(always)]
    pub fn fill<S: Ints>(&mut self, s: S, form: Form, block: Block) {
        for first_row in (0..PANEL_ROWS).step_by(S::LANES) {
            self.fill_rows(s, form, Rows::new(s, form, block, first_row), first_row);
        }
    }

    #[inline(always)]
    fn fill_rows<S: Ints>(&mut self, s: S, form: Form, rows: Rows<S>, first_row: usize) {
        let (header, zero) = (rows.header(), s.splat(0.0));
        let (mut slopes, mut minimums) = ([zero; 16], [zero; 16]);
        let (mut highest, mut lowest) = (s.splat(1e-30), zero);
        for group in 0..form.groups() {
            slopes[group] = s.mul(s.to_float(group_of(s, &header.scales, group)), header.scale);
            let ends = if form.has_minimums() {
                minimums[group] = s.mul(s.to_float(group_of(s, &header.minimums, group)), header.min_scale);
                let top = s.mul(slopes[group], s.splat(((1 << form.bits) - 1) as f32));
                [s.sub(top, minimums[group]), minimums[group]]
            } else {
                [s.mul(slopes[group], s.splat(form.zero().into())); 2]
            };
            for end in ends {
                (highest, lowest) = (s.max(highest, end), s.min(lowest, end));
            }
        }
        let largest = s.max(highest, s.sub(zero, lowest));
        s.store(s.mul(largest, s.splat(1.0 / 127.0)), &mut self.scales[first_row..]);

        // `slope * code + start` in 8.8 fixed point: the high byte of the word is the result.
        let to_fixed = s.div(s.splat(127.0 * 256.0), largest);
        let (middle, per_span) = (s.splat_int(128 * 256 + 128), form.groups() / SPANS);
        for span in 0..SPANS {
            for part in 0..per_span {
                let group = span * per_span + part;
                let slope = s.round(s.mul(slopes[group], to_fixed));
                let offset = if form.has_minimums() {
                    s.round(s.mul(minimums[group], to_fixed))
                } else {
                    s.shift_left(slope, form.bits as i32 - 1)
                };
                let (slope, start) = (s.repeat_word(slope, 0), s.repeat_word(s.sub_int(middle, offset), 0));
                for at in part * 8 / per_span..(part + 1) * 8 / per_span {
                    let codes = rows.codes(span, at);
                    let even = s.add_words(s.mul_words(s.and(codes, s.splat_int(0x00ff_00ff)), slope), start);
                    let odd = s.add_words(s.mul_words(s.shift_right_words(codes, 8), slope), start);
                    let bytes = s.or(s.shift_right_words(even, 8), s.and(odd, s.splat_int(0xff00_ff00)));
                    s.store_int(bytes, &mut self.steps[span * 8 + at][first_row..]);
                }
            }
        }
    }

    /// Adds the product with all tokens to `out`, while the block after `block` is fetched.
    #[inline(always)]
    fn multiply<S: Ints, const VECTORS: usize>(
        &self,
        s: S,
        inputs: &[InputBlock],
        out: &mut [PanelSums],
        block: Block,
    ) {
        let tiles = inputs.len().div_ceil(TILE_TOKENS) * PANEL_ROWS / (VECTORS * S::LANES);
        let (mut ahead, share) = (Lookahead::new(block), block[0].len().div_ceil(tiles));
        for (inputs, out) in inputs.chunks(TILE_TOKENS).zip(out.chunks_mut(TILE_TOKENS)) {
            for first_row in (0..PANEL_ROWS).step_by(VECTORS * S::LANES) {
                for _ in 0..share {
                    ahead.step(s);
                }
                match inputs.len() {
                    1 => self.tile::<S, VECTORS, 1>(s, first_row, inputs, out),
                    2 => self.tile::<S, VECTORS, 2>(s, first_row, inputs, out),
                    3 => self.tile::<S, VECTORS, 3>(s, first_row, inputs, out),
                    4 => self.tile::<S, VECTORS, 4>(s, first_row, inputs, out),
                    5 => self.tile::<S, VECTORS, 5>(s, first_row, inputs, out),
                    _ => self.tile::<S, VECTORS, TILE_TOKENS>(s, first_row, inputs, out),
                }
            }
        }
    }

    #[inline(always)]
    fn tile<S: Ints, const VECTORS: usize, const TOKENS: usize>(
        &self,
        s: S,
        first_row: usize,
        inputs: &[InputBlock],
        out: &mut [PanelSums],
    ) {
        let (inputs, out) = (&inputs[..TOKENS], &mut out[..TOKENS]);
        let mut sums = [[s.splat_int(0); VECTORS]; TOKENS];
        for token in 0..TOKENS {
            sums[token] = [s.splat_int(inputs[token].bias as u32); VECTORS];
        }
        for (step, bytes) in self.steps.iter().enumerate() {
            let mut weights = [s.splat_int(0); VECTORS];
            for vector in 0..VECTORS {
                weights[vector] = s.load_int(&bytes[first_row + vector * S::LANES..]);
            }
            for token in 0..TOKENS {
                let values = s.splat_int(inputs[token].spans.as_flattened()[step]);
                for vector in 0..VECTORS {
                    sums[token][vector] = s.dot_bytes(sums[token][vector], weights[vector], values);
                }
            }
        }
        for token in 0..TOKENS {
            for vector in 0..VECTORS {
                let row = first_row + vector * S::LANES;
                let product = s.mul(s.to_float(sums[token][vector]), s.load(&self.scales[row..]));
                let out = &mut out[token].0[row..];
                s.store(s.mul_add(product, s.splat(inputs[token].scale), s.load(out)), out);
            }
        }
    }
}

/// Adds one panel's product with the inputs to `out`, `VECTORS` vectors of rows at a time.
pub fn multiply<S: Ints, const VECTORS: usize>(s: S, panel: Panel, inputs: Inputs, out: &mut [PanelSums]) {
    let (mut expanded, form) = (Expanded::zeroed(), panel.form);
    for index in 0..panel.blocks() {
        let block = panel.block(index);
        for_constant_form!(s, form, expanded.fill(s, form, block));
        s.enter(
            #[inline(always)]
            || expanded.multiply::<S, VECTORS>(s, inputs.block(index), out, block),
        );
    }
}
