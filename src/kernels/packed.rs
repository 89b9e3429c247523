//! The packed layout that every quantized type is brought to.
//!
//! A matrix is cut into *panels* of 64 rows, a panel into *blocks* of 256 columns, and a block into
//! four *tiles* of 16 rows. A tile is made of [`Line`]s that hold four bytes of each of its rows,
//! so a vector lane is a row and no kernel needs a horizontal sum. Missing rows and columns are
//! zeros. In a tile come one line of float scales, the lines of integer scales, and for each
//! *span* of 32 columns as many lines as a weight has bits.
//!
//! A matrix is stored as two *streams*: the even tiles of all its blocks, and then the odd ones. A
//! thread reads on through both side by side. Fast memory serves that about a fifth faster than one
//! stream, while every turn to a further stream costs.

use bytemuck::{Pod, Zeroable};
use candle_core::quantized::GgmlDType;
use half::f16;

/// Raise this with any change to the layout: stored copies are keyed by it.
pub const LAYOUT_VERSION: u32 = 5;

pub(super) const BLOCK: usize = 256;
pub(super) const SPANS: usize = 8;
pub(super) const TILE_ROWS: usize = 16;
pub(super) const PANEL_TILES: usize = 4;
pub(super) const STREAMS: usize = 2;
pub(super) const PANEL_ROWS: usize = TILE_ROWS * PANEL_TILES;

/// A cache line: four bytes for each row of a tile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Line(pub [u32; TILE_ROWS]);

/// The tiles of one block.
pub(super) type Block<'a> = [&'a [Line]; PANEL_TILES];

#[derive(Clone, Copy)]
pub(super) struct Panel<'a> {
    pub form: Form,
    /// Its part of each stream.
    pub strips: [&'a [Line]; STREAMS],
}

impl<'a> Panel<'a> {
    #[inline(always)]
    pub fn blocks(self) -> usize {
        self.strips[0].len() / self.form.stride()
    }

    #[inline(always)]
    pub fn block(self, index: usize) -> Block<'a> {
        let (stride, lines) = (self.form.stride(), self.form.tile_lines());
        let (a, c) = self.strips[0][index * stride..][..stride].split_at(lines);
        let (b, d) = self.strips[1][index * stride..][..stride].split_at(lines);
        [a, b, c, d]
    }

    /// The same panel, for code that is compiled with `form` a constant.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub fn as_form(self, form: Form) -> Self {
        Self { form, ..self }
    }
}

/// How a block stores its integer scales.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scales {
    /// A six-bit scale and a six-bit minimum for each 32 weights.
    WithMinimums,
    /// A four-bit scale and a four-bit minimum for each 16 weights.
    Nibbles,
    /// A signed byte for each 16 weights.
    Bytes,
    /// A signed word for each 32 weights.
    Words,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Form {
    pub bits: usize,
    pub scales: Scales,
}

impl Form {
    pub const Q2_K: Self = Self { bits: 2, scales: Scales::Nibbles };
    pub const Q3_K: Self = Self { bits: 4, scales: Scales::Bytes };
    pub const Q4_K: Self = Self { bits: 4, scales: Scales::WithMinimums };
    pub const Q5_K: Self = Self { bits: 5, scales: Scales::WithMinimums };
    pub const Q6_K: Self = Self { bits: 6, scales: Scales::Bytes };
    pub const Q4_0: Self = Self { bits: 4, scales: Scales::Words };
    pub const Q5_0: Self = Self { bits: 5, scales: Scales::Words };
    pub const Q8_0: Self = Self { bits: 8, scales: Scales::Words };

    pub fn of(dtype: GgmlDType) -> Option<Self> {
        Some(match dtype {
            GgmlDType::Q2K => Self::Q2_K,
            GgmlDType::Q3K => Self::Q3_K,
            GgmlDType::Q4K => Self::Q4_K,
            GgmlDType::Q5K => Self::Q5_K,
            GgmlDType::Q6K => Self::Q6_K,
            GgmlDType::Q4_0 => Self::Q4_0,
            GgmlDType::Q5_0 => Self::Q5_0,
            GgmlDType::Q8_0 | GgmlDType::Q4_1 | GgmlDType::Q5_1 => Self::Q8_0,
            _ => return None,
        })
    }

    #[inline(always)]
    pub const fn has_minimums(self) -> bool {
        matches!(self.scales, Scales::WithMinimums | Scales::Nibbles)
    }

    /// Scales in a block.
    #[inline(always)]
    pub const fn groups(self) -> usize {
        if matches!(self.scales, Scales::Bytes | Scales::Nibbles) { 16 } else { 8 }
    }

    /// The code that stands for zero.
    #[inline(always)]
    pub const fn zero(self) -> u8 {
        if self.has_minimums() { 0 } else { 1 << (self.bits - 1) }
    }

    #[inline(always)]
    pub const fn header_lines(self) -> usize {
        if matches!(self.scales, Scales::WithMinimums) { 4 } else { 5 }
    }

    #[inline(always)]
    pub const fn tile_lines(self) -> usize {
        self.header_lines() + SPANS * self.bits
    }

    /// The lines that one block has in each stream.
    #[inline(always)]
    pub const fn stride(self) -> usize {
        PANEL_TILES / STREAMS * self.tile_lines()
    }
}

/// 256 weights of one row: `scale * scales[group] * (code - zero) - min_scale * minimums[group]`.
/// The integer product always fits 16 bits.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct RowBlock {
    pub scale: f32,
    pub min_scale: f32,
    pub scales: [i16; 16],
    pub minimums: [i16; 16],
    pub codes: [u8; BLOCK],
}

const fn bytes(mask: u8) -> u32 {
    u32::from_ne_bytes([mask; 4])
}

/// Four byte-sized scales, ordered so that masking the even or the odd bytes gives neighbours.
fn interleave(values: &[i16]) -> u32 {
    u32::from_le_bytes([values[0], values[2], values[1], values[3]].map(|value| value as u8))
}

fn deinterleave(word: u32, values: &mut [i16]) {
    let [a, c, b, d] = word.to_le_bytes().map(|byte| i16::from(byte as i8));
    values[..4].copy_from_slice(&[a, b, c, d]);
}

/// Sixteen six-bit values in twelve bytes: the last word is spread over the others' top bits.
fn pack_six([a, b, c, d]: [u32; 4]) -> [u32; 3] {
    [a | (d & bytes(3)) << 6, b | (d & bytes(0x0c)) << 4, c | (d & bytes(0x30)) << 2]
}

fn unpack_six([a, b, c]: [u32; 3]) -> [u32; 4] {
    let d = (a >> 6 & bytes(3)) | (b >> 4 & bytes(0x0c)) | (c >> 2 & bytes(0x30));
    [a & bytes(63), b & bytes(63), c & bytes(63), d]
}

impl RowBlock {
    pub fn write(&self, form: Form, tile: &mut [Line], lane: usize) {
        if form.has_minimums() {
            let [scales, min_scales]: &mut [[f16; TILE_ROWS]; 2] = bytemuck::cast_mut(&mut tile[0]);
            (scales[lane], min_scales[lane]) = (f16::from_f32(self.scale), f16::from_f32(self.min_scale));
        } else {
            tile[0].0[lane] = self.scale.to_bits();
        }
        let mut lines = tile[1..].iter_mut();
        let mut put = |words: &[u32]| words.iter().zip(&mut lines).for_each(|(word, line)| line.0[lane] = *word);
        let (scales, minimums) = (&self.scales, &self.minimums);
        match form.scales {
            Scales::WithMinimums => {
                put(&pack_six([&scales[..], &scales[4..], minimums, &minimums[4..]].map(interleave)));
            }
            Scales::Nibbles => {
                put(&[0, 4, 8, 12].map(|at| interleave(&scales[at..]) | interleave(&minimums[at..]) << 4));
            }
            Scales::Bytes => {
                put(&[0, 4, 8, 12].map(|at| interleave(&scales[at..])));
            }
            Scales::Words => {
                put(&bytemuck::pod_read_unaligned::<[u32; 4]>(bytemuck::cast_slice(&scales[..8])));
            }
        }
        for span in bytemuck::cast::<_, [[u32; 8]; SPANS]>(self.codes) {
            match form.bits {
                8 => put(&span),
                6 => span.as_chunks().0.iter().for_each(|half| put(&pack_six(*half))),
                2 => put(&[0, 4].map(|first| (0..4).map(|at| span[first + at] << (2 * at)).sum())),
                _ => put(&[0, 2, 4, 6].map(|at| span[at] & bytes(15) | (span[at + 1] & bytes(15)) << 4)),
            }
            if form.bits == 5 {
                put(&[(0..8).map(|at| (span[at] >> 4 & bytes(1)) << at).sum()]);
            }
        }
    }

    /// Reads row `row` of one block of a panel.
    pub fn read(form: Form, block: Block, row: usize) -> Self {
        let tile = block[row / TILE_ROWS];
        let word = |line: usize| tile[line].0[row % TILE_ROWS];
        let six = |line: usize| unpack_six([word(line), word(line + 1), word(line + 2)]);
        let mut this = Self { scale: f32::from_bits(word(0)), ..Self::zeroed() };
        if form.has_minimums() {
            let halves: &[[f16; TILE_ROWS]; 2] = bytemuck::cast_ref(&tile[0]);
            [this.scale, this.min_scale] = halves.map(|run| run[row % TILE_ROWS].to_f32());
        }
        match form.scales {
            Scales::WithMinimums => {
                let targets = this.scales[..8].chunks_mut(4).chain(this.minimums.chunks_mut(4));
                six(1).into_iter().zip(targets).for_each(|(word, values)| deinterleave(word, values));
            }
            Scales::Nibbles => (0..4).for_each(|at| {
                deinterleave(word(1 + at) & bytes(15), &mut this.scales[4 * at..]);
                deinterleave(word(1 + at) >> 4 & bytes(15), &mut this.minimums[4 * at..]);
            }),
            Scales::Bytes => (0..4).for_each(|at| deinterleave(word(1 + at), &mut this.scales[4 * at..])),
            Scales::Words => this.scales[..8].copy_from_slice(bytemuck::cast_slice(&[1, 2, 3, 4].map(word))),
        }
        let spans: [[u32; 8]; SPANS] = std::array::from_fn(|span| {
            let first = form.header_lines() + span * form.bits;
            let nibble = |at: usize| word(first + at / 2) >> (at % 2 * 4) & bytes(15);
            std::array::from_fn(|at| match form.bits {
                2 => word(first + at / 4) >> (at % 4 * 2) & bytes(3),
                4 => nibble(at),
                5 => nibble(at) | (word(first + 4) >> at & bytes(1)) << 4,
                6 => six(first + at / 4 * 3)[at % 4],
                _ => word(first + at),
            })
        });
        this.codes = bytemuck::cast(spans);
        this
    }

    /// The weights in units of `scale`, before the minimums.
    pub fn integers(&self, form: Form) -> [i16; BLOCK] {
        let (group, zero) = (BLOCK / form.groups(), i16::from(form.zero()));
        let mut values = self.codes.map(|code| i16::from(code) - zero);
        for (values, scale) in values.chunks_exact_mut(group).zip(self.scales) {
            values.iter_mut().for_each(|value| *value = value.wrapping_mul(scale));
        }
        values
    }
}
