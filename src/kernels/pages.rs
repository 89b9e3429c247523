//! The CPU's KV cache: half-precision pages of 64 tokens, allocated as the sequence grows.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use half::f16;
use memmap2::{MmapMut, MmapOptions};

use super::Heads;
use super::halves::{RUN, Run};

pub(super) const PAGE_TOKENS: usize = RUN;
/// A rewind is usually followed by as many new tokens, and fresh memory is slow.
const SPARE_TOKENS: usize = 1024;

/// A page holds a *slab* for each layer and KV head: the keys by dimension and then token, so that
/// a vector spans tokens, followed by the values: for each run of 64 dimensions, every token's.
///
/// A clone shares each page until it writes to it.
#[derive(Clone)]
pub struct Pages {
    heads: Heads,
    layers: usize,
    pages: Vec<Arc<MmapMut>>,
}

fn in_huge_pages(page: MmapMut) -> Arc<MmapMut> {
    // Only advice: without it a page costs thousands of faults, and still works.
    #[cfg(target_os = "linux")]
    let _ = page.advise(memmap2::Advice::HugePage);
    Arc::new(page)
}

fn own(page: &mut Arc<MmapMut>) -> &mut [u8] {
    Arc::get_mut(page).expect("a page is reserved before it is written")
}

fn copy_anew(page: &mut Arc<MmapMut>) -> io::Result<()> {
    let old = std::mem::replace(page, in_huge_pages(MmapMut::map_anon(page.len())?));
    own(page).copy_from_slice(&old);
    Ok(())
}

impl Heads {
    /// The runs that hold one query or value.
    pub(super) fn runs(&self) -> usize {
        self.size.div_ceil(RUN)
    }

    pub(super) fn slab_len(&self) -> usize {
        self.size + PAGE_TOKENS * self.runs()
    }

    /// The memory that one layer's cache takes for so many tokens.
    pub fn cache_bytes(&self, tokens: usize) -> usize {
        tokens.div_ceil(PAGE_TOKENS) * self.kv * self.slab_len() * size_of::<Run<f16>>()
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
        self.layers * self.heads.cache_bytes(PAGE_TOKENS)
    }

    pub(super) fn free_beyond(&mut self, tokens: usize) {
        self.pages.truncate(tokens.div_ceil(PAGE_TOKENS));
    }

    /// Makes the pages of these positions writable, and frees those far beyond.
    pub(super) fn reserve(&mut self, positions: Range<usize>) -> io::Result<()> {
        let (count, bytes) = (positions.end.div_ceil(PAGE_TOKENS), self.page_bytes());
        self.free_beyond(positions.end + SPARE_TOKENS);
        while self.pages.len() < count {
            self.pages.push(in_huge_pages(MmapMut::map_anon(bytes)?));
        }
        for page in &mut self.pages[positions.start / PAGE_TOKENS..count] {
            if Arc::get_mut(page).is_none() {
                copy_anew(page)?;
            }
        }
        Ok(())
    }

    /// Takes the start of `file`, where [`Self::saved`] was written, for the first `tokens` tokens, and
    /// returns how long that was. Full pages are not copied, and the file never changes.
    pub(super) fn map(&mut self, tokens: usize, file: &File) -> io::Result<usize> {
        let (count, bytes) = (tokens.div_ceil(PAGE_TOKENS), self.page_bytes());
        if file.metadata()?.len() < (count * bytes) as u64 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.pages.clear();
        for page in 0..count {
            // SAFETY: the file is private to the user, and ruki replaces it only by renaming.
            let mapping = unsafe { MmapOptions::new().offset((page * bytes) as u64).len(bytes).map_copy(file) }?;
            self.pages.push(in_huge_pages(mapping));
        }
        // New tokens would touch most of an unfilled page, and one copy is cheaper than a fault for each part.
        self.pages[tokens / PAGE_TOKENS..].iter_mut().try_for_each(copy_anew)?;
        Ok(count * bytes)
    }

    pub(super) fn slab(&self, page: usize, layer: usize, head: usize) -> &[Run<f16>] {
        let len = self.heads.slab_len();
        &bytemuck::cast_slice(&self.pages[page][..])[layer * self.layer_len() + head * len..][..len]
    }

    /// The slabs of all heads.
    pub(super) fn layer_mut(&mut self, page: usize, layer: usize) -> &mut [Run<f16>] {
        let len = self.layer_len();
        &mut bytemuck::cast_slice_mut(own(&mut self.pages[page]))[layer * len..][..len]
    }

    /// The memory that holds the first `tokens` tokens.
    pub(super) fn saved(&self, tokens: usize) -> impl Iterator<Item = &[u8]> {
        self.pages[..tokens.div_ceil(PAGE_TOKENS)].iter().map(|page| &page[..])
    }
}
