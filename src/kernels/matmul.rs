//! Products with packed matrices: quantizes the input once, and shares the panels among threads.

use std::cell::RefCell;
use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable};

use super::Activation;
use super::activations::{InputBlock, Inputs};
use super::ahead::Ahead;
use super::cpu::{CpuKernels, fill_new};
use super::isa::{Isa, vectorized};
use super::matrix::{AnyPanel, PackedMatrix};
use super::packed::{BLOCK, PANEL_ROWS};
use super::pool::Disjoint;
use super::simd::Floats;

/// One token's results for the rows of one panel.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct PanelSums(pub [f32; PANEL_ROWS]);

/// Below this many tokens, expanding the weights to bytes costs more than it saves.
#[cfg(any(test, target_arch = "x86_64"))]
pub(super) const EXPAND_FROM_TOKENS: usize = 22;
/// Tokens that one task quantizes. A pass of few tokens is done before another thread could help.
const QUANTIZE_TOKENS: usize = 4;

thread_local! {
    static INPUTS: RefCell<Vec<InputBlock>> = const { RefCell::new(Vec::new()) };
    static SUMS: RefCell<Vec<PanelSums>> = const { RefCell::new(Vec::new()) };
}

fn panels(matrices: &[PackedMatrix]) -> usize {
    matrices.iter().map(|matrix| matrix.shape.panels()).sum()
}

/// For one of the panels of all `matrices`: its matrix, its index there, and its first row among all.
fn locate(mut matrices: &[PackedMatrix], mut panel: usize) -> (&PackedMatrix, usize, usize) {
    let mut rows = 0;
    while panel >= matrices[0].shape.panels() {
        (panel, rows) = (panel - matrices[0].shape.panels(), rows + matrices[0].shape.rows);
        matrices = &matrices[1..];
    }
    (&matrices[0], panel, rows + panel * PANEL_ROWS)
}

impl CpuKernels {
    /// Each row of `x` times each matrix, with the results side by side, plus `residual`.
    pub fn project(&self, x: &[f32], matrices: &[PackedMatrix], residual: Option<&[f32]>) -> Vec<f32> {
        let width: usize = matrices.iter().map(|matrix| matrix.shape.rows).sum();
        let task = |index, inputs: Inputs, out: &Disjoint<MaybeUninit<f32>>| {
            let (matrix, panel, column) = locate(matrices, index);
            let count = PANEL_ROWS.min(matrix.shape.rows - panel * PANEL_ROWS);
            self.with_products(&[matrix], panel, inputs, |sums| {
                vectorized!(self.isa, |_s| for (token, sums) in sums.iter_mut().enumerate() {
                    let range = token * width + column..token * width + column + count;
                    if let Some(residual) = residual {
                        for (sum, residual) in sums.0.iter_mut().zip(&residual[range.clone()]) {
                            *sum += residual;
                        }
                    }
                    // SAFETY: these columns belong to this task's panel alone.
                    write_sums(sums, unsafe { out.part(range) });
                });
            });
        };
        // SAFETY: the panels cover every column, and each task writes its own for every token.
        unsafe { self.for_each_panel(x, matrices, width, task) }
    }

    /// `activation(gate x) * (up x)` for each row of `x`.
    pub fn gated(&self, x: &[f32], gate: &PackedMatrix, up: &PackedMatrix, activation: Activation) -> Vec<f32> {
        let width = gate.shape.rows;
        let task = |panel, inputs: Inputs, out: &Disjoint<MaybeUninit<f32>>| {
            let (column, count) = (panel * PANEL_ROWS, PANEL_ROWS.min(width - panel * PANEL_ROWS));
            self.with_products(&[gate, up], panel, inputs, |sums| {
                let (gates, ups) = sums.split_at_mut(inputs.tokens);
                vectorized!(self.isa, |s| for (token, (gate, up)) in gates.iter_mut().zip(&*ups).enumerate() {
                    apply_gate(s, gate, up, activation);
                    let start = token * width + column;
                    // SAFETY: these columns belong to this task's panel alone.
                    write_sums(gate, unsafe { out.part(start..start + count) });
                });
            });
        };
        // SAFETY: the panels cover every column, and each task writes its own for every token.
        unsafe { self.for_each_panel(x, std::slice::from_ref(gate), width, task) }
    }

    /// # Safety
    /// Together the tasks must write all `width` outputs of every token.
    unsafe fn for_each_panel(
        &self,
        x: &[f32],
        matrices: &[PackedMatrix],
        width: usize,
        task: impl Fn(usize, Inputs, &Disjoint<MaybeUninit<f32>>) + Sync,
    ) -> Vec<f32> {
        let next = &matrices[0].successors[..];
        let first_share = |thread: usize| {
            let (matrix, panel, _) =
                (!next.is_empty()).then(|| locate(next, panels(next) * thread / self.pool.threads()))?;
            let AnyPanel::Quantized(panel) = matrix.panel(panel) else { return None };
            Some(Ahead::new(panel.strips.map(<[_]>::as_ptr)))
        };
        INPUTS.with_borrow_mut(|blocks| {
            let inputs = self.quantize(x, matrices[0].shape.columns, blocks);
            let fill = |out: &mut [MaybeUninit<f32>]| {
                let out = Disjoint::new(out);
                self.pool.parallel_for_then(panels(matrices), |panel| task(panel, inputs, &out), first_share);
            };
            // SAFETY: the caller's promise.
            unsafe { fill_new(inputs.tokens * width, fill) }
        })
    }

    fn quantize<'a>(&self, x: &'a [f32], columns: usize, blocks: &'a mut Vec<InputBlock>) -> Inputs<'a> {
        let tokens = x.len() / columns;
        blocks.resize(blocks.len().max(tokens * columns.div_ceil(BLOCK)), InputBlock::zeroed());
        let targets = Disjoint::new(blocks);
        self.pool.parallel_for(tokens.div_ceil(QUANTIZE_TOKENS), |task| {
            vectorized!(self.isa, |_s| for token in task * QUANTIZE_TOKENS..tokens.min((task + 1) * QUANTIZE_TOKENS) {
                for (block, values) in x[token * columns..][..columns].chunks(BLOCK).enumerate() {
                    let at = block * tokens + token;
                    // SAFETY: each token's blocks are written by one task.
                    let target = unsafe { targets.part(at..at + 1) };
                    target[0].quantize(values);
                }
            });
        });
        Inputs { blocks, floats: x, tokens }
    }

    /// Calls `finish` with every token's sums for panel `panel` of each matrix in turn.
    fn with_products(
        &self,
        matrices: &[&PackedMatrix],
        panel: usize,
        inputs: Inputs,
        finish: impl FnOnce(&mut [PanelSums]),
    ) {
        SUMS.with_borrow_mut(|sums| {
            sums.clear();
            sums.resize(matrices.len() * inputs.tokens, PanelSums::zeroed());
            for (matrix, out) in matrices.iter().zip(sums.chunks_exact_mut(inputs.tokens)) {
                let panel = match matrix.panel(panel) {
                    AnyPanel::Quantized(panel) => panel,
                    AnyPanel::Halves(panel) => {
                        vectorized!(self.isa, |s| super::halves::multiply(s, panel, inputs, out));
                        continue;
                    }
                };
                match self.isa {
                    Isa::Portable(_) => super::scalar::multiply(panel, inputs, out),
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx2(s) => super::x86::multiply::<_, 4, 2>(s, panel, inputs, out),
                    #[cfg(target_arch = "x86_64")]
                    Isa::AvxVnni(s) => super::x86::multiply::<_, 4, 2>(s, panel, inputs, out),
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512Bw(s) => super::x86::multiply::<_, 2, 4>(s, panel, inputs, out),
                    #[cfg(target_arch = "x86_64")]
                    Isa::Avx512(s) => super::x86::multiply::<_, 2, 4>(s, panel, inputs, out),
                    #[cfg(all(test, target_arch = "x86_64"))]
                    Isa::Emulated(s) => super::x86::multiply::<_, 2, 4>(s, panel, inputs, out),
                }
            }
            finish(sums);
        });
    }
}

#[inline(always)]
fn write_sums(sums: &PanelSums, out: &mut [MaybeUninit<f32>]) {
    // A constant length spares a call to `memcpy`.
    if out.len() == PANEL_ROWS {
        out.write_copy_of_slice(&sums.0);
    } else {
        out.write_copy_of_slice(&sums.0[..out.len()]);
    }
}

#[inline(always)]
fn apply_gate<S: Floats>(s: S, gates: &mut PanelSums, ups: &PanelSums, activation: Activation) {
    // Both are `x * sigmoid(a x + b x³)`.
    let (a, b) = if activation == Activation::Gelu { (1.595_769_2, 0.071_354_82) } else { (1.0, 0.0) };
    for (gates, ups) in gates.0.chunks_exact_mut(S::LANES).zip(ups.0.chunks_exact(S::LANES)) {
        let gate = s.load(gates);
        let opening = s.mul(gate, s.mul_add(s.mul(gate, s.splat(b)), gate, s.splat(a)));
        s.store(s.times_sigmoid(s.mul(gate, s.load(ups)), opening), gates);
    }
}
