//! Causal attention over the paged cache, a page at a time with a running softmax, so that a
//! page is read from memory once for a whole group of queries.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::Range;

use half::f16;

use super::cpu::{CpuKernels, fill_new, rms_scale};
use super::halves::{MAX_ROWS, RUN, Run, Upcoming, add_product};
use super::isa::vectorized;
use super::pages::{PAGE_TOKENS, Pages};
use super::pool::Disjoint;
use super::simd::Floats;
use super::{Attending, Heads};

/// Query rows (tokens times the heads that share a KV head) in one task.
const TASK_ROWS: usize = 48;

/// Queries and outputs lie as values do in a slab: the first run of every row, then the second.
#[derive(Default)]
struct Scratch {
    queries: Vec<Run<f32>>,
    outputs: Vec<Run<f32>>,
    softmax: Vec<Softmax>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl CpuKernels {
    /// Rotates the keys in `qkv`, and writes them and the values to the cache.
    pub fn store(&self, qkv: &[f32], attending: Attending, pages: &mut Pages) {
        let Attending { heads, slot: layer, positions, norms } = attending;
        let norm = norms.map(|norms| (&norms.key[..], norms.epsilon));
        let range = positions.range();
        for page in range.start / PAGE_TOKENS..range.end.div_ceil(PAGE_TOKENS) {
            let in_page = range.start.max(page * PAGE_TOKENS)..range.end.min((page + 1) * PAGE_TOKENS);
            self.pool.for_each_chunk(pages.layer_mut(page, layer), heads.slab_len(), |head, slab| {
                let (keys, values) = slab.split_at_mut(heads.size);
                let mut floats = [0.0; Heads::MAX_SIZE];
                let mut halves = [f16::ZERO; Heads::MAX_SIZE];
                vectorized!(self.isa, |s| for position in in_page.clone() {
                    let (token, slot) = (position - range.start, position % PAGE_TOKENS);
                    let row = &qkv[token * heads.qkv_width()..];
                    let key = &row[(heads.query + head) * heads.size..][..heads.size];
                    attending.prepare(token, key, norm, 1.0, &mut floats);
                    narrow(s, &floats, &mut halves[..heads.runs() * RUN]);
                    for (dimension, half) in keys.iter_mut().zip(&halves) {
                        dimension[slot] = *half;
                    }
                    floats[..heads.size]
                        .copy_from_slice(&row[(heads.query + heads.kv + head) * heads.size..][..heads.size]);
                    for run in 0..heads.runs() {
                        narrow(s, &floats[run * RUN..], &mut values[run * PAGE_TOKENS + slot]);
                    }
                });
            });
        }
    }

    /// Attends with the queries of the last `wanted` tokens of `qkv`.
    pub fn attend(&self, qkv: &[f32], attending: Attending, pages: &Pages, wanted: usize) -> Vec<f32> {
        let Attending { heads, slot: layer, positions, norms } = attending;
        let norm = norms.map(|norms| (&norms.query[..], norms.epsilon));
        let group = heads.query / heads.kv;
        let (skipped, rows) = (positions.range().len() - wanted, wanted * group);
        // With more threads than KV heads, smaller tasks keep them all busy.
        let task_rows = rows.div_ceil(self.pool.threads().div_ceil(heads.kv)).min(TASK_ROWS);
        let chunks = rows.div_ceil(task_rows);
        let scale = std::f32::consts::LOG2_E / (heads.size as f32).sqrt();
        let fill = |out: &mut [MaybeUninit<f32>]| {
            let out = Disjoint::new(out);
            self.pool.parallel_for(heads.kv * chunks, |task| {
                let (head, first) = (task / chunks, task % chunks * task_rows);
                let rows = first..rows.min(first + task_rows);
                let offset = |row: usize| (head * group + row % group) * heads.size;
                SCRATCH.with_borrow_mut(|scratch| {
                    scratch.reset(rows.len(), heads);
                    vectorized!(self.isa, |s| {
                        let mut query = [[0.0; RUN]; Heads::MAX_SIZE / RUN];
                        for (at, row) in rows.clone().enumerate() {
                            let token = skipped + row / group;
                            let source = &qkv[token * heads.qkv_width() + offset(row)..][..heads.size];
                            attending.prepare(token, source, norm, scale, query.as_flattened_mut());
                            for run in 0..heads.runs() {
                                scratch.queries[run * rows.len() + at] = query[run];
                            }
                            scratch.softmax.push(Softmax::new(positions.visible(token)));
                        }
                        scratch.attend(s, heads, pages, layer, head);
                        for (at, row) in rows.clone().enumerate() {
                            let start = row / group * heads.query * heads.size + offset(row);
                            // SAFETY: each pair of token and query head belongs to one task.
                            scratch.write_output(s, at, unsafe { out.part(start..start + heads.size) });
                        }
                    });
                });
            });
        };
        // SAFETY: the tasks cover every query head of every wanted token.
        unsafe { fill_new(wanted * heads.query * heads.size, fill) }
    }
}

impl Attending<'_> {
    /// A head of queries or keys as it enters a score. `norm` is a weight and an epsilon.
    #[inline(always)]
    fn prepare(&self, token: usize, head: &[f32], norm: Option<(&[f32], f32)>, scale: f32, out: &mut [f32]) {
        let Some((weight, epsilon)) = norm else { return self.positions.rotate(token, head, scale, out) };
        let mut weighted = [0.0; Heads::MAX_SIZE];
        for ((weighted, value), weight) in weighted.iter_mut().zip(head).zip(weight) {
            *weighted = value * weight;
        }
        self.positions.rotate(token, &weighted[..head.len()], scale * rms_scale(head, epsilon), out);
    }
}

/// Saturates, because an infinity in the cache would spoil even the tokens that mask it.
#[inline(always)]
fn narrow<S: Floats>(s: S, floats: &[f32], halves: &mut [f16]) {
    let (highest, lowest) = (s.splat(f16::MAX.to_f32_const()), s.splat(f16::MIN.to_f32_const()));
    for (floats, halves) in floats.chunks_exact(S::LANES).zip(halves.chunks_exact_mut(S::LANES)) {
        s.store_f16(s.max(s.min(s.load(floats), highest), lowest), halves);
    }
}

/// One query's softmax over the pages seen so far, in base two.
struct Softmax {
    /// The tokens that the query may see.
    visible: Range<usize>,
    highest: f32,
    /// The sum of the weights, lane by lane.
    totals: [f32; 16],
}

impl Softmax {
    fn new(visible: Range<usize>) -> Self {
        Self { visible, highest: f32::MIN, totals: [0.0; 16] }
    }

    /// Turns one page's scores into weights, and rescales the output if the maximum has risen. Its runs are
    /// the first of `outputs` and each `rows` further.
    #[inline(always)]
    fn weigh<S: Floats>(&mut self, s: S, page: usize, scores: &mut Run<f32>, outputs: &mut [Run<f32>], rows: usize) {
        if self.visible.end < (page + 1) * PAGE_TOKENS {
            scores[self.visible.end.saturating_sub(page * PAGE_TOKENS)..].fill(f32::NEG_INFINITY);
        }
        if self.visible.start > page * PAGE_TOKENS {
            scores[..PAGE_TOKENS.min(self.visible.start - page * PAGE_TOKENS)].fill(f32::NEG_INFINITY);
        }
        let mut highest = s.load(scores);
        for scores in scores.chunks_exact(S::LANES) {
            highest = s.max(highest, s.load(scores));
        }
        let (highest, mut totals) = (s.max_lane(highest), s.load(&self.totals));
        if highest > self.highest {
            let shrink = s.exp2(s.splat(self.highest - highest));
            for run in outputs.iter_mut().step_by(rows) {
                for output in run.chunks_exact_mut(S::LANES) {
                    s.store(s.mul(s.load(output), shrink), output);
                }
            }
            (self.highest, totals) = (highest, s.mul(totals, shrink));
        }
        for scores in scores.chunks_exact_mut(S::LANES) {
            let weights = s.exp2(s.sub(s.load(scores), s.splat(self.highest)));
            s.store(weights, scores);
            totals = s.add(totals, weights);
        }
        s.store(totals, &mut self.totals);
    }
}

impl Scratch {
    fn reset(&mut self, rows: usize, heads: Heads) {
        self.queries.resize(rows * heads.runs(), [0.0; RUN]);
        self.outputs.clear();
        self.outputs.resize(rows * heads.runs(), [0.0; RUN]);
        self.softmax.clear();
    }

    #[inline(always)]
    fn attend<S: Floats>(&mut self, s: S, heads: Heads, pages: &Pages, layer: usize, head: usize) {
        let rows = self.softmax.len();
        let page_count = self.softmax[rows - 1].visible.end.div_ceil(PAGE_TOKENS);
        let first_page = self.softmax[0].visible.start / PAGE_TOKENS;
        for page in first_page..page_count {
            let (keys, values) = pages.slab(page, layer, head).split_at(heads.size);
            // After its last page a thread usually goes on to the next head.
            let next = if page + 1 < page_count {
                pages.slab(page + 1, layer, head).as_ptr()
            } else {
                pages.slab(first_page, layer, head).as_ptr_range().end
            };
            let mut upcoming = Upcoming::new(next, rows);
            for (group, softmax) in self.softmax.chunks_mut(MAX_ROWS).enumerate() {
                let (first, count) = (group * MAX_ROWS, softmax.len());
                let visible = softmax[count - 1].visible.end.saturating_sub(page * PAGE_TOKENS).min(PAGE_TOKENS);
                if visible == 0 {
                    continue;
                }
                let scores = &mut [[0.0; PAGE_TOKENS]; MAX_ROWS][..count];
                for (run, keys) in keys.chunks(RUN).enumerate() {
                    add_product(s, &self.queries[run * rows + first..], keys, scores, &mut upcoming);
                }
                for row in 0..count {
                    softmax[row].weigh(s, page, &mut scores[row], &mut self.outputs[first + row..], rows);
                }
                for (run, values) in values.as_chunks::<PAGE_TOKENS>().0.iter().enumerate() {
                    let outputs = &mut self.outputs[run * rows + first..][..count];
                    add_product(s, scores, &values[..visible], outputs, &mut upcoming);
                }
            }
        }
    }

    #[inline(always)]
    fn write_output<S: Floats>(&self, s: S, row: usize, out: &mut [MaybeUninit<f32>]) {
        let inverse = 1.0 / s.sum_lanes(s.load(&self.softmax[row].totals));
        for (run, out) in out.chunks_mut(RUN).enumerate() {
            for (out, value) in out.iter_mut().zip(&self.outputs[run * self.softmax.len() + row]) {
                out.write(value * inverse);
            }
        }
    }
}
