//! Quantized matrix products for x86-64: three algorithms, over four instruction sets.

/// Implements trait methods as single expressions of intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident($($arg:ident: $type:ty),*) $(-> $output:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($arg: $type),*) $(-> $output)? {
            // SAFETY: `self` proves that the CPU has the instruction, and every pointer comes
            // from a slice that the expression has just cut to a whole vector.
            unsafe { $body }
        }
    )*};
}

/// Runs `$kernel` under `$simd`, compiled once for each form with `$form` a constant.
macro_rules! for_constant_form {
    ($simd:ident, $form:ident, $kernel:expr) => {
        for_constant_form!($simd, $form, $kernel, Q2_K Q3_K Q4_K Q5_K Q6_K Q4_0 Q5_0 Q8_0)
    };
    ($simd:ident, $form:ident, $kernel:expr, $($name:ident)*) => {
        match $form {
            $(Form::$name => $simd.enter(#[inline(always)] || {
                let $form = Form::$name;
                $kernel
            }),)*
            _ => unreachable!("every form has a name"),
        }
    };
}

mod avx2;
mod avx512;
mod direct;
#[cfg(test)]
mod emulated;
mod exact;
mod expanded;
mod staged;
mod unpack;

pub(super) use avx2::{Avx2, AvxVnni};
pub(super) use avx512::{Avx512, Avx512Bw};

use super::activations::Inputs;
use super::matmul::PanelSums;
use super::packed::{Form, Panel};
use super::simd::Floats;

/// Without VNNI, so many tokens repay unpacking the codes once for all.
const STAGE_FROM_TOKENS: usize = 9;

/// Adds one panel's product with the inputs to `out`. `TILES` vectors hold the rows of two tiles, and
/// `EXPANDED` vectors of rows fit the registers in the algorithm of that name.
pub(super) fn multiply<S: Ints, const TILES: usize, const EXPANDED: usize>(
    s: S,
    panel: Panel,
    inputs: Inputs,
    out: &mut [PanelSums],
) {
    const { assert!(TILES * S::LANES == 2 * super::packed::TILE_ROWS) };
    let form = panel.form;
    if const { S::VNNI } {
        if inputs.tokens >= super::matmul::EXPAND_FROM_TOKENS {
            return expanded::multiply::<S, EXPANDED>(s, panel, inputs, out);
        }
    } else if inputs.tokens >= STAGE_FROM_TOKENS {
        return for_constant_form!(s, form, staged::multiply(s, panel.as_form(form), inputs, out));
    }
    // Wider vectors come with twice the registers, and so take twice the tokens at once.
    let at_once = inputs.tokens.div_ceil(inputs.tokens.div_ceil(S::LANES / 2));
    for first in (0..inputs.tokens).step_by(at_once) {
        macro_rules! direct {
            ($($tokens:literal)*) => {$(
                if const { $tokens <= S::LANES / 2 } {
                    if at_once.min(inputs.tokens - first) == $tokens {
                        direct!(2, $tokens);
                    }
                }
            )*};
            ($vectors:tt, $tokens:literal) => {
                for_constant_form!(s, form, direct::multiply::<S, $vectors, $tokens>(s, panel.as_form(form), inputs, first, out))
            };
        }
        if inputs.tokens - first == 1 {
            direct!(TILES, 1);
        }
        direct!(2 3 4 5 6 7 8);
    }
}

/// Integer vectors with as many 32-bit lanes as [`Floats`] has. A lane is a row of the matrix.
pub(super) trait Ints: Floats {
    /// Whether it has `dot_bytes`.
    const VNNI: bool;
    type I: Copy;

    fn splat_int(self, value: u32) -> Self::I;
    fn load_int(self, from: &[u32]) -> Self::I;
    fn store_int(self, value: Self::I, to: &mut [u32]);
    fn and(self, a: Self::I, b: Self::I) -> Self::I;
    fn or(self, a: Self::I, b: Self::I) -> Self::I;
    fn shift_left(self, a: Self::I, bits: i32) -> Self::I;
    fn shift_right(self, a: Self::I, bits: i32) -> Self::I;
    fn shift_right_signed(self, a: Self::I, bits: i32) -> Self::I;
    fn add_int(self, a: Self::I, b: Self::I) -> Self::I;
    fn sub_int(self, a: Self::I, b: Self::I) -> Self::I;
    fn mul_int(self, a: Self::I, b: Self::I) -> Self::I;
    fn shift_right_words(self, a: Self::I, bits: i32) -> Self::I;
    fn shift_right_signed_words(self, a: Self::I, bits: i32) -> Self::I;
    fn add_words(self, a: Self::I, b: Self::I) -> Self::I;
    fn mul_words(self, a: Self::I, b: Self::I) -> Self::I;
    /// Unsigned bytes times signed bytes, summed in pairs into words. Saturates.
    fn dot_byte_pairs(self, unsigned: Self::I, signed: Self::I) -> Self::I;
    /// Adds to each lane of `sum` the products of its four unsigned and four signed bytes.
    fn dot_bytes(self, sum: Self::I, unsigned: Self::I, signed: Self::I) -> Self::I;
    /// Adds to each lane of `sum` the products of its two pairs of signed words.
    fn dot_words(self, sum: Self::I, a: Self::I, b: Self::I) -> Self::I;
    /// `a`, which the compiler must have in a register here and may not look through. This keeps
    /// it from reordering a chain of sums into a tree that needs more registers than there are.
    #[inline(always)]
    fn pin(self, a: Self::I) -> Self::I {
        a
    }
    fn to_float(self, a: Self::I) -> Self::F;
    fn round(self, a: Self::F) -> Self::I;

    /// Keeps the bits of `mask` in every byte.
    #[inline(always)]
    fn mask_bytes(self, a: Self::I, mask: u8) -> Self::I {
        self.and(a, self.splat_int(u32::from_ne_bytes([mask; 4])))
    }

    /// Copies word `at` of each lane, 0 or 1, over the other.
    #[inline(always)]
    fn repeat_word(self, a: Self::I, at: usize) -> Self::I {
        if at == 0 {
            self.or(self.and(a, self.splat_int(0xffff)), self.shift_left(a, 16))
        } else {
            self.or(self.and(a, self.splat_int(0xffff_0000)), self.shift_right(a, 16))
        }
    }
}
