//! Files that ruki writes: private to the user, and either whole or absent.

mod seal;

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[cfg(feature = "archive")]
pub(crate) use seal::read_sealed;
#[cfg(any(feature = "archive", feature = "hub"))]
pub(crate) use seal::sealing;
pub(crate) use seal::{is_sealed, is_undamaged, last_use, note_use};

/// The part `name` of the folder `RUKI_HOME` if that is set, and otherwise ruki's in the platform's `usual` one.
fn folder(name: &str, usual: Option<PathBuf>) -> Option<PathBuf> {
    let own = std::env::var_os("RUKI_HOME").filter(|home| !home.is_empty());
    own.map(|home| Path::new(&home).join(name)).or_else(|| Some(usual?.join("ruki")))
}

/// For what can be rebuilt or downloaded again.
pub fn cache_folder() -> Option<PathBuf> {
    folder("cache", dirs::cache_dir())
}

pub fn config_folder() -> Option<PathBuf> {
    folder("config", dirs::config_dir())
}

/// For what the user has saved.
pub fn data_folder() -> Option<PathBuf> {
    folder("data", dirs::data_local_dir())
}

pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn open_private(path: &Path, truncate: bool) -> io::Result<File> {
    create_private_folder(path.parent().unwrap_or(path))?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(truncate).open(path)
}

/// The sole right to write one path, among all processes.
pub(crate) struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    /// Waits for any other holder. That one may have written the file meanwhile, so look again.
    pub fn new(path: &Path) -> io::Result<Self> {
        let lock = open_private(&with_suffix(path, ".lock"), false)?;
        lock.lock()?;
        Ok(Self { path: path.to_owned(), _lock: lock })
    }

    /// Replaces the file in one step. The draft has a fixed name, so killed runs do not pile up.
    pub fn write(&self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let draft = with_suffix(&self.path, ".partial");
        let written = open_private(&draft, true).and_then(|mut file| {
            fill(&mut file)?;
            file.sync_all()
        });
        written.and_then(|()| fs::rename(&draft, &self.path)).inspect_err(|_| _ = fs::remove_file(&draft))
    }
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    Claim::new(path)?.write(|file| file.write_all(&serde_json::to_vec(value)?))
}

/// `None` for a file that is absent or holds something else.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Removes a file that ruki wrote, with its lock, its seal and any draft that a killed run left.
pub fn remove(path: &Path) -> io::Result<()> {
    for leftover in [".partial", ".lock", seal::SUFFIX, &format!("{}.lock", seal::SUFFIX)] {
        let _ = fs::remove_file(with_suffix(path, leftover));
    }
    fs::remove_file(path)
}

/// What changes whenever a file's content does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    modified_ns: u128,
    /// Unlike the time of modification, no program can set this one back.
    changed: (i64, i64),
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let changed = (0, 0);
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self { size: metadata.len(), modified_ns: modified.unwrap_or_default().as_nanos(), changed }
    }
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self::from(&fs::metadata(path)?))
    }

    #[cfg(feature = "archive")]
    pub fn digest(&self) -> u64 {
        let parts = [self.size, self.modified_ns as u64, self.changed.0 as u64, self.changed.1 as u64];
        xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&parts))
    }

    /// Whether a further change would show. Some file systems keep time in steps of two seconds.
    #[cfg(feature = "archive")]
    pub fn is_settled(&self) -> bool {
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        now.as_nanos().abs_diff(self.modified_ns) > 2_000_000_000 && now.as_secs().abs_diff(self.changed.0 as u64) > 2
    }
}

/// A file name that stands for `identity`.
pub(crate) fn key(identity: impl std::fmt::Debug) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(format!("{identity:?}").as_bytes()))
}

/// Passes a file's content to `consume`, a megabyte at a time.
pub(crate) fn read_in_pieces(path: &Path, mut consume: impl FnMut(&[u8])) -> io::Result<()> {
    let (mut file, mut buffer) = (File::open(path)?, vec![0; 1 << 20]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(()),
            read => consume(&buffer[..read]),
        }
    }
}

#[cfg(feature = "hub")]
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(feature = "hub")]
pub(crate) fn sha256(path: &Path) -> io::Result<String> {
    use sha2::{Digest, Sha256};

    let mut hasher = Sha256::new();
    read_in_pieces(path, |piece| hasher.update(piece))?;
    Ok(hex(&hasher.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        let claim = Claim::new(&path).unwrap();
        claim.write(|file| file.write_all(b"old")).unwrap();
        let failed = claim.write(|file| file.write_all(b"half").and(Err(io::ErrorKind::StorageFull.into())));
        assert_eq!(failed.unwrap_err().kind(), io::ErrorKind::StorageFull);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert!(!with_suffix(&path, ".partial").exists());
    }
}
