//! The prefill kernel for AVX2 alone. A block's codes are unpacked
//! once, to bytes that stay in the first-level cache while every token runs past them.

use super::Ints;
use super::exact::{Codes, Scales};
use super::unpack::{Lookahead, Rows};
use crate::kernels::activations::{InputBlock, Inputs};
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{Form, PANEL_TILES, Panel, SPANS, TILE_ROWS};

/// With two vectors of rows, AVX2 has registers for the sums of this many tokens.
const TILE_TOKENS: usize = 4;

#[derive(Clone, Copy)]
struct Tile<S: Ints, const VECTORS: usize> {
    codes: [[[S::I; VECTORS]; 8]; SPANS],
    scales: Scales<S, VECTORS>,
}

impl<S: Ints, const VECTORS: usize> Codes<S> for Tile<S, VECTORS> {
    #[inline(always)]
    fn codes(&self, vector: usize, span: usize, step: usize) -> S::I {
        self.codes[span][step][vector]
    }
}

impl<S: Ints, const VECTORS: usize> Tile<S, VECTORS> {
    #[inline(always)]
    fn fill(&mut self, s: S, form: Form, rows: &[Rows<S>; VECTORS]) {
        self.scales.read(s, form, rows);
        for span in 0..SPANS {
            for vector in 0..VECTORS {
                for step in 0..8 {
                    self.codes[span][step][vector] = rows[vector].codes(span, step);
                }
            }
        }
    }

    #[inline(always)]
    fn multiply<const TOKENS: usize>(
        &self,
        s: S,
        form: Form,
        inputs: &[InputBlock],
        out: &mut [PanelSums],
        first_row: usize,
    ) {
        let (inputs, mut sums) = (&inputs.as_chunks::<TOKENS>().0[0], [[s.splat_int(0); VECTORS]; TOKENS]);
        for span in 0..SPANS {
            self.scales.add_span(s, form, self, span, inputs, &mut sums);
        }
        self.scales.finish(s, form, &sums, inputs, &mut out[..TOKENS], first_row);
    }
}

/// Adds one panel's product with the inputs to `out`.
#[inline(always)]
pub fn multiply<S: Ints, const VECTORS: usize>(s: S, panel: Panel, inputs: Inputs, out: &mut [PanelSums]) {
    let empty = Tile::<S, VECTORS> { codes: [[[s.splat_int(0); VECTORS]; 8]; SPANS], scales: Scales::zeroed(s) };
    let (form, mut tiles) = (panel.form, [empty; PANEL_TILES]);
    for index in 0..panel.blocks() {
        let block = panel.block(index);
        for (at, tile) in tiles.iter_mut().enumerate() {
            tile.fill(s, form, &Rows::run(s, form, block, at * TILE_ROWS));
        }
        let mut ahead = Lookahead::new(block, inputs.tokens.div_ceil(TILE_TOKENS) * PANEL_TILES);
        for (inputs, out) in inputs.block(index).chunks(TILE_TOKENS).zip(out.chunks_mut(TILE_TOKENS)) {
            for (at, tile) in tiles.iter().enumerate() {
                ahead.step(s);
                match inputs.len() {
                    1 => tile.multiply::<1>(s, form, inputs, out, at * TILE_ROWS),
                    2 => tile.multiply::<2>(s, form, inputs, out, at * TILE_ROWS),
                    3 => tile.multiply::<3>(s, form, inputs, out, at * TILE_ROWS),
                    _ => tile.multiply::<TILE_TOKENS>(s, form, inputs, out, at * TILE_ROWS),
                }
            }
        }
    }
}
