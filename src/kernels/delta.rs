//! The gated delta rule, which a recurrent layer has in place of attention.
//!
//! Each head keeps one matrix for the whole past, and that cannot be rewound. So the matrices lag
//! behind: the inputs of a pass's last few tokens are kept beside them, and are folded in by the
//! next pass. Dropping a wrong draft is then only dropping its input.

use std::cell::RefCell;

use super::cpu::{CpuKernels, rms_scale};
use super::isa::vectorized;
use super::pool::Disjoint;
use super::simd::Floats;

/// How far back from its end a pass can be rewound.
pub const UNSETTLED_TOKENS: usize = 16;
/// Vectors of columns that stay in registers.
const VECTORS: usize = 4;

thread_local! {
    static MATRIX: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
}

/// A row of the input holds the queries, keys and values, then the output's gates, and then for
/// each value head a writing strength, and a step.
#[derive(Clone, Copy, Debug)]
pub struct DeltaShape {
    pub key_heads: usize,
    pub value_heads: usize,
    pub size: usize,
    /// The length of the convolution over tokens.
    pub taps: usize,
}

impl DeltaShape {
    pub const SIZES: [usize; 2] = [64, 128];
    const MAX_SIZE: usize = 128;

    /// The queries, keys and values, which are convolved.
    pub fn channels(&self) -> usize {
        (2 * self.key_heads + self.value_heads) * self.size
    }

    pub fn output_width(&self) -> usize {
        self.value_heads * self.size
    }

    fn input_width(&self) -> usize {
        self.channels() + self.output_width() + 2 * self.value_heads
    }

    fn lengths(&self) -> [usize; 2] {
        [self.output_width() * self.size, (self.taps - 1 + UNSETTLED_TOKENS) * self.input_width()]
    }

    pub fn state_bytes(&self) -> usize {
        self.lengths().iter().sum::<usize>() * size_of::<f32>()
    }
}

pub struct DeltaWeights {
    pub shape: DeltaShape,
    /// By tap, oldest first, and then by channel.
    pub convolution: Vec<f32>,
    /// For each value head: the logarithm of its decay in a step of one, and the bias of its step.
    pub decay: Vec<f32>,
    pub step_bias: Vec<f32>,
    pub norm: Vec<f32>,
    pub epsilon: f32,
}

/// What one recurrent layer holds of one sequence.
#[derive(Clone)]
pub struct DeltaState {
    /// How many tokens are in the matrices.
    settled: u64,
    matrices: Vec<f32>,
    /// The inputs of the settled tokens that the convolution still reaches, and of all later ones.
    inputs: Vec<f32>,
}

impl DeltaState {
    pub fn new(shape: DeltaShape) -> Self {
        let [matrices, inputs] = shape.lengths().map(|len| vec![0.0; len]);
        Self { settled: 0, matrices, inputs }
    }

    /// The earliest position that a pass can start at.
    pub fn settled(&self) -> usize {
        self.settled as usize
    }

    pub fn saved(&self) -> [&[u8]; 3] {
        [bytemuck::bytes_of(&self.settled), bytemuck::cast_slice(&self.matrices), bytemuck::cast_slice(&self.inputs)]
    }

    /// The same parts as [`Self::saved`].
    pub fn memory(&mut self) -> [&mut [u8]; 3] {
        let [matrices, inputs] = [&mut self.matrices, &mut self.inputs].map(|floats| bytemuck::cast_slice_mut(floats));
        [bytemuck::bytes_of_mut(&mut self.settled), matrices, inputs]
    }
}

impl CpuKernels {
    /// The output for each row of `x`, whose first token stands at `start`.
    pub fn recur(&self, x: &[f32], weights: &DeltaWeights, state: &mut DeltaState, start: usize) -> Vec<f32> {
        let DeltaShape { size, taps, .. } = weights.shape;
        let (width, out_width) = (weights.shape.input_width(), weights.shape.output_width());
        let (old, new) = (start - state.settled(), x.len() / width);
        let rows: Vec<_> = state.inputs.chunks_exact(width).take(taps - 1 + old).chain(x.chunks_exact(width)).collect();
        let settling = old + new.saturating_sub(UNSETTLED_TOKENS);
        let mut output = vec![0.0; new * out_width];
        let out = Disjoint::new(&mut output);
        self.pool.for_each_chunk(&mut state.matrices, size * size, |head, kept| {
            MATRIX.with_borrow_mut(|copy| {
                vectorized!(self.isa, |s| for (token, window) in rows.windows(taps).enumerate() {
                    if token == settling {
                        copy.clear();
                        copy.extend_from_slice(kept);
                    }
                    let read = weights.step(s, head, window, if token < settling { kept } else { copy });
                    if let Some(row) = token.checked_sub(old) {
                        let first = row * out_width + head * size;
                        // SAFETY: these columns belong to this task's head alone.
                        weights
                            .gate(s, head, window[taps - 1], &read[..size], unsafe { out.part(first..first + size) });
                    }
                });
            });
        });
        let unsettled = rows[settling..].concat();
        state.inputs[..unsettled.len()].copy_from_slice(&unsettled);
        state.settled += settling as u64;
        output
    }
}

type Head = [f32; DeltaShape::MAX_SIZE];

impl DeltaWeights {
    /// The head that starts at channel `first`, after the convolution and its activation.
    #[inline(always)]
    fn convolve<S: Floats>(&self, s: S, window: &[&[f32]], first: usize) -> Head {
        let mut head = [0.0; DeltaShape::MAX_SIZE];
        for at in (0..self.shape.size).step_by(S::LANES) {
            let mut sum = s.splat(0.0);
            for (row, tap) in window.iter().zip(self.convolution.chunks_exact(self.shape.channels())) {
                sum = s.mul_add(s.load(&row[first + at..]), s.load(&tap[first + at..]), sum);
            }
            s.store(s.times_sigmoid(sum, sum), &mut head[at..]);
        }
        head
    }

    /// Writes the last token of `window` into a head's matrix, and returns what its query reads.
    #[inline(always)]
    fn step<S: Floats>(&self, s: S, head: usize, window: &[&[f32]], matrix: &mut [f32]) -> Head {
        let DeltaShape { key_heads, value_heads, size, .. } = self.shape;
        let query = self.convolve(s, window, head % key_heads * size);
        let key = self.convolve(s, window, (key_heads + head % key_heads) * size);
        let value = self.convolve(s, window, (2 * key_heads + head) * size);
        // Both get a length of one, and the query is scaled as in attention.
        let query_scale = rms_scale(&query[..size], self.epsilon / size as f32) / size as f32;
        let key_scale = rms_scale(&key[..size], self.epsilon / size as f32) / (size as f32).sqrt();
        let scalars = &window[window.len() - 1][self.shape.channels() + self.shape.output_width()..];
        let strength = 1.0 / (1.0 + (-scalars[head]).exp());
        let step = scalars[value_heads + head] + self.step_bias[head];
        let decay = (self.decay[head] * (step.max(0.0) + (-step.abs()).exp().ln_1p())).exp();

        let mut read = [0.0; DeltaShape::MAX_SIZE];
        for column in (0..size).step_by(VECTORS * S::LANES) {
            let (mut changes, mut sums) = ([s.splat(0.0); VECTORS], [s.splat(0.0); VECTORS]);
            for (row, &key) in matrix.chunks_exact(size).zip(&key) {
                let row = &row[column..][..VECTORS * S::LANES];
                for vector in 0..VECTORS {
                    changes[vector] = s.mul_add(s.splat(key), s.load(&row[vector * S::LANES..]), changes[vector]);
                }
            }
            for vector in 0..VECTORS {
                let recalled = s.mul(changes[vector], s.splat(decay * key_scale));
                let surprise = s.sub(s.load(&value[column + vector * S::LANES..]), recalled);
                changes[vector] = s.mul(surprise, s.splat(strength * key_scale));
            }
            for ((row, &key), &query) in matrix.chunks_exact_mut(size).zip(&key).zip(&query) {
                let row = &mut row[column..][..VECTORS * S::LANES];
                for vector in 0..VECTORS {
                    let decayed = s.mul(s.load(&row[vector * S::LANES..]), s.splat(decay));
                    let written = s.mul_add(s.splat(key), changes[vector], decayed);
                    s.store(written, &mut row[vector * S::LANES..]);
                    sums[vector] = s.mul_add(s.splat(query), written, sums[vector]);
                }
            }
            for vector in 0..VECTORS {
                s.store(s.mul(sums[vector], s.splat(query_scale)), &mut read[column + vector * S::LANES..]);
            }
        }
        read
    }

    #[inline(always)]
    fn gate<S: Floats>(&self, s: S, head: usize, input: &[f32], read: &[f32], out: &mut [f32]) {
        let (gates, scale) = (&input[self.shape.channels() + head * read.len()..], rms_scale(read, self.epsilon));
        for at in (0..read.len()).step_by(S::LANES) {
            let (gate, weight) = (s.load(&gates[at..]), s.mul(s.load(&self.norm[at..]), s.splat(scale)));
            s.store(s.times_sigmoid(s.mul(s.mul(s.load(&read[at..]), weight), gate), gate), &mut out[at..]);
        }
    }
}
