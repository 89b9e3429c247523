//! The arithmetic of the two kernels that multiply the weights' own codes, in exact integers. It
//! works on `VECTORS` vectors of rows, and on a few tokens at once.

use super::Ints;
use super::unpack::{Header, Rows, group_of};
use crate::kernels::activations::InputBlock;
use crate::kernels::matmul::PanelSums;
use crate::kernels::packed::{Form, SPANS};

/// Runs `$body` for each step of a span, written out: the compiler unrolls no loop around [`Ints::pin`].
macro_rules! for_each_step {
    ($step:ident, $body:block) => {
        for_each_step!($step, $body, 0 1 2 3 4 5 6 7)
    };
    ($step:ident, $body:block, $($value:literal)*) => {$({
        let $step: usize = $value;
        $body
    })*};
}

/// Where the rows' codes come from. See [`Rows::codes`].
pub trait Codes<S: Ints> {
    fn codes(&self, vector: usize, span: usize, step: usize) -> S::I;
}

impl<S: Ints, const VECTORS: usize> Codes<S> for [Rows<'_, S>; VECTORS] {
    #[inline(always)]
    fn codes(&self, vector: usize, span: usize, step: usize) -> S::I {
        self[vector].codes(span, step)
    }
}

/// The rows' scales, ready for use.
#[derive(Clone, Copy)]
pub struct Scales<S: Ints, const VECTORS: usize> {
    headers: [Header<S>; VECTORS],
    groups: [[S::I; VECTORS]; 16],
}

/// For each token, its sum with each row so far.
pub type Sums<S, const VECTORS: usize, const TOKENS: usize> = [[<S as Ints>::I; VECTORS]; TOKENS];

impl<S: Ints, const VECTORS: usize> Scales<S, VECTORS> {
    #[inline(always)]
    pub fn zeroed(s: S) -> Self {
        let (float, int) = (s.splat(0.0), s.splat_int(0));
        let header = Header { scale: float, min_scale: float, scales: [int; 8], minimums: [int; 8] };
        Self { headers: [header; VECTORS], groups: [[int; VECTORS]; 16] }
    }

    #[inline(always)]
    pub fn read(&mut self, s: S, form: Form, rows: &[Rows<S>; VECTORS]) {
        for vector in 0..VECTORS {
            let (header, kept) = (rows[vector].header(), &mut self.headers[vector]);
            for group in 0..form.groups() {
                self.groups[group][vector] = if S::VNNI {
                    group_of(s, &header.scales, group)
                } else {
                    s.repeat_word(header.scales[group / 2], group % 2)
                };
            }
            (kept.scale, kept.min_scale) = (header.scale, header.min_scale);
            if form.has_minimums() { kept.minimums = header.minimums } else { kept.scales = header.scales }
        }
    }

    /// Adds the scaled products of one span to `sums`.
    // Inlined but not optimized, its many copies would overflow a thread's stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn add_span<const TOKENS: usize>(
        &self,
        s: S,
        form: Form,
        tile: &impl Codes<S>,
        span: usize,
        inputs: &[InputBlock; TOKENS],
        sums: &mut Sums<S, VECTORS, TOKENS>,
    ) {
        let group_steps = 8 * SPANS / form.groups();
        // Without VNNI, products are summed in words. A pair of them is below 2^(bits + 8), so only
        // a run of so many fits. Whole bytes would saturate at once, so their halves go separately.
        let (halves, run) = match form.bits {
            _ if S::VNNI => (1, group_steps),
            8 => (2, 8),
            bits => (1, group_steps.min(128 >> bits)),
        };
        for half in 0..halves {
            let mut partial = [[s.splat_int(0); VECTORS]; TOKENS];
            for_each_step!(step, {
                let mut codes = [s.splat_int(0); VECTORS];
                for vector in 0..VECTORS {
                    let whole = tile.codes(vector, span, step);
                    codes[vector] = if halves == 1 { whole } else { s.mask_bytes(s.shift_right(whole, 4 * half), 15) };
                }
                for token in 0..TOKENS {
                    let values = s.splat_int(inputs[token].spans[span][step]);
                    for vector in 0..VECTORS {
                        let sum = if step.is_multiple_of(run) { s.splat_int(0) } else { partial[token][vector] };
                        partial[token][vector] = if S::VNNI {
                            s.dot_bytes(sum, codes[vector], values)
                        } else {
                            s.pin(s.add_words(sum, s.dot_byte_pairs(codes[vector], values)))
                        };
                    }
                }
                if (step + 1).is_multiple_of(run) {
                    self.add_scaled(s, (span * 8 + step) / group_steps, half == 1, &partial, sums);
                }
            });
        }
    }

    #[inline(always)]
    fn add_scaled<const TOKENS: usize>(
        &self,
        s: S,
        group: usize,
        high_half: bool,
        partial: &Sums<S, VECTORS, TOKENS>,
        sums: &mut Sums<S, VECTORS, TOKENS>,
    ) {
        for vector in 0..VECTORS {
            let scale = self.groups[group][vector];
            let scale = if high_half { s.mul_words(scale, s.splat_int(0x0010_0010)) } else { scale };
            for token in 0..TOKENS {
                let (sum, partial) = (sums[token][vector], partial[token][vector]);
                sums[token][vector] =
                    if S::VNNI { s.add_int(sum, s.mul_int(partial, scale)) } else { s.dot_words(sum, partial, scale) };
            }
        }
    }

    /// Turns a block's sums over raw codes into products with the weights, and adds them to `out`.
    #[inline(always)]
    pub fn finish(
        &self,
        s: S,
        form: Form,
        sums: &[[S::I; VECTORS]],
        inputs: &[InputBlock],
        out: &mut [PanelSums],
        first_row: usize,
    ) {
        for ((sums, input), out) in sums.iter().zip(inputs).zip(out) {
            for (vector, header) in self.headers.iter().enumerate() {
                let factors: &[S::I] = if form.has_minimums() { &header.minimums } else { &header.scales };
                let mut offset = s.splat_int(0);
                for (&factor, &pair) in factors.iter().zip(input.sums(form)) {
                    offset = s.dot_words(offset, factor, s.splat_int(pair));
                }
                let product = if form.has_minimums() {
                    let lowered = s.mul(s.to_float(offset), header.min_scale);
                    s.mul_add(s.to_float(sums[vector]), header.scale, s.sub(s.splat(-0.0), lowered))
                } else {
                    s.mul(s.to_float(s.sub_int(sums[vector], s.shift_left(offset, form.bits as i32 - 1))), header.scale)
                };
                let out = &mut out.0[first_row + vector * S::LANES..];
                s.store(s.mul_add(product, s.splat(input.scale), s.load(out)), out);
            }
        }
    }
}
