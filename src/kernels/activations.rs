//! The input of a matrix product, rounded to eight bits with one scale for each 256 values.

use bytemuck::{Pod, Zeroable};

use super::packed::{BLOCK, Form, SPANS};
use super::simd::ROUNDING_BIAS;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct InputBlock {
    /// Signed bytes from -127 to 127, in the groups of four that a kernel broadcasts.
    pub spans: [[u32; 8]; SPANS],
    /// Sums of each 16 values and of each 32, as pairs of words. With them the weights' offsets
    /// are applied once a block.
    sums_of_16: [u32; 8],
    sums_of_32: [u32; 4],
    pub scale: f32,
    /// -128 times the sum of all values, which undoes the offset of expanded weights.
    pub bias: i32,
    padding: [u32; 2],
}

impl InputBlock {
    /// Written as plain loops over integers, which the compiler vectorizes.
    #[inline(always)]
    pub fn quantize(&mut self, values: &[f32]) {
        let mut padded;
        let values: &[f32; BLOCK] = match values.first_chunk() {
            Some(whole) => whole,
            None => {
                padded = [0.0; BLOCK];
                padded[..values.len()].copy_from_slice(values);
                &padded
            }
        };
        let mut largest = 0;
        for value in values {
            largest = largest.max(value.abs().to_bits());
        }
        self.scale = f32::from_bits(largest) / 127.0;
        let inverse = 1.0 / self.scale.max(f32::MIN_POSITIVE);
        let codes: &mut [i8; BLOCK] = bytemuck::cast_mut(&mut self.spans);
        for (code, value) in codes.iter_mut().zip(values) {
            *code = (value * inverse + ROUNDING_BIAS).to_bits() as i8;
        }
        let sums_of_16: &mut [i16; 16] = bytemuck::cast_mut(&mut self.sums_of_16);
        for (sum, codes) in sums_of_16.iter_mut().zip(codes.as_chunks::<16>().0) {
            // Summed as unsigned bytes, for which x86 has an instruction.
            let mut total = 0;
            for &code in codes {
                total += u32::from(code as u8 ^ 0x80);
            }
            *sum = total as i16 - 16 * 128;
        }
        let sums_of_32: &mut [i16; 8] = bytemuck::cast_mut(&mut self.sums_of_32);
        self.bias = 0;
        for (sum, pair) in sums_of_32.iter_mut().zip(sums_of_16.as_chunks::<2>().0) {
            *sum = pair[0] + pair[1];
            self.bias -= 128 * i32::from(*sum);
        }
    }

    /// The sums that go with the scales of `form`.
    #[inline(always)]
    pub fn sums(&self, form: Form) -> &[u32] {
        if form.groups() == 16 { &self.sums_of_16 } else { &self.sums_of_32 }
    }
}

/// Quantized rows, stored block by block so that a kernel reads all tokens' blocks in sequence.
#[derive(Clone, Copy)]
pub(super) struct Inputs<'a> {
    pub blocks: &'a [InputBlock],
    /// The same rows before rounding, one after another.
    pub floats: &'a [f32],
    pub tokens: usize,
}

impl<'a> Inputs<'a> {
    #[inline(always)]
    pub fn block(&self, index: usize) -> &'a [InputBlock] {
        &self.blocks[index * self.tokens..][..self.tokens]
    }
}
