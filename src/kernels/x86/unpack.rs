//! Reads packed tiles into vectors: `RowBlock::read`, for many rows at once.

use half::f16;

use super::Ints;
use crate::kernels::packed::{Block, Form, Line, PANEL_TILES, STREAMS, Scales, TILE_ROWS};

/// As many rows of one block as a vector has lanes.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, S: Ints> {
    simd: S,
    form: Form,
    pub tile: &'a [Line],
    lane: usize,
}

/// The scales of [`Rows`]. The integers are in pairs of words: groups 0 and 1, then 2 and 3...
#[derive(Clone, Copy)]
pub(super) struct Header<S: Ints> {
    pub scale: S::F,
    pub min_scale: S::F,
    pub scales: [S::I; 8],
    pub minimums: [S::I; 8],
}

/// The word of `group` in `pairs`, sign-extended.
#[inline(always)]
pub(super) fn group_of<S: Ints>(simd: S, pairs: &[S::I], group: usize) -> S::I {
    let pair = pairs[group / 2];
    simd.shift_right_signed(if group.is_multiple_of(2) { simd.shift_left(pair, 16) } else { pair }, 16)
}

impl<'a, S: Ints> Rows<'a, S> {
    /// The rows of `block` from `first_row` on.
    #[inline(always)]
    pub fn new(simd: S, form: Form, block: Block<'a>, first_row: usize) -> Self {
        let tile = &block[first_row / TILE_ROWS][..form.tile_lines()];
        Self { simd, form, tile, lane: first_row % TILE_ROWS / S::LANES * S::LANES }
    }

    /// `VECTORS` vectors of rows from `first_row` on, which is the first of a tile.
    #[inline(always)]
    pub fn run<const VECTORS: usize>(simd: S, form: Form, block: Block<'a>, first_row: usize) -> [Self; VECTORS] {
        let mut rows = [Self::new(simd, form, block, first_row); VECTORS];
        for vector in 0..VECTORS {
            rows[vector] = Self::new(simd, form, block, first_row / TILE_ROWS * TILE_ROWS + vector * S::LANES);
        }
        rows
    }

    #[inline(always)]
    fn line(&self, index: usize) -> S::I {
        self.simd.load_int(&self.tile[index].0[self.lane..])
    }

    #[inline(always)]
    fn six_bit_values(&self, first: usize) -> [S::I; 4] {
        let (s, a, b, c) = (self.simd, self.line(first), self.line(first + 1), self.line(first + 2));
        let low = s.or(s.mask_bytes(s.shift_right(a, 6), 3), s.mask_bytes(s.shift_right(b, 4), 0x0c));
        let d = s.or(low, s.mask_bytes(s.shift_right(c, 2), 0x30));
        [s.mask_bytes(a, 63), s.mask_bytes(b, 63), s.mask_bytes(c, 63), d]
    }

    #[inline(always)]
    pub fn header(&self) -> Header<S> {
        let (s, floats) = (self.simd, &self.tile[0].0);
        let (zero, scale) = (s.splat_int(0), s.load(&bytemuck::cast_ref::<_, [f32; 16]>(floats)[self.lane..]));
        let mut header = Header::<S> { scale, min_scale: s.splat(0.0), scales: [zero; 8], minimums: [zero; 8] };
        if self.form.has_minimums() {
            let [scales, min_scales]: &[[f16; 16]; 2] = bytemuck::cast_ref(floats);
            header.scale = s.load_f16(&scales[self.lane..]);
            header.min_scale = s.load_f16(&min_scales[self.lane..]);
        }
        match self.form.scales {
            Scales::WithMinimums => {
                let values = self.six_bit_values(1);
                for at in 0..2 {
                    header.scales[2 * at] = s.and(values[at], s.splat_int(0x00ff_00ff));
                    header.scales[2 * at + 1] = s.shift_right_words(values[at], 8);
                    header.minimums[2 * at] = s.and(values[2 + at], s.splat_int(0x00ff_00ff));
                    header.minimums[2 * at + 1] = s.shift_right_words(values[2 + at], 8);
                }
            }
            Scales::Nibbles => {
                for pair in 0..8 {
                    let nibbles = s.shift_right(self.line(1 + pair / 2), pair as i32 % 2 * 8);
                    header.scales[pair] = s.and(nibbles, s.splat_int(0x000f_000f));
                    header.minimums[pair] = s.and(s.shift_right(nibbles, 4), s.splat_int(0x000f_000f));
                }
            }
            Scales::Bytes => {
                for at in 0..4 {
                    let line = self.line(1 + at);
                    header.scales[2 * at] = s.shift_right_signed_words(s.shift_left(line, 8), 8);
                    header.scales[2 * at + 1] = s.shift_right_signed_words(line, 8);
                }
            }
            Scales::Words => {
                for at in 0..4 {
                    header.scales[at] = self.line(1 + at);
                }
            }
        }
        header
    }

    /// The codes of columns `4 * step` to `4 * step + 3` of a span, a byte each.
    #[inline(always)]
    pub fn codes(&self, span: usize, step: usize) -> S::I {
        let (s, lines) = (self.simd, &self.tile[self.form.header_lines() + span * self.form.bits..][..self.form.bits]);
        let span = Self { tile: lines, ..*self };
        match self.form.bits {
            8 => span.line(step),
            6 => span.six_bit_values(step / 4 * 3)[step % 4],
            2 => s.mask_bytes(s.shift_right(span.line(step / 4), step as i32 % 4 * 2), 3),
            bits => {
                let nibbles = s.mask_bytes(s.shift_right(span.line(step / 2), step as i32 % 2 * 4), 15);
                if bits == 4 {
                    return nibbles;
                }
                let (fifth, shift) = (span.line(4), step as i32 - 4);
                let moved = if shift < 0 { s.shift_left(fifth, -shift) } else { s.shift_right(fifth, shift) };
                s.or(nibbles, s.mask_bytes(moved, 16))
            }
        }
    }
}

/// Asks for the block that follows one, little by little over the work on that one.
/// Many requests at once would fill the cache's miss buffers, and stall the arithmetic.
pub(super) struct Lookahead<'a> {
    block: Block<'a>,
    asked: usize,
}

impl<'a> Lookahead<'a> {
    #[inline(always)]
    pub fn new(block: Block<'a>) -> Self {
        Self { block, asked: 0 }
    }

    /// Asks for the next line of each tile, if one is left.
    #[inline(always)]
    pub fn step<S: Ints>(&mut self, s: S) {
        if self.asked < self.block[0].len() {
            for tile in self.block {
                s.prefetch(tile.as_ptr().wrapping_add(PANEL_TILES / STREAMS * tile.len() + self.asked));
            }
            self.asked += 1;
        }
    }
}
