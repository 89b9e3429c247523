//! The KV of ruki's own system prompt and tools, kept on disk so that no start reads them again.
//!
//! `prefixes/KEY.kv` is the cache's memory as it is, under a seal. It is only a saving:
//! whatever goes wrong with it, the prefix is evaluated instead.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use super::Sequence;
use crate::store::{self, Claim};

/// Raise this with any change to the cache's layout or to the arithmetic that fills it.
const VERSION: u32 = 5;
/// The most that all saved prefixes take together. The least recently used go first.
const MAX_BYTES: u64 = 1 << 30;

pub(crate) struct PrefixStore {
    folder: PathBuf,
    /// Stands for the weights and the kernels.
    engine: String,
    max_bytes: u64,
}

impl PrefixStore {
    pub fn new(cache: &Path, engine: impl std::fmt::Debug) -> Self {
        Self { folder: cache.join("prefixes"), engine: store::key(engine), max_bytes: MAX_BYTES }
    }

    fn path(&self, prefix: &[u32]) -> PathBuf {
        let identity = (VERSION, env!("CARGO_PKG_VERSION"), &self.engine, prefix);
        self.folder.join(store::key(identity)).with_extension("kv")
    }

    /// Fills an empty sequence with `prefix`, or leaves it empty and returns false.
    pub fn restore(&self, prefix: &[u32], sequence: &mut dyn Sequence) -> bool {
        let path = self.path(prefix);
        let Some(file) = File::open(&path).ok().filter(|_| store::is_sealed(&path)) else { return false };
        // SAFETY: the file is private to the user, and ruki replaces it only by renaming.
        let Ok(mapping) = (unsafe { Mmap::map(&file) }) else { return false };
        let _ = store::note_use(&path);
        sequence.restore(prefix.len(), &file, &mapping)
    }

    pub fn save(&self, prefix: &[u32], sequence: &dyn Sequence) {
        let Some(memory) = sequence.saved() else { return };
        let bytes = memory.iter().map(|part| part.len() as u64).sum();
        let write = |file: &mut File| memory.iter().try_for_each(|part| file.write_all(part));
        if let Some(room) = self.max_bytes.checked_sub(bytes) {
            let _ = self.shrink_to(room).and_then(|()| Claim::new(&self.path(prefix))?.write_sealed(write));
        }
    }

    fn shrink_to(&self, mut room: u64) -> io::Result<()> {
        store::create_private_folder(&self.folder)?;
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let (metadata, path) = entry.and_then(|entry| Ok((entry.metadata()?, entry.path())))?;
            if path.extension().is_some_and(|extension| extension == "kv" || extension == "partial") {
                files.push((std::cmp::Reverse(store::last_use(&path)), metadata.len(), path));
            }
        }
        files.sort();
        for (_, bytes, path) in files {
            match room.checked_sub(bytes) {
                Some(left) => room = left,
                None => store::remove(&path)?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::UNIX_EPOCH;

    use super::*;
    use crate::{Cancel, Result};

    struct Memory([u8; 100]);

    impl Sequence for Memory {
        fn forward(&mut self, _: &[u32], _: usize, _: &Cancel) -> Result<Vec<Vec<f32>>> {
            unreachable!()
        }

        fn rewind(&mut self, position: usize) -> usize {
            position
        }

        fn saved(&self) -> Option<Vec<std::borrow::Cow<'_, [u8]>>> {
            Some(vec![self.0[..].into()])
        }

        fn restore(&mut self, _: usize, _: &File, bytes: &[u8]) -> bool {
            self.0.copy_from_slice(bytes);
            true
        }
    }

    #[test]
    fn the_least_recently_used_prefix_goes_and_a_damaged_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let store = PrefixStore { max_bytes: 250, ..PrefixStore::new(folder.path(), "engine") };
        let restored = |token: u32| {
            let mut memory = Memory([0; 100]);
            (store.restore(&[token], &mut memory), memory.0[99])
        };
        store.save(&[1], &Memory([1; 100]));
        store.save(&[2], &Memory([2; 100]));
        for entry in fs::read_dir(&store.folder).unwrap() {
            File::options().write(true).open(entry.unwrap().path()).unwrap().set_modified(UNIX_EPOCH).unwrap();
        }
        assert_eq!(restored(1), (true, 1));
        store.save(&[3], &Memory([3; 100]));
        assert_eq!([1, 2, 3].map(restored), [(true, 1), (false, 0), (true, 3)]);
        fs::write(store.path(&[1]), [4; 100]).unwrap();
        assert_eq!(restored(1), (false, 0));
    }
}
