//! The KV of ruki's own system prompt and tools, kept on disk so that no start reads them again.
//!
//! `prefixes/KEY.kv` is the cache's memory as it is, and then a checksum. It is only a saving:
//! whatever goes wrong with it, the prefix is evaluated instead.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xxhash_rust::xxh3::Xxh3;

use super::Sequence;
use crate::store::{self, Claim};

/// Raise this with any change to the cache's layout or to the arithmetic that fills it.
const VERSION: u32 = 2;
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
        let Ok(mut file) = File::open(self.path(prefix)) else { return false };
        if !sequence.restore(prefix.len(), &file) {
            return false;
        }
        let (memory, mut saved) = (sequence.memory().unwrap_or_default(), [0; 8]);
        if file.seek(SeekFrom::End(-8)).and_then(|_| file.read_exact(&mut saved)).is_ok() && saved == checksum(&memory)
        {
            let _ = file.set_modified(SystemTime::now());
            return true;
        }
        // Attention multiplies masked slots by zero, which does not silence a NaN.
        memory.into_iter().for_each(|part| part.fill(0));
        sequence.rewind(0);
        false
    }

    pub fn save(&self, prefix: &[u32], sequence: &mut dyn Sequence) {
        let Some(memory) = sequence.memory() else { return };
        let bytes = memory.iter().map(|part| part.len() as u64).sum::<u64>() + 8;
        let write = |file: &mut File| {
            memory.iter().try_for_each(|part| file.write_all(part))?;
            file.write_all(&checksum(&memory))
        };
        if let Some(room) = self.max_bytes.checked_sub(bytes) {
            let _ =
                Claim::new(&self.path(prefix)).and_then(|claim| self.shrink_to(room).and_then(|()| claim.write(write)));
        }
    }

    fn shrink_to(&self, mut room: u64) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let (metadata, path) = entry.and_then(|entry| Ok((entry.metadata()?, entry.path())))?;
            files.push((std::cmp::Reverse(metadata.modified()?), metadata.len(), path));
        }
        files.sort();
        for (_, bytes, path) in files {
            match room.checked_sub(bytes) {
                Some(left) => room = left,
                None => fs::remove_file(path)?,
            }
        }
        Ok(())
    }
}

fn checksum(memory: &[&mut [u8]]) -> [u8; 8] {
    let mut hasher = Xxh3::new();
    memory.iter().for_each(|part| hasher.update(part));
    hasher.digest().to_le_bytes()
}

#[cfg(test)]
mod tests {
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

        fn memory(&mut self) -> Option<Vec<&mut [u8]>> {
            Some(vec![&mut self.0])
        }

        fn restore(&mut self, _: usize, mut file: &File) -> bool {
            file.read_exact(&mut self.0).is_ok()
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
        store.save(&[1], &mut Memory([1; 100]));
        store.save(&[2], &mut Memory([2; 100]));
        File::open(store.path(&[2])).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        store.save(&[3], &mut Memory([3; 100]));
        assert_eq!([1, 2, 3].map(restored), [(true, 1), (false, 0), (true, 3)]);
        fs::write(store.path(&[3]), [3; 108]).unwrap();
        assert_eq!(restored(3), (false, 0));
    }
}
