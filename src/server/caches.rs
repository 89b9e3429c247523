//! The KV caches of all requests, inside one budget of memory. A request that does not fit evicts
//! idle caches, and then waits its turn.

use std::collections::VecDeque;
use std::fs::File;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use serde::Serialize;

use super::guard::Caller;
use crate::decode::{Sequence, Session};
use crate::process::lock;
use crate::{Cancel, Error, Model, Result};

/// More at once would only slow each other. A few keep a long reply from holding up a short one.
const MAX_RUNNING: usize = 4;
const MAX_IDLE: usize = 16;
const CANCEL_POLL: Duration = Duration::from_millis(20);

struct Idle {
    session: Session,
    caller: Caller,
    /// Where its last reply began. A prompt that shares this much goes on with the same conversation.
    reply_start: usize,
}

#[derive(Default)]
struct Books {
    /// The least recently used first.
    idle: VecDeque<Idle>,
    line: VecDeque<u64>,
    tickets: u64,
    running: usize,
    reserved_bytes: usize,
}

#[derive(Serialize)]
pub(super) struct Load {
    running: usize,
    waiting: usize,
    idle_caches: usize,
}

pub(super) struct Caches {
    model: Model,
    budget: usize,
    books: Mutex<Books>,
    changed: Condvar,
    turn: Arc<tokio::sync::Mutex<()>>,
}

/// The right to run, and to use so much memory.
pub(super) struct Lease<'a> {
    caches: &'a Caches,
    caller: Caller,
    bytes: usize,
    kept: Option<Idle>,
}

impl Caches {
    pub fn new(model: &Model, budget: Option<usize>) -> Result<Self> {
        let one = model.cache_bytes(model.context());
        let budget = Some(budget.unwrap_or(2 * one)).filter(|budget| *budget >= one).ok_or_else(|| {
            Error::Input(format!(
                "one full context needs {} MiB; raise --cache-mb or lower --context",
                one.div_ceil(1 << 20)
            ))
        })?;
        Ok(Self {
            model: model.clone(),
            budget,
            books: Mutex::default(),
            changed: Condvar::new(),
            turn: Arc::default(),
        })
    }

    pub fn load(&self) -> Load {
        let books = lock(&self.books);
        Load { running: books.running, waiting: books.line.len(), idle_caches: books.idle.len() }
    }

    /// Waits for room for `tokens`, and gives the cache that holds the most of `prompt`.
    pub fn lease(
        &self,
        prompt: &[u32],
        tokens: usize,
        caller: Caller,
        cancel: &Cancel,
    ) -> Result<(Lease<'_>, Session)> {
        let (bytes, mut books) = (self.model.cache_bytes(tokens.min(self.model.context())), lock(&self.books));
        let ticket = books.tickets;
        books.tickets += 1;
        books.line.push_back(ticket);
        while cancel.check().is_ok()
            && !(books.line[0] == ticket && books.running < MAX_RUNNING && books.reserved_bytes + bytes <= self.budget)
        {
            books = self.changed.wait_timeout(books, CANCEL_POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        books.line.retain(|waiting| *waiting != ticket);
        self.changed.notify_all();
        cancel.check()?;
        let session = match books.nearest(prompt, caller) {
            Some(session) => session,
            None => {
                Session::new(Box::new(InTurns(self.model.sequence()?, Arc::clone(&self.turn))), self.model.context())
            }
        };
        (books.running, books.reserved_bytes) = (books.running + 1, books.reserved_bytes + bytes);
        self.evict(&mut books);
        Ok((Lease { caches: self, caller, bytes, kept: None }, session))
    }

    fn evict(&self, books: &mut Books) {
        let bytes = |idle: &Idle| self.model.cache_bytes(idle.session.tokens().len());
        while books.idle.len() > MAX_IDLE
            || books.idle.iter().map(bytes).sum::<usize>() + books.reserved_bytes > self.budget
        {
            books.idle.pop_front();
        }
    }
}

impl Books {
    /// Another conversation's cache is forked, so that it keeps its own.
    fn nearest(&mut self, prompt: &[u32], caller: Caller) -> Option<Session> {
        let own = self.idle.iter().enumerate().filter(|(_, idle)| idle.caller == caller);
        let (shared, at) = own.map(|(at, idle)| (idle.session.shares(prompt), at)).max()?;
        if shared >= self.idle[at].reply_start {
            return self.idle.remove(at).map(|idle| idle.session);
        }
        self.idle[at].session.fork(shared)
    }
}

impl Lease<'_> {
    /// Keeps `session`, whose last `reply_tokens` the model wrote, for later requests.
    pub fn keep(mut self, session: &Session, reply_tokens: usize) {
        // A fork has no memory beyond its tokens.
        let (caller, len) = (self.caller, session.tokens().len());
        let fork = session.fork(len).filter(|fork| fork.cached() > 0);
        self.kept = fork.map(|session| Idle { session, caller, reply_start: len.saturating_sub(reply_tokens) });
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut books = lock(&self.caches.books);
        (books.running, books.reserved_bytes) = (books.running - 1, books.reserved_bytes - self.bytes);
        books.idle.extend(self.kept.take());
        self.caches.evict(&mut books);
        self.caches.changed.notify_all();
    }
}

/// Each pass uses every core, so passes take turns, in the order of their coming.
struct InTurns(Box<dyn Sequence>, Arc<tokio::sync::Mutex<()>>);

impl Sequence for InTurns {
    fn forward(&mut self, tokens: &[u32], wanted: usize, cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        let _turn = self.1.blocking_lock();
        self.0.forward(tokens, wanted, cancel)
    }

    fn rewind(&mut self, position: usize) -> usize {
        self.0.rewind(position)
    }

    fn fork(&self, position: usize) -> Option<Box<dyn Sequence>> {
        Some(Box::new(Self(self.0.fork(position)?, Arc::clone(&self.1))))
    }

    fn saved(&self) -> Option<Vec<std::borrow::Cow<'_, [u8]>>> {
        self.0.saved()
    }

    fn restore(&mut self, position: usize, file: &File, bytes: &[u8]) -> bool {
        self.0.restore(position, file, bytes)
    }
}
