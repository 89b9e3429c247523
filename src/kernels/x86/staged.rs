//! The prefill kernel without VNNI. The codes of two vectors of rows are unpacked once a block,
//! to bytes that stay in the first-level cache while every token runs past them.

use super::Ints;
use super::exact::{Codes, Scales};
use super::unpack::{Lookahead, Rows};
use crate::kernels::activations::{InputBlock, Inputs};
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{Block, Form, PANEL_ROWS, Panel, SPANS};

/// AVX2 has registers for the sums of so many vectors of rows and tokens. AVX-512 is no faster with more.
const VECTORS: usize = 2;
const TOKENS_AT_ONCE: usize = 4;

struct Stage<S: Ints> {
    codes: [[[S::I; VECTORS]; 8]; SPANS],
    scales: Scales<S, VECTORS>,
    first_row: usize,
}

impl<S: Ints> Codes<S> for Stage<S> {
    #[inline(always)]
    fn codes(&self, vector: usize, span: usize, step: usize) -> S::I {
        self.codes[span][step][vector]
    }
}

impl<S: Ints> Stage<S> {
    #[inline(always)]
    fn fill(&mut self, s: S, form: Form, block: Block, first_row: usize) {
        self.first_row = first_row;
        self.scales.read(s, form, &Rows::run(s, form, block, first_row));
        for vector in 0..VECTORS {
            // Taken from an array in a loop, its form would be no constant to the compiler.
            let rows = Rows::new(s, form, block, first_row + vector * S::LANES);
            for span in 0..SPANS {
                for step in 0..8 {
                    self.codes[span][step][vector] = rows.codes(span, step);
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
        ahead: &mut Lookahead,
    ) {
        let (inputs, mut sums) = (&inputs.as_chunks::<TOKENS>().0[0], [[s.splat_int(0); VECTORS]; TOKENS]);
        for span in 0..SPANS {
            ahead.step(s);
            self.scales.add_span(s, form, self, span, inputs, &mut sums);
        }
        self.scales.finish(s, form, &sums, inputs, &mut out[..TOKENS], self.first_row);
    }
}

/// Adds one panel's product with the inputs to `out`.
#[inline(always)]
pub fn multiply<S: Ints>(s: S, panel: Panel, inputs: Inputs, out: &mut [PanelSums]) {
    let (form, codes) = (panel.form, [[[s.splat_int(0); VECTORS]; 8]; SPANS]);
    let mut stage = Stage { codes, scales: Scales::zeroed(s), first_row: 0 };
    for index in 0..panel.blocks() {
        let block = panel.block(index);
        let mut ahead = Lookahead::new(block);
        for first_row in (0..PANEL_ROWS).step_by(VECTORS * S::LANES) {
            stage.fill(s, form, block, first_row);
            for (inputs, out) in inputs.block(index).chunks(TOKENS_AT_ONCE).zip(out.chunks_mut(TOKENS_AT_ONCE)) {
                match inputs.len() {
                    1 => stage.multiply::<1>(s, form, inputs, out, &mut ahead),
                    2 => stage.multiply::<2>(s, form, inputs, out, &mut ahead),
                    3 => stage.multiply::<3>(s, form, inputs, out, &mut ahead),
                    _ => stage.multiply::<TOKENS_AT_ONCE>(s, form, inputs, out, &mut ahead),
                }
            }
        }
    }
}
