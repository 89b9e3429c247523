//! Where the tokens of a pass stand, and what a layer makes of that.

use std::ops::Range;

use super::tensor_cache::PassTensors;

/// Which two dimensions of a head are rotated together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pairing {
    #[default]
    Neighbours,
    /// Each of the first half of the rotated dimensions, with its like in the second.
    Halves,
}

/// How a layer sees positions.
#[derive(Clone, Debug, Default)]
pub struct Sight {
    /// One for each rotated pair. The dimensions after those are left as they are.
    pub frequencies: Vec<f32>,
    pub pairing: Pairing,
    /// A token sees only so many, itself included.
    pub window: Option<usize>,
}

/// The positions of a pass, with their rotary angles as data.
pub struct Positions {
    range: Range<usize>,
    pub(super) pairs: usize,
    pub(super) pairing: Pairing,
    pub(super) window: usize,
    /// For each token, the cosines and then the sines of its pairs.
    pub(super) rotations: Vec<f32>,
    pub(super) tensors: PassTensors,
}

impl Positions {
    pub fn new(range: Range<usize>, sight: &Sight) -> Self {
        let mut rotations = Vec::new();
        for position in range.clone() {
            let angles = sight.frequencies.iter().map(|frequency| position as f32 * frequency);
            rotations.extend(angles.clone().map(f32::cos).chain(angles.map(f32::sin)));
        }
        let window = sight.window.unwrap_or(usize::MAX);
        Self {
            range,
            pairs: sight.frequencies.len(),
            pairing: sight.pairing,
            window,
            rotations,
            tensors: PassTensors::default(),
        }
    }

    pub(super) fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The positions that the pass's token `token` attends to.
    pub(super) fn visible(&self, token: usize) -> Range<usize> {
        let end = self.range.start + token + 1;
        end.saturating_sub(self.window)..end
    }

    /// Writes one head of the pass's token `token` to the start of `out`, rotated and scaled.
    #[inline(always)]
    pub(super) fn rotate(&self, token: usize, head: &[f32], scale: f32, out: &mut [f32]) {
        let pairs = self.pairs;
        let (cosines, sines) = self.rotations[token * 2 * pairs..][..2 * pairs].split_at(pairs);
        let ((turned, kept), (out, out_kept)) = (head.split_at(2 * pairs), out.split_at_mut(2 * pairs));
        // A score is a sum over dimensions, so their order is free as long as queries and keys share it.
        let (out_xs, out_ys) = out.split_at_mut(pairs);
        let targets = out_xs.iter_mut().zip(out_ys).zip(cosines.iter().zip(sines));
        match self.pairing {
            Pairing::Neighbours => {
                for (&[x, y], ((out_x, out_y), (&cos, &sin))) in turned.as_chunks().0.iter().zip(targets) {
                    (*out_x, *out_y) = turn(x * scale, y * scale, cos, sin);
                }
            }
            Pairing::Halves => {
                for ((x, y), ((out_x, out_y), (&cos, &sin))) in turned.iter().zip(&turned[pairs..]).zip(targets) {
                    (*out_x, *out_y) = turn(x * scale, y * scale, cos, sin);
                }
            }
        }
        for (out, value) in out_kept.iter_mut().zip(kept) {
            *out = value * scale;
        }
    }
}

#[inline(always)]
fn turn(x: f32, y: f32, cos: f32, sin: f32) -> (f32, f32) {
    (x * cos - y * sin, x * sin + y * cos)
}
