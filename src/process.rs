//! Child programs: no shell, a deadline, capped output, and none left behind.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
use serde::Deserialize;

use crate::{Cancel, Error, Result};

/// How often a wait looks at the clock and the cancel flag.
const POLL: Duration = Duration::from_millis(5);
/// How much of the end of a child's standard error is kept, to explain a failure.
const COMPLAINT_BYTES: usize = 600;

type Group = Mutex<Box<dyn ChildWrapper>>;

static LIVING: Mutex<Vec<Weak<Group>>> = Mutex::new(Vec::new());

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills every program that ruki has started. Call it before leaving the process from a signal
/// handler: children have process groups of their own, which a terminal's Ctrl-C does not reach.
pub fn kill_children() {
    for group in lock(&LIVING).iter().filter_map(Weak::upgrade) {
        // It may have ended already.
        let _ = lock(&group).start_kill();
    }
}

/// How to start a program.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Program {
    pub command: PathBuf,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
}

/// A running program. Dropping it kills the program and all that it started.
pub(crate) struct Child {
    group: Arc<Group>,
    complaint: Arc<Mutex<Vec<u8>>>,
    complaint_closed: Mutex<mpsc::Receiver<()>>,
}

/// What a program printed, and how it ended: `None` if it was stopped for printing too much.
pub(crate) struct Finished {
    pub output: String,
    pub status: Option<ExitStatus>,
    pub complaint: String,
}

/// A moment after which to give up, unless the user gives up first.
pub(crate) struct Deadline<'a> {
    start: Instant,
    allowed: Duration,
    cancel: &'a Cancel,
}

impl<'a> Deadline<'a> {
    pub fn new(allowed: Duration, cancel: &'a Cancel) -> Self {
        Self { start: Instant::now(), allowed, cancel }
    }

    pub fn check(&self) -> Result<()> {
        self.cancel.check()?;
        if self.start.elapsed() > self.allowed { Err(Error::TimedOut(self.allowed)) } else { Ok(()) }
    }

    /// The next item, or `None` once the sender is gone.
    pub fn receive<T>(&self, receiver: &mpsc::Receiver<T>) -> Result<Option<T>> {
        loop {
            self.check()?;
            match receiver.recv_timeout(POLL) {
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                received => return Ok(received.ok()),
            }
        }
    }
}

impl Program {
    pub fn new(command: impl AsRef<Path>) -> Self {
        Self { command: command.as_ref().into(), ..Self::default() }
    }

    pub(crate) fn start(&self) -> Result<(Child, ChildStdin, ChildStdout)> {
        // Windows itself tries only `.exe`, and `npx`, which starts most MCP servers, is `npx.cmd`.
        let resolved = cfg!(windows).then(|| which::which_global(&self.command).ok()).flatten();
        let mut command = Command::new(resolved.as_ref().unwrap_or(&self.command));
        command.args(&self.args).envs(&self.env).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.cwd.iter().for_each(|folder| _ = command.current_dir(folder));
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);
        let mut living = lock(&LIVING);
        let mut group = command.spawn().map_err(Error::io(format!("cannot start {}", self.command.display())))?;
        let (Some(input), Some(output), Some(mut errors)) =
            (group.stdin().take(), group.stdout().take(), group.stderr().take())
        else {
            unreachable!("all three streams are piped");
        };
        let (group, complaint) = (Arc::new(Mutex::new(group)), Arc::new(Mutex::new(Vec::new())));
        living.retain(|group| group.strong_count() > 0);
        living.push(Arc::downgrade(&group));
        // Always drained: a program that fills the pipe would otherwise stall.
        let (tail, (closing, closed)) = (Arc::clone(&complaint), mpsc::channel());
        thread::spawn(move || {
            let (mut buffer, _closing) = ([0; 1 << 14], closing);
            while let Ok(read @ 1..) = errors.read(&mut buffer) {
                let mut tail = lock(&tail);
                tail.extend_from_slice(&buffer[..read]);
                let excess = tail.len().saturating_sub(COMPLAINT_BYTES);
                tail.drain(..excess);
            }
        });
        Ok((Child { group, complaint, complaint_closed: Mutex::new(closed) }, input, output))
    }

    /// Runs the program to its end on `input`, or until it has printed more than `max_output` bytes.
    pub(crate) fn run(&self, input: Vec<u8>, max_output: usize, deadline: &Deadline) -> Result<Finished> {
        let (child, mut stdin, stdout) = self.start()?;
        // A program need not read its input.
        thread::spawn(move || stdin.write_all(&input));
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut output = Vec::new();
            sender.send(stdout.take((max_output as u64).saturating_add(1)).read_to_end(&mut output).map(|_| output))
        });
        let failed = || Error::io(format!("cannot follow {}", self.command.display()));
        let (mut output, mut status) = (None, None);
        while status.is_none() && output.as_ref().is_none_or(|output: &Vec<u8>| output.len() <= max_output) {
            deadline.check()?;
            thread::sleep(POLL / 5);
            output = output.or(receiver.try_recv().ok().transpose().map_err(failed())?);
            status = lock(&child.group).inner_mut().try_wait().map_err(failed())?;
        }
        // Whatever it left running would hold the pipe open.
        child.kill();
        let mut output = match output {
            Some(output) => output,
            None => deadline.receive(&receiver)?.unwrap_or(Err(io::ErrorKind::BrokenPipe.into())).map_err(failed())?,
        };
        let status = status.filter(|_| output.len() <= max_output);
        output.truncate(max_output);
        Ok(Finished { output: String::from_utf8_lossy_owned(output), status, complaint: child.complaint() })
    }
}

impl Child {
    fn kill(&self) {
        let mut group = lock(&self.group);
        // Both fail only if it has ended already.
        let _ = (group.start_kill(), group.wait());
    }

    /// The end of what it wrote to standard error.
    pub fn complaint(&self) -> String {
        // A program that has just ended may have last words in the pipe.
        let _ = lock(&self.complaint_closed).recv_timeout(10 * POLL);
        String::from_utf8_lossy(&lock(&self.complaint)).trim().to_owned()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}
