//! Tells a cache file that is as ruki wrote it from one that something else has changed.
//!
//! `FILE.seal` holds its checksum, and its size and times when that was last right. So the file is
//! read through only after those change.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{Claim, Stamp, read_in_pieces, read_json, with_suffix, write_json};

pub(super) const SUFFIX: &str = ".seal";

#[derive(Serialize, Deserialize)]
struct Seal {
    stamp: Stamp,
    checksum: u64,
}

impl Seal {
    fn of(path: &Path) -> io::Result<Self> {
        let (stamp, mut hasher) = (Stamp::of(path)?, Xxh3::new());
        read_in_pieces(path, |piece| hasher.update(piece))?;
        Ok(Self { stamp, checksum: hasher.digest() })
    }

    fn read(path: &Path) -> Option<Self> {
        read_json(&with_suffix(path, SUFFIX))
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        write_json(&with_suffix(path, SUFFIX), self)
    }

    fn fits(&self, path: &Path) -> bool {
        if Stamp::of(path).is_ok_and(|stamp| stamp == self.stamp) {
            return true;
        }
        let fresh = Self::of(path).ok().filter(|fresh| fresh.checksum == self.checksum);
        // If this fails, the next start only checks again.
        fresh.inspect(|fresh| _ = fresh.write(path)).is_some()
    }
}

/// Runs `replace`, which puts a whole new file at `path`, and seals that.
pub(crate) fn sealing(path: &Path, replace: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    replace()?;
    Seal::of(path)?.write(path)
}

impl Claim {
    /// [`Claim::write`], for [`is_sealed`] to check later.
    pub fn write_sealed(&self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        sealing(&self.path, || self.write(fill))
    }
}

pub(crate) fn is_sealed(path: &Path) -> bool {
    Seal::read(path).is_some_and(|seal| seal.fits(path))
}

/// The time is kept on the seal, since a change to the file's own would have it read through.
pub(crate) fn note_use(path: &Path) -> io::Result<()> {
    // Windows sets times only through a handle that may write.
    File::options().write(true).open(with_suffix(path, SUFFIX))?.set_modified(SystemTime::now())
}

/// When a file was sealed, or last [used](note_use). `None` for one with no seal.
pub(crate) fn last_use(path: &Path) -> Option<SystemTime> {
    with_suffix(path, SUFFIX).metadata().and_then(|seal| seal.modified()).ok()
}

/// For a model, which is dear to fetch again and may have been put there by its user: a file
/// with no seal is taken as it is.
pub(crate) fn is_undamaged(path: &Path) -> bool {
    Seal::read(path).map_or_else(|| path.is_file(), |seal| seal.fits(path))
}

/// The content of a file that was written with [`Claim::write_sealed`], unless it is damaged.
#[cfg(feature = "archive")]
pub(crate) fn read_sealed(path: &Path) -> Option<Vec<u8>> {
    is_sealed(path).then(|| std::fs::read(path).ok())?
}
