//! The decoding kernel, for a few tokens at a time. Codes are unpacked in registers, for `VECTORS` vectors of
//! rows at a time, in the order in which they lie in memory.

use super::exact::Scales;
use super::unpack::Rows;
use super::{Avx512Bw, AvxVnni, Ints};
use crate::kernels::activations::Inputs;
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{PANEL_ROWS, Panel, SPANS, TILE_ROWS};

/// How much of each stream is asked for ahead of the arithmetic.
const PREFETCH_LINES: usize = 64;
/// The same for one token on a CPU with only AVX2, where that much is about 4% slower.
const NEAR_PREFETCH_LINES: usize = 12;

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
    let (share, tiles) = (form.tile_lines().div_ceil(SPANS), VECTORS * S::LANES / TILE_ROWS);
    let is_near = TOKENS == 1 && !S::VNNI && AvxVnni::detect().is_none() && Avx512Bw::detect().is_none();
    let ahead = if is_near { NEAR_PREFETCH_LINES } else { PREFETCH_LINES };
    for index in 0..panel.blocks() {
        let (block, inputs) = (panel.block(index), &inputs.block(index)[first_token..].as_chunks::<TOKENS>().0[0]);
        for first_row in (0..PANEL_ROWS).step_by(VECTORS * S::LANES) {
            let (rows, mut sums) = (Rows::run(s, form, block, first_row), [[s.splat_int(0); VECTORS]; TOKENS]);
            scales.read(s, form, &rows);
            for span in 0..SPANS {
                for tile in 0..tiles {
                    for line in 0..share {
                        let tile = rows[tile * VECTORS / tiles].tile;
                        s.prefetch(tile.as_ptr().wrapping_add(ahead + span * share + line));
                    }
                }
                scales.add_span(s, form, &rows, span, inputs, &mut sums);
            }
            scales.finish(s, form, &sums, inputs, &mut out[first_token..][..TOKENS], first_row);
        }
    }
}
