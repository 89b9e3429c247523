//! The one thread pool. A decoded token is over a hundred short jobs, so workers spin between
//! jobs and sleep only when none follows.

use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::ahead::Ahead;

/// Longer than the gap between two passes, and short enough to cost no battery.
const SPIN_BEFORE_SLEEP: Duration = Duration::from_millis(2);
const SPINS_PER_YIELD: u32 = 512;

/// Keeps a counter out of its neighbours' cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

struct Job<'a> {
    count: usize,
    task: &'a (dyn Fn(usize) + Sync),
    /// For each thread, what it is to fetch once it has nothing else to do.
    then: &'a (dyn Fn(usize) -> Option<Ahead> + Sync),
}

#[derive(Default)]
struct Shared {
    /// The open job, or null.
    job: Padded<AtomicPtr<Job<'static>>>,
    jobs_posted: Padded<AtomicUsize>,
    /// Workers that may be reading `job`.
    inside: Padded<AtomicUsize>,
    /// For each thread's share of the items, how many are taken.
    taken: Vec<Padded<AtomicUsize>>,
    panicked: AtomicBool,
    stop: AtomicBool,
}

impl Shared {
    /// Runs this thread's own share in order, which keeps its memory reads sequential, and then
    /// what is left of the others'. So a thread that has lost its core delays one item at most.
    fn drain(&self, job: &Job, thread: usize, ahead: &mut Ahead) {
        let threads = self.taken.len();
        let work = AssertUnwindSafe(|| {
            for owner in (thread..threads).chain(0..thread) {
                let (start, end) = (job.count * owner / threads, job.count * (owner + 1) / threads);
                let taken = &self.taken[owner].0;
                while start + taken.load(Relaxed) < end {
                    let item = start + taken.fetch_add(1, Relaxed);
                    if item < end {
                        (job.task)(item);
                    }
                }
            }
            *ahead = (job.then)(thread).unwrap_or(*ahead);
        });
        if catch_unwind(work).is_err() {
            self.panicked.store(true, SeqCst);
        }
    }

    fn serve(&self, thread: usize) {
        let (mut seen, mut ahead) = (0, Ahead::default());
        while !self.stop.load(SeqCst) {
            let idle_since = Instant::now();
            let posted = || self.jobs_posted.0.load(SeqCst) != seen;
            while !spin(&mut ahead, posted) && !self.stop.load(SeqCst) {
                if idle_since.elapsed() > SPIN_BEFORE_SLEEP {
                    thread::park();
                }
            }
            seen = self.jobs_posted.0.load(SeqCst);
            self.inside.0.fetch_add(1, SeqCst);
            // SAFETY: the poster clears `job` and then waits until `inside` is zero, so a pointer
            // read after the increment stays valid until the decrement.
            if let Some(job) = unsafe { self.job.0.load(SeqCst).as_ref() } {
                self.drain(job, thread, &mut ahead);
            }
            self.inside.0.fetch_sub(1, SeqCst);
        }
    }
}

/// Spins briefly. If `ready` stays false, offers the core to another program and returns false.
fn spin(ahead: &mut Ahead, ready: impl Fn() -> bool) -> bool {
    for _ in 0..SPINS_PER_YIELD {
        if ready() {
            return true;
        }
        ahead.step();
    }
    thread::yield_now();
    false
}

/// A fixed set of threads, the caller's among them.
pub struct Pool {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
    one_job_at_a_time: Mutex<()>,
}

impl Pool {
    pub fn new(threads: usize) -> std::io::Result<Self> {
        let taken = (0..threads.max(1)).map(|_| Padded::default()).collect();
        let shared = Arc::new(Shared { taken, ..Shared::default() });
        let mut pool = Self { shared, workers: Vec::new(), one_job_at_a_time: Mutex::new(()) };
        for index in 1..threads {
            let shared = Arc::clone(&pool.shared);
            let builder = thread::Builder::new().name(format!("ruki-{index}"));
            pool.workers.push(builder.spawn(move || shared.serve(index))?);
        }
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.workers.len() + 1
    }

    /// Calls `task` once for each index below `count`. Tasks must not use the pool themselves.
    pub fn parallel_for(&self, count: usize, task: impl Fn(usize) + Sync) {
        self.parallel_for_then(count, task, |_| None);
    }

    /// The same, with what each thread, by its index, is to fetch while it waits afterwards.
    pub(super) fn parallel_for_then(
        &self,
        count: usize,
        task: impl Fn(usize) + Sync,
        then: impl Fn(usize) -> Option<Ahead> + Sync,
    ) {
        if count <= 1 || self.workers.is_empty() {
            return (0..count).for_each(task);
        }
        let _turn = self.one_job_at_a_time.lock().unwrap_or_else(PoisonError::into_inner);
        let (shared, job, mut ahead) = (&*self.shared, Job { count, task: &task, then: &then }, Ahead::default());
        shared.taken.iter().for_each(|taken| taken.0.store(0, Relaxed));
        shared.job.0.store((&raw const job).cast_mut().cast(), SeqCst);
        shared.jobs_posted.0.fetch_add(1, SeqCst);
        self.workers.iter().for_each(|worker| worker.thread().unpark());
        shared.drain(&job, 0, &mut ahead);
        shared.job.0.store(std::ptr::null_mut(), SeqCst);
        while !spin(&mut ahead, || shared.inside.0.load(SeqCst) == 0) {}
        assert!(!shared.panicked.swap(false, SeqCst), "a pool task panicked");
    }

    /// Calls `task` with each chunk of `data` and the chunk's index.
    pub fn for_each_chunk<T: Send>(&self, data: &mut [T], size: usize, task: impl Fn(usize, &mut [T]) + Sync) {
        let len = data.len();
        let parts = Disjoint::new(data);
        self.parallel_for(len.div_ceil(size), |index| {
            // SAFETY: each index runs once, and chunks do not overlap.
            task(index, unsafe { parts.part(index * size..len.min((index + 1) * size)) });
        });
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.stop.store(true, SeqCst);
        for worker in self.workers.drain(..) {
            worker.thread().unpark();
            // A worker catches its tasks' panics, so there is no error to pass on.
            let _ = worker.join();
        }
    }
}

/// A slice that several tasks write to, each in its own places.
pub(super) struct Disjoint<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: threads reach the elements only through `part`, whose callers keep them apart.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(data: &'a mut [T]) -> Self {
        Self { start: data.as_mut_ptr(), len: data.len(), borrow: PhantomData }
    }

    /// # Safety
    /// No other live part may overlap `range`.
    #[inline(always)]
    pub unsafe fn part(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in bounds, and the caller promises exclusive use of it.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_runs_once_with_more_threads_than_cores() {
        let pool = Pool::new(7).unwrap();
        for count in 0..200 {
            let mut runs = vec![0; count];
            pool.for_each_chunk(&mut runs, 3, |_, chunk| chunk.iter_mut().for_each(|n| *n += 1));
            assert_eq!(runs, vec![1; count]);
        }
    }

    #[test]
    fn a_panic_reaches_the_caller_and_leaves_the_pool_usable() {
        let pool = Pool::new(3).unwrap();
        let failing = AssertUnwindSafe(|| pool.parallel_for(9, |item| assert_ne!(item, 7)));
        assert!(catch_unwind(failing).is_err());
        let total = AtomicUsize::new(0);
        pool.parallel_for(10, |item| _ = total.fetch_add(item, Relaxed));
        assert_eq!(total.into_inner(), 45);
    }
}
