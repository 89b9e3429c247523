//! Reads the quantized blocks of a GGUF file. candle keeps their fields private.

use bytemuck::Zeroable;
use half::f16;

use super::packed::{Form, RowBlock, Scales};

fn half_at(data: &[u8], at: usize) -> f32 {
    f16::from_le_bytes([data[at], data[at + 1]]).to_f32()
}

/// Reads up to 256 weights. Only the types with blocks of 32 can have fewer.
pub(super) fn read_block(form: Form, data: &[u8]) -> RowBlock {
    let mut block = RowBlock::zeroed();
    match form.scales {
        Scales::WithMinimums => read_q4k_or_q5k(&mut block, data, form.bits == 5),
        Scales::Bytes => read_q6k(&mut block, data),
        Scales::Words => read_small_blocks(&mut block, data, form),
    }
    block
}

/// Two float scales, twelve bytes of six-bit scales and minimums, for Q5_K 32 bytes of fifth
/// bits, and 128 bytes of nibbles.
fn read_q4k_or_q5k(block: &mut RowBlock, data: &[u8], fifth_bits: bool) {
    (block.scale, block.min_scale) = (half_at(data, 0), half_at(data, 2));
    for at in 0..4 {
        let [scale, minimum, nibbles] = [4, 8, 12].map(|start| i16::from(data[start + at]));
        (block.scales[at], block.minimums[at]) = (scale & 63, minimum & 63);
        block.scales[at + 4] = nibbles & 15 | scale >> 6 << 4;
        block.minimums[at + 4] = nibbles >> 4 | minimum >> 6 << 4;
    }
    let nibbles = &data[data.len() - 128..];
    for (span, codes) in block.codes.chunks_exact_mut(32).enumerate() {
        for (code, byte) in codes.iter_mut().zip(&nibbles[span / 2 * 32..]) {
            *code = byte >> (span % 2 * 4) & 15;
        }
        if fifth_bits {
            codes.iter_mut().zip(&data[16..]).for_each(|(code, byte)| *code |= (byte >> span & 1) << 4);
        }
    }
}

/// 128 bytes of nibbles, 64 bytes of top bit pairs, sixteen signed scales and a float scale.
fn read_q6k(block: &mut RowBlock, data: &[u8]) {
    block.scale = half_at(data, 208);
    block.scales = std::array::from_fn(|group| i16::from(data[192 + group] as i8));
    for (span, codes) in block.codes.chunks_exact_mut(32).enumerate() {
        let (half, quarter) = (span / 4, span % 4);
        let (lows, highs) = (&data[half * 64 + quarter % 2 * 32..], &data[128 + half * 32..]);
        for (code, (low, high)) in codes.iter_mut().zip(lows.iter().zip(highs)) {
            *code = low >> (quarter / 2 * 4) & 15 | (high >> (quarter * 2) & 3) << 4;
        }
    }
}

/// Q4_0, Q5_0 and Q8_0: blocks of 32 weights, each with a float scale. The scales become integer
/// multiples of one, as fine as 16-bit products allow: 12, 11 and 8 bits. The error that this adds
/// is far below the type's own.
fn read_small_blocks(block: &mut RowBlock, data: &[u8], form: Form) {
    let parts = || data.chunks_exact(2 + 4 * form.bits);
    let largest = parts().map(|part| half_at(part, 0).abs()).fold(f32::MIN_POSITIVE, f32::max);
    let steps = f32::from(i16::MAX / i16::from(form.zero()));
    block.scale = largest / steps;
    for ((part, scale), codes) in parts().zip(&mut block.scales).zip(block.codes.chunks_exact_mut(32)) {
        *scale = (half_at(part, 0) / largest * steps).round() as i16;
        let nibbles = &part[part.len() - 16..];
        for (at, code) in codes.iter_mut().enumerate() {
            let nibble = nibbles[at % 16] >> (at / 16 * 4) & 15;
            *code = match form.bits {
                4 => nibble,
                5 => nibble | (part[2 + at / 8] >> (at % 8) & 1) << 4,
                _ => part[2 + at] ^ 0x80,
            };
        }
    }
}
