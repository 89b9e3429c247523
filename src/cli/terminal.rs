//! All that reaches the terminal. Text from models, documents and tools cannot steer it.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::process::lock;
use crate::{Error, Progress, Result, Step};

/// Work that is over sooner than this needs no report.
const QUIET: Duration = Duration::from_millis(400);
/// Work on this much is announced before it begins, so that a user can refuse a download.
const LONG_BYTES: u64 = 50_000_000;

/// Spells out control characters, and those that reorder text, in JSON's way.
pub fn plain(text: &str) -> String {
    let steers = |sign: char| {
        sign.is_control() && !"\n\t".contains(sign) || matches!(sign, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().map(|sign| if steers(sign) { format!("\\u{:04x}", u32::from(sign)) } else { sign.into() }).collect()
}

/// To standard output, at once.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(plain(text).as_bytes()).and_then(|()| out.flush()).map_err(Error::io("cannot write the output"))
}

pub fn print_line(text: impl std::fmt::Display) -> Result<()> {
    print(&format!("{text}\n"))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print_line(serde_json::to_string(value).map_err(|error| Error::Input(error.to_string()))?)
}

/// To standard error. If that is closed, there is nowhere left to complain.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(plain(text).as_bytes());
}

pub fn tell_line(text: impl std::fmt::Display) {
    tell(&format!("{text}\n"));
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

struct Shown {
    task: String,
    since: Instant,
    bar: Option<ProgressBar>,
}

/// A bar on a terminal; elsewhere one line for each slow task.
pub fn progress() -> Progress {
    let current = Mutex::new(None::<Shown>);
    Progress::new(move |Step { task, done, total }| {
        let mut current = lock(&current);
        current.take_if(|shown| shown.task != task);
        let shown = current.get_or_insert_with(|| Shown { task: task.into(), since: Instant::now(), bar: None });
        if shown.bar.is_none() && (shown.since.elapsed() > QUIET || total > LONG_BYTES) {
            let style =
                ProgressStyle::with_template("{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left");
            let bar = ProgressBar::new(total).with_style(style.expect("a constant")).with_message(plain(task));
            if bar.is_hidden() {
                tell_line(format!("{task} ({})", indicatif::DecimalBytes(total)));
            }
            shown.bar = Some(bar);
        }
        shown.bar.iter().for_each(|bar| bar.set_position(done));
        // A bar clears itself when it is dropped.
        current.take_if(|_| done >= total);
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(super::plain("a\u{1b}[2J\r\u{9b}\u{202e}щ\n"), "a\\u001b[2J\\u000d\\u009b\\u202eщ\n");
    }
}
