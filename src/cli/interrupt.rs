//! Ctrl-C, and the signals that end a process.

use std::sync::Mutex;

use crate::process::{kill_children, lock};
use crate::{Cancel, Error, Result};

/// As shells report a process that Ctrl-C has ended.
const INTERRUPTED: i32 = 130;

static REPLY: Mutex<Option<Cancel>> = Mutex::new(None);

pub fn install() -> Result<()> {
    ctrlc::set_handler(raise).map_err(|error| Error::Input(format!("cannot handle Ctrl-C: {error}")))
}

/// Stops the reply of a chat, if one is being written. Otherwise it ends the process at once,
/// which is safe, since every file that ruki writes is either whole or absent.
pub fn raise() {
    match lock(&REPLY).take() {
        Some(cancel) => cancel.cancel(),
        None => {
            kill_children();
            std::process::exit(INTERRUPTED);
        }
    }
}

/// During `work`, the first interrupt only raises `cancel`.
pub fn cancelling<R>(cancel: &Cancel, work: impl FnOnce() -> R) -> R {
    cancel.reset();
    *lock(&REPLY) = Some(cancel.clone());
    let result = work();
    *lock(&REPLY) = None;
    result
}
