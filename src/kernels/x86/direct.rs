//! The decoding kernel, for a few tokens. Codes are unpacked in registers, for `VECTORS` vectors of
//! rows at a time, each tile of which is a stream of its own from memory.

use super::Ints;
use super::exact::Scales;
use super::unpack::Rows;
use crate::kernels::activations::Inputs;
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{PANEL_ROWS, Panel, SPANS, TILE_ROWS};

/// How much is asked for ahead of the arithmetic, over all streams together.
const PREFETCH_LINES: usize = 128;

/// Adds one panel's product with `TOKENS` inputs, from `first_token` on, to their place in `out`.
#[inline(always)]
pub fn multiply<S: Ints, const VECTORS: usize, const TOKENS: usize>(
    s: S,
    panel: Panel,
    inputs: Inputs,
    first_token: usize,
    out: &mut [PanelSums],
) {
    let (form, mut scales) = (panel.form, Scales::<S, VECTORS>::zeroed(s));
    let (share, streams) = (form.tile_lines().div_ceil(SPANS), VECTORS * S::LANES / TILE_ROWS);
    let ahead = PREFETCH_LINES / streams;
    for first_row in (0..PANEL_ROWS).step_by(VECTORS * S::LANES) {
        for index in 0..panel.blocks() {
            let (block, inputs) = (panel.block(index), &inputs.block(index)[first_token..].as_chunks::<TOKENS>().0[0]);
            let (rows, mut sums) = (Rows::run(s, form, block, first_row), [[s.splat_int(0); VECTORS]; TOKENS]);
            scales.read(s, form, &rows);
            for span in 0..SPANS {
                for stream in 0..streams {
                    for line in 0..share {
                        let tile = rows[stream * VECTORS / streams].tile;
                        s.prefetch(tile.as_ptr().wrapping_add(ahead + span * share + line));
                    }
                }
                scales.add_span(s, form, &rows, span, inputs, &mut sums);
            }
            scales.finish(s, form, &sums, inputs, &mut out[first_token..][..TOKENS], first_row);
        }
    }
}
