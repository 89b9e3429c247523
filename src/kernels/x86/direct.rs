//! The decoding kernel, for up to four tokens. Codes are unpacked in registers, and the four tiles
//! of a block advance together, so that their streams are all in flight.

use super::Ints;
use super::exact::{Scales, Sums};
use super::unpack::Rows;
use crate::kernels::activations::Inputs;
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{PANEL_TILES, Panel, SPANS, TILE_ROWS};

/// How far ahead of the arithmetic each stream is asked for.
const PREFETCH_LINES: usize = 20;

/// Adds one panel's product with exactly `TOKENS` inputs to `out`.
#[inline(always)]
pub fn multiply<S: Ints, const VECTORS: usize, const TOKENS: usize>(
    s: S,
    panel: Panel,
    inputs: Inputs,
    out: &mut [PanelSums],
) {
    let (form, mut scales) = (panel.form, [Scales::<S, VECTORS>::zeroed(s); PANEL_TILES]);
    let share = form.tile_lines().div_ceil(SPANS);
    for index in 0..panel.blocks() {
        let (block, inputs) = (panel.block(index), &inputs.block(index).as_chunks::<TOKENS>().0[0]);
        for tile in 0..PANEL_TILES {
            scales[tile].read(s, form, &Rows::of_tile(s, form, block, tile));
        }
        let mut sums: [Sums<S, VECTORS, TOKENS>; PANEL_TILES] = [[[s.splat_int(0); VECTORS]; TOKENS]; PANEL_TILES];
        for span in 0..SPANS {
            for tile in 0..PANEL_TILES {
                for line in 0..share {
                    s.prefetch(block[tile].as_ptr().wrapping_add(PREFETCH_LINES + span * share + line));
                }
                let rows: [_; VECTORS] = Rows::of_tile(s, form, block, tile);
                scales[tile].add_span(s, form, &rows, span, inputs, &mut sums[tile]);
            }
        }
        for tile in 0..PANEL_TILES {
            scales[tile].finish(s, form, &sums[tile], inputs, out, tile * TILE_ROWS);
        }
    }
}
