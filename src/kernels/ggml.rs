//! Reads the quantized blocks of a GGUF file. candle keeps their fields private.

use bytemuck::Zeroable;
use candle_core::quantized::GgmlDType;
use half::f16;

use super::packed::{Form, RowBlock};

fn half_at(data: &[u8], at: usize) -> f32 {
    f16::from_le_bytes([data[at], data[at + 1]]).to_f32()
}

/// Reads up to 256 weights. Only the types with blocks of 32 can have fewer.
pub(super) fn read_block(dtype: GgmlDType, form: Form, data: &[u8]) -> RowBlock {
    let mut block = RowBlock::zeroed();
    match dtype {
        GgmlDType::Q2K => read_q2k(&mut block, data),
        GgmlDType::Q3K => read_q3k(&mut block, data),
        GgmlDType::Q4K | GgmlDType::Q5K => read_q4k_or_q5k(&mut block, data, form.bits == 5),
        GgmlDType::Q6K => read_q6k(&mut block, data),
        GgmlDType::Q4_1 | GgmlDType::Q5_1 => {
            let parts = data.chunks_exact(dtype.type_size()).flat_map(as_q8_0);
            read_small_blocks(&mut block, &Vec::from_iter(parts), form);
        }
        _ => read_small_blocks(&mut block, data, form),
    }
    block
}

/// Sixteen bytes that each hold a scale and a minimum, 64 bytes of bit pairs and two float scales.
fn read_q2k(block: &mut RowBlock, data: &[u8]) {
    (block.scale, block.min_scale) = (half_at(data, 80), half_at(data, 82));
    block.scales = std::array::from_fn(|group| i16::from(data[group] & 15));
    block.minimums = std::array::from_fn(|group| i16::from(data[group] >> 4));
    for (span, codes) in block.codes.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        for (code, byte) in codes.iter_mut().zip(&data[16 + span / 4 * 32..]) {
            *code = byte >> (span % 4 * 2) & 3;
        }
    }
}

/// 32 bytes of top bits, 64 bytes of low bit pairs, twelve bytes of six-bit scales and a float scale.
/// The codes are doubled, so that they span the four bits that they are packed to.
fn read_q3k(block: &mut RowBlock, data: &[u8]) {
    block.scale = half_at(data, 108) / 2.0;
    block.scales = std::array::from_fn(|group| {
        let (low, high) = (data[96 + group % 8] >> (group / 8 * 4) & 15, data[104 + group % 4] >> (group / 4 * 2) & 3);
        i16::from(low | high << 4) - 32
    });
    for (span, codes) in block.codes.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        for (code, (high, low)) in codes.iter_mut().zip(data.iter().zip(&data[32 + span / 4 * 32..])) {
            *code = 2 * (low >> (span % 4 * 2) & 3 | (high >> span & 1) << 2);
        }
    }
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
    for (span, codes) in block.codes.as_chunks_mut::<32>().0.iter_mut().enumerate() {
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
    for (span, codes) in block.codes.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        let (half, quarter) = (span / 4, span % 4);
        let (lows, highs) = (&data[half * 64 + quarter % 2 * 32..], &data[128 + half * 32..]);
        for (code, (low, high)) in codes.iter_mut().zip(lows.iter().zip(highs)) {
            *code = low >> (quarter / 2 * 4) & 15 | (high >> (quarter * 2) & 3) << 4;
        }
    }
}

/// From sixteen bytes of nibbles, which in a type of five bits follow four bytes of fifth bits.
fn small_code(codes: &[u8], at: usize) -> u8 {
    let (fifths, nibbles) = codes.split_at(codes.len() - 16);
    nibbles[at % 16] >> (at / 16 * 4) & 15 | fifths.get(at / 8).map_or(0, |byte| (byte >> (at % 8) & 1) << 4)
}

/// A block of Q4_1 or Q5_1 is a float scale, a float offset and its codes. No packed form has such
/// offsets, so its weights are rounded to eight bits, which adds little to the type's own error.
fn as_q8_0(part: &[u8]) -> impl Iterator<Item = u8> {
    let weights: [f32; 32] =
        std::array::from_fn(|at| half_at(part, 0) * f32::from(small_code(&part[4..], at)) + half_at(part, 2));
    let scale = f16::from_f32(weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest)) / 127.0);
    scale.to_le_bytes().into_iter().chain(weights.map(|weight| (weight / scale.to_f32()).round() as i8 as u8))
}

/// Q4_0, Q5_0 and Q8_0: blocks of 32 weights, each with a float scale. The scales become integer
/// multiples of one, as fine as 16-bit products allow: 12, 11 and 8 bits. The error that this adds
/// is far below the type's own.
fn read_small_blocks(block: &mut RowBlock, data: &[u8], form: Form) {
    let parts = || data.chunks_exact(2 + 4 * form.bits);
    let largest = parts().map(|part| half_at(part, 0).abs()).fold(f32::MIN_POSITIVE, f32::max);
    let steps = f32::from(i16::MAX / i16::from(form.zero()));
    block.scale = largest / steps;
    for ((part, scale), codes) in parts().zip(&mut block.scales).zip(block.codes.as_chunks_mut::<32>().0) {
        *scale = (half_at(part, 0) / largest * steps).round() as i16;
        for (at, code) in codes.iter_mut().enumerate() {
            *code = if form.bits == 8 { part[2 + at] ^ 0x80 } else { small_code(&part[2..], at) };
        }
    }
}
