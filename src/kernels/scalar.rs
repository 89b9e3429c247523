//! The plain twin of the matrix kernels: what they are tested against, and `--cpu scalar`.

use super::activations::Inputs;
use super::matmul::PanelSums;
use super::packed::{BLOCK, PANEL_ROWS, Panel, RowBlock, SPANS};

/// Adds one panel's product with the inputs to `out`.
pub(super) fn multiply(panel: Panel, inputs: Inputs, out: &mut [PanelSums]) {
    for index in 0..panel.blocks() {
        let (form, block) = (panel.form, panel.block(index));
        let rows: [RowBlock; PANEL_ROWS] = std::array::from_fn(|row| RowBlock::read(form, block, row));
        let weights = rows.each_ref().map(|row| row.integers(form));
        for (input, out) in inputs.block(index).iter().zip(&mut *out) {
            let values = bytemuck::cast::<_, [i8; BLOCK]>(input.spans).map(i16::from);
            let sums = bytemuck::cast_slice(input.sums(form));
            for ((row, weights), out) in rows.iter().zip(&weights).zip(&mut out.0) {
                // Span by span, the compiler vectorizes it three times as well.
                let spans =
                    weights.as_chunks::<{ BLOCK / SPANS }>().0.iter().zip(values.as_chunks::<{ BLOCK / SPANS }>().0);
                let product = row.scale * spans.map(|(weights, values)| dot(weights, values)).sum::<i32>() as f32;
                *out += input.scale * (product - row.min_scale * dot(&row.minimums, sums) as f32);
            }
        }
    }
}

fn dot(a: &[i16], b: &[i16]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}
