//! How fast the memory can be read, which bounds decoding.

use std::hint::black_box;
use std::time::Instant;

use super::cpu::CpuKernels;
use super::isa::vectorized;
use super::packed::Line;
use super::simd::Floats;

/// Which number of streams a thread reads fastest depends on the machine.
const STREAMS: [usize; 3] = [1, 2, 4];
const PREFETCH_LINES: usize = 128;
/// What a thread reads of one stream before it turns to the next.
const STEP_LINES: usize = 4;

impl CpuKernels {
    /// Bytes a second, when the threads read `lines` and do nothing else.
    pub fn bandwidth(&self, lines: &[Line]) -> f64 {
        let rate = |streams: usize| {
            let (steps, start) = (lines.len() / (self.pool.threads() * streams * STEP_LINES), Instant::now());
            self.pool.parallel_for(self.pool.threads(), |thread| {
                vectorized!(self.isa, |s| {
                    let mut sum = 0;
                    for step in 0..steps {
                        for stream in thread * streams..(thread + 1) * streams {
                            for line in &lines[(stream * steps + step) * STEP_LINES..][..STEP_LINES] {
                                s.prefetch(std::ptr::from_ref(line).wrapping_add(PREFETCH_LINES / streams));
                                // To read one word is to fetch its whole line.
                                sum ^= line.0[0];
                            }
                        }
                    }
                    black_box(sum);
                })
            });
            size_of_val(lines) as f64 / start.elapsed().as_secs_f64()
        };
        STREAMS.map(rate).into_iter().fold(0.0, f64::max)
    }
}
