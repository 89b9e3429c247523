//! Packs a model's matrices once, and maps the stored copy at every later start.
//!
//! `packed/KEY.bin` is the matrices end to end, in the source's order. `packed/KEY.json` says what
//! it was made from.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};
use serde::{Deserialize, Serialize};

use super::Gguf;
use crate::kernels::{LAYOUT_VERSION, PackedMatrix, PackedShape, Pool};
use crate::store::{self, Claim, Stamp};
use crate::{Error, Progress, Result};

const HUGE_PAGE: usize = 2 << 20;

#[derive(Serialize, Deserialize)]
struct Record {
    layout: u32,
    source: PathBuf,
    source_stamps: Vec<Stamp>,
}

impl Record {
    fn read(path: &Path) -> Option<Self> {
        store::read_json(&path.with_extension("json"))
    }

    fn write(&self, path: &Path) -> io::Result<()> {
        store::write_json(&path.with_extension("json"), self)
    }
}

struct Packer<'a> {
    file: &'a Gguf,
    matrices: Vec<(&'a str, PackedShape)>,
    pool: &'a Pool,
    progress: &'a Progress,
}

/// Every matrix of `file` that has a packed form, by name.
pub(super) fn open(
    file: &Gguf,
    pool: &Pool,
    cache: Option<&Path>,
    progress: &Progress,
) -> Result<HashMap<String, PackedMatrix>> {
    let matrices = file.tensors().into_iter().filter_map(|(name, info)| {
        let (rows, columns) = info.shape.dims2().ok()?;
        Some((name, PackedShape::new(info.ggml_dtype, rows, columns)?))
    });
    let packer = Packer { file, matrices: matrices.collect(), pool, progress };
    if packer.matrices.is_empty() {
        return Ok(HashMap::new());
    }
    let mapping = match cache.and_then(|cache| packer.stored(&cache.join("packed")).ok()) {
        Some(mapping) => mapping,
        None => packer.in_memory().map_err(Error::io(format!("cannot load {}", file.path().display())))?,
    };
    let (mapping, mut offset) = (Arc::new(mapping), 0);
    let placed = packer.matrices.iter().map(|(name, shape)| {
        offset += shape.bytes();
        (name.to_string(), PackedMatrix::new(*shape, Arc::clone(&mapping), offset - shape.bytes()))
    });
    Ok(placed.collect())
}

impl Packer<'_> {
    fn bytes(&self) -> usize {
        self.matrices.iter().map(|(_, shape)| shape.bytes()).sum()
    }

    fn stored(&self, folder: &Path) -> io::Result<Mmap> {
        let source = self.file.path().canonicalize()?;
        let path = folder.join(store::key(&source)).with_extension("bin");
        if !self.is_current(&path) {
            let claim = Claim::new(&path)?;
            if !self.is_current(&path) {
                remove_orphans(folder)?;
                claim.write_sealed(|file| {
                    // Whole, aligned writes let the kernel cache the file in huge pages.
                    let mut pending = Vec::with_capacity(HUGE_PAGE);
                    self.pack(|mut bytes| {
                        while let Some(piece) = bytes.split_off(..HUGE_PAGE - pending.len()) {
                            pending.extend_from_slice(piece);
                            file.write_all(&pending)?;
                            pending.clear();
                        }
                        pending.write_all(bytes)
                    })?;
                    file.write_all(&pending)
                })?;
                Record { layout: LAYOUT_VERSION, source, source_stamps: self.file.stamps() }.write(&path)?;
            }
        }
        // SAFETY: the file is private to the user, and ruki replaces it only by renaming.
        let mapping = unsafe { Mmap::map(&File::open(&path)?) }?;
        advise_huge_pages(&mapping);
        if mapping.len() == self.bytes() { Ok(mapping) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    fn is_current(&self, path: &Path) -> bool {
        let is_made_from =
            |record: Record| record.layout == LAYOUT_VERSION && record.source_stamps == self.file.stamps();
        Record::read(path).is_some_and(is_made_from) && store::is_sealed(path)
    }

    fn in_memory(&self) -> io::Result<Mmap> {
        let mut mapping = MmapMut::map_anon(self.bytes())?;
        let mut rest = &mut mapping[..];
        self.pack(|bytes| rest.write_all(bytes))?;
        mapping.make_read_only()
    }

    fn pack(&self, mut sink: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        let largest = self.matrices.iter().map(|(_, shape)| shape.bytes()).max().unwrap_or_default();
        let (mut source, mut buffer, mut done) = (Vec::new(), MmapMut::map_anon(largest)?, 0);
        for (name, shape) in &self.matrices {
            self.file.read_raw(name, &mut source)?;
            let target = &mut buffer[..shape.bytes()];
            target.fill(0);
            shape.pack(self.pool, &source, target);
            sink(target)?;
            done += shape.bytes() as u64;
            self.progress.report("Packing weights for this CPU", done, self.bytes() as u64);
        }
        Ok(())
    }
}

/// Only advice: where the file system follows it, a start takes far fewer page faults.
fn advise_huge_pages(_mapping: &Mmap) {
    #[cfg(target_os = "linux")]
    let _ = _mapping.advise(memmap2::Advice::HugePage);
}

/// Frees the copies of models that are gone.
fn remove_orphans(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension() == Some("bin".as_ref()) && Record::read(&path).is_some_and(|record| !record.source.exists())
        {
            // Another process may have been quicker, or on Windows may still use it.
            let _ = store::remove(&path).and_then(|()| store::remove(&path.with_extension("json")));
        }
    }
    Ok(())
}
