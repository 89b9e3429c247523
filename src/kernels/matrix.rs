//! A whole packed matrix: its size, its making from a GGUF file's, and its panels.

use std::ops::Range;
use std::sync::Arc;

use candle_core::quantized::GgmlDType;
use half::f16;
use memmap2::Mmap;

use super::halves::{self, Run};
use super::packed::{BLOCK, Form, Line, PANEL_ROWS, Panel, RowBlock, STREAMS, TILE_ROWS};
use super::{Pool, ggml};

/// The type and size of a matrix that can be packed.
#[derive(Clone, Copy, Debug)]
pub struct PackedShape {
    dtype: GgmlDType,
    /// `None` for half-precision floats.
    form: Option<Form>,
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl PackedShape {
    /// `None` for a type that has no packed form.
    pub fn new(dtype: GgmlDType, rows: usize, columns: usize) -> Option<Self> {
        let form = if matches!(dtype, GgmlDType::F16 | GgmlDType::BF16) { None } else { Some(Form::of(dtype)?) };
        Some(Self { dtype, form, rows, columns })
    }

    pub(super) fn panels(&self) -> usize {
        self.rows.div_ceil(PANEL_ROWS)
    }

    fn strip_lines(&self, form: Form) -> usize {
        self.columns.div_ceil(BLOCK) * form.stride()
    }

    pub fn bytes(&self) -> usize {
        let quantized = |form| STREAMS * self.strip_lines(form) * size_of::<Line>();
        self.panels() * self.form.map_or(self.columns * size_of::<Run<f16>>(), quantized)
    }

    /// Packs the matrix `source`, as a GGUF file holds it, into `target`: zeroed, aligned to
    /// 64 bytes and [`Self::bytes`] long.
    pub fn pack(&self, pool: &Pool, source: &[u8], target: &mut [u8]) {
        let bytes_of = |weights: usize| weights / self.dtype.block_size() * self.dtype.type_size();
        let rows = |panel: usize| source.chunks_exact(bytes_of(self.columns)).skip(panel * PANEL_ROWS).take(PANEL_ROWS);
        let Some(form) = self.form else {
            let pack = |panel, columns: &mut _| halves::pack(self.dtype, rows(panel), columns);
            return pool.for_each_chunk(bytemuck::cast_slice_mut(target), self.columns, pack);
        };
        pool.for_each_chunk(bytemuck::cast_slice_mut(target), self.strip_lines(form), |index, strip| {
            let (stream, panel) = (index / self.panels(), index % self.panels());
            for (row, data) in rows(panel).enumerate().filter(|(row, _)| row / TILE_ROWS % STREAMS == stream) {
                let start = row / TILE_ROWS / STREAMS * form.tile_lines();
                for (data, tiles) in data.chunks(bytes_of(BLOCK)).zip(strip.chunks_exact_mut(form.stride())) {
                    ggml::read_block(self.dtype, form, data).write(form, &mut tiles[start..], row % TILE_ROWS);
                }
            }
        });
    }
}

pub(super) enum AnyPanel<'a> {
    Quantized(Panel<'a>),
    Halves(&'a [Run<f16>]),
}

/// A packed matrix in a shared mapping.
#[derive(Clone)]
pub struct PackedMatrix {
    pub(super) shape: PackedShape,
    mapping: Arc<Mmap>,
    range: Range<usize>,
    /// The matrices that a pass reads next, with their panels shared among the threads.
    pub(super) successors: Arc<[Self]>,
}

impl PackedMatrix {
    /// The matrix that [`PackedShape::pack`] wrote at `offset`.
    pub fn new(shape: PackedShape, mapping: Arc<Mmap>, offset: usize) -> Self {
        Self { shape, mapping, range: offset..offset + shape.bytes(), successors: Arc::default() }
    }

    /// All matrices of its model.
    pub(super) fn whole_mapping(&self) -> &[Line] {
        bytemuck::cast_slice(&self.mapping)
    }

    pub(super) fn panel(&self, index: usize) -> AnyPanel<'_> {
        let (bytes, shape) = (&self.mapping[self.range.clone()], &self.shape);
        let Some(form) = shape.form else {
            return AnyPanel::Halves(&bytemuck::cast_slice(bytes)[index * shape.columns..][..shape.columns]);
        };
        let (all, lines) = (bytemuck::cast_slice(bytes), shape.strip_lines(form));
        let strips = std::array::from_fn(|stream| &all[(stream * shape.panels() + index) * lines..][..lines]);
        AnyPanel::Quantized(Panel { form, strips })
    }

    pub(super) fn dequantize_row(&self, row: usize, out: &mut [f32]) {
        let (panel, row) = match (self.panel(row / PANEL_ROWS), row % PANEL_ROWS) {
            (AnyPanel::Quantized(panel), row) => (panel, row),
            (AnyPanel::Halves(columns), row) => {
                return out.iter_mut().zip(columns).for_each(|(out, column)| *out = column[row].to_f32());
            }
        };
        let group = BLOCK / panel.form.groups();
        for (index, out) in out.chunks_mut(BLOCK).enumerate() {
            let block = RowBlock::read(panel.form, panel.block(index), row);
            for (column, (out, value)) in out.iter_mut().zip(block.integers(panel.form)).enumerate() {
                *out = block.scale * f32::from(value) - block.min_scale * f32::from(block.minimums[column / group]);
            }
        }
    }
}
