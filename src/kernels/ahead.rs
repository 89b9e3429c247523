//! Keeps the memory busy between two products: a thread that waits fetches the weights that it will read next.

use super::packed::{Line, STREAMS};

/// Of each stream. More gains nothing.
const MOST_LINES: usize = 1024;
/// With a pause after so many, they are asked for no faster than the memory can send them.
const STEP_LINES: usize = 4;

#[derive(Clone, Copy, Default)]
pub(super) struct Ahead {
    /// Mere addresses, which may outlive their memory: nothing is ever read through them.
    streams: [usize; STREAMS],
    lines_left: usize,
}

impl Ahead {
    pub fn new(starts: [*const Line; STREAMS]) -> Self {
        Self { streams: starts.map(<*const Line>::addr), lines_left: MOST_LINES }
    }

    /// One turn of a waiting loop.
    #[inline]
    pub fn step(&mut self) {
        for _ in 0..STEP_LINES.min(self.lines_left) {
            for address in &mut self.streams {
                #[cfg(target_arch = "x86_64")]
                // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
                unsafe {
                    use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
                    _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(*address));
                }
                *address += size_of::<Line>();
            }
            self.lines_left -= 1;
        }
        std::hint::spin_loop();
    }
}
