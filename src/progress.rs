//! Reports on slow work. The library never prints.

use std::sync::Arc;

/// How far a task has come, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Step<'a> {
    pub task: &'a str,
    pub done: u64,
    pub total: u64,
}

/// Where reports go. The default drops them.
#[derive(Clone)]
pub struct Progress(Arc<dyn Fn(Step) + Send + Sync>);

impl Progress {
    pub fn new(report: impl Fn(Step) + Send + Sync + 'static) -> Self {
        Self(Arc::new(report))
    }

    pub(crate) fn report(&self, task: &str, done: u64, total: u64) {
        self.0(Step { task, done, total });
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self::new(|_| {})
    }
}
