//! The CPU's KV cache: half-precision pages of 64 tokens, allocated as the sequence grows.

use std::fs::File;
use std::io;

use half::f16;
use memmap2::{MmapMut, MmapOptions};

use super::Heads;

pub(super) const PAGE_TOKENS: usize = 64;

/// A page holds a *slab* for each layer and KV head: the keys by dimension and then token, so that
/// a vector spans tokens, followed by the values by token and then dimension.
pub struct Pages {
    heads: Heads,
    layers: usize,
    pages: Vec<MmapMut>,
}

impl Heads {
    /// A value's length in a slab: whole runs of four of the widest vectors.
    pub(super) fn padded_size(&self) -> usize {
        self.size.next_multiple_of(64)
    }

    pub(super) fn slab_len(&self) -> usize {
        PAGE_TOKENS * (self.size + self.padded_size())
    }
}

impl Pages {
    pub(super) fn new(heads: Heads, layers: usize) -> Self {
        Self { heads, layers, pages: Vec::new() }
    }

    fn layer_len(&self) -> usize {
        self.heads.kv * self.heads.slab_len()
    }

    fn page_bytes(&self) -> usize {
        self.layers * self.layer_len() * size_of::<f16>()
    }

    fn push(&mut self, page: MmapMut) {
        // Only advice: without it a page costs thousands of faults, and still works.
        #[cfg(target_os = "linux")]
        let _ = page.advise(memmap2::Advice::HugePage);
        self.pages.push(page);
    }

    pub(super) fn reserve(&mut self, tokens: usize) -> io::Result<()> {
        while self.pages.len() * PAGE_TOKENS < tokens {
            self.push(MmapMut::map_anon(self.page_bytes())?);
        }
        Ok(())
    }

    /// Takes the start of `file`, where [`Self::memory`] was saved, for the first `tokens` tokens.
    /// Nothing is copied until it is written to, and the file never changes.
    pub(super) fn map(&mut self, tokens: usize, file: &File) -> io::Result<()> {
        let (count, bytes) = (tokens.div_ceil(PAGE_TOKENS), self.page_bytes());
        if file.metadata()?.len() < (count * bytes) as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.pages.clear();
        for page in 0..count {
            // SAFETY: the file is private to the user, and ruki replaces it only by renaming.
            self.push(unsafe { MmapOptions::new().offset((page * bytes) as u64).len(bytes).map_copy(file) }?);
        }
        Ok(())
    }

    pub(super) fn slab(&self, page: usize, layer: usize, head: usize) -> &[f16] {
        let len = self.heads.slab_len();
        &bytemuck::cast_slice(&self.pages[page])[layer * self.layer_len() + head * len..][..len]
    }

    /// The slabs of all heads.
    pub(super) fn layer_mut(&mut self, page: usize, layer: usize) -> &mut [f16] {
        let len = self.layer_len();
        &mut bytemuck::cast_slice_mut(&mut self.pages[page])[layer * len..][..len]
    }

    /// The memory that holds the first `tokens` tokens, to save or check them.
    pub(super) fn memory(&mut self, tokens: usize) -> io::Result<Vec<&mut [u8]>> {
        self.reserve(tokens)?;
        Ok(self.pages[..tokens.div_ceil(PAGE_TOKENS)].iter_mut().map(|page| &mut page[..]).collect())
    }
}
