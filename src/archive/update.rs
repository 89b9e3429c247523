//! Brings an index up to date: reads the files that have changed, and erases those that are gone.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use rayon::prelude::*;
use tantivy::indexer::NoMergePolicy;
use tantivy::{IndexWriter, TantivyDocument, Term, doc};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::index::{BLOCK, Entry, HASH, KEY, NUMBER, Outline, TERMS};
use super::read::{MAX_BYTES, Readers, Unread, too_large};
use super::split::Block;
use super::walk::Found;
use super::{ArchiveOptions, tables, terms};
use crate::lists::boxes;
use crate::{Cancel, Result, fields};

/// This also bounds a segment, and so the cost of erasing a file's text from one.
const WRITER_BYTES: usize = 24 << 20;
const SMALL_SEGMENT_PASSAGES: u32 = 1000;
const SMALL_SEGMENTS: usize = 8;
const TITLE_BYTES: usize = 160;
/// So much is read side by side, and held in memory, before it goes to the index.
const BATCH_BYTES: u64 = 4 << 20;
const BATCH_PASSAGES: usize = 4096;

/// Returns whether `known` has changed. After an error it has not, and neither has the index.
pub(super) fn update(
    index: &tantivy::Index,
    known: &mut BTreeMap<String, Entry>,
    files: BTreeMap<String, Found>,
    ArchiveOptions { readers, progress, .. }: &ArchiveOptions,
    cancel: &Cancel,
) -> Result<bool> {
    let is_unchanged = |key: &String, found: &Found| {
        known.get(key).is_some_and(|entry| entry.version.is_some() && entry.version == version(found, readers))
    };
    let stale: Vec<_> = files.iter().filter(|(key, found)| !is_unchanged(key, found)).collect();
    let size = |found: &Found| readers.method(&found.path).and(found.stamp.clone()).map_or(0, |stamp| stamp.size);
    let (total, mut done) = (stale.iter().map(|(_, found)| size(found)).sum(), 0);
    let (mut writer, mut entries, mut rest) = (LazyWriter { index, writer: None }, Vec::new(), &stale[..]);
    while !rest.is_empty() {
        let (batch, end) = (rest, done + BATCH_BYTES);
        while let Some((_, found)) = rest.first().filter(|_| done < end) {
            (done, rest) = (done + size(found), &rest[1..]);
        }
        let batch = &batch[..batch.len() - rest.len()];
        let read: Vec<_> = batch.par_iter().map(|(key, found)| read(found, known.get(*key), readers, cancel)).collect();
        cancel.check()?;
        let mut passages = Vec::new();
        for ((key, _), (entry, blocks)) in batch.iter().zip(&read) {
            if known.get(*key).is_some_and(|old| old.outline.is_ok() && old.hash != entry.hash) {
                writer.get()?.delete_term(Term::from_field_text(KEY, key));
            }
            passages.extend(blocks.iter().enumerate().map(|(number, block)| (*key, entry, number, block)));
            entries.extend((known.get(*key) != Some(entry)).then(|| ((*key).clone(), entry.clone())));
        }
        for passages in passages.chunks(BATCH_PASSAGES) {
            let documents = passages.par_iter().map(|&(key, entry, number, block)| document(key, entry, number, block));
            for document in documents.collect::<Vec<_>>() {
                writer.get()?.add_document(document)?;
            }
        }
        progress.report("Indexing", done, total);
    }
    let gone: Vec<_> = known.keys().filter(|key| !files.contains_key(*key)).cloned().collect();
    for key in &gone {
        writer.get()?.delete_term(Term::from_field_text(KEY, key));
    }
    if let Some(mut writer) = writer.writer {
        writer.commit()?;
        compact(index, writer)?;
    }
    let has_changed = !(entries.is_empty() && gone.is_empty());
    gone.iter().for_each(|key| _ = known.remove(key));
    known.extend(entries);
    Ok(has_changed)
}

fn version(found: &Found, readers: &Readers) -> Option<u64> {
    Some(found.stamp.as_ref().ok()?.digest() ^ readers.method(&found.path).ok()?)
}

/// A file's entry, and its passages unless the index has them already.
fn read(found: &Found, old: Option<&Entry>, readers: &Readers, cancel: &Cancel) -> (Entry, Vec<Block>) {
    let unread = |reason| (Entry { version: None, hash: None, outline: Err(reason) }, Vec::new());
    let content = found.stamp.clone().and_then(|stamp| {
        let (method, mut bytes) = (readers.method(&found.path)?, Vec::new());
        if stamp.size > MAX_BYTES as u64 {
            return Err(too_large());
        }
        let file = std::fs::File::open(&found.path);
        file.and_then(|file| file.take(MAX_BYTES as u64).read_to_end(&mut bytes)).map_err(|error| error.to_string())?;
        Ok((stamp, Some(xxh3_64_with_seed(&bytes, method)), bytes))
    });
    let (stamp, hash, bytes) = match content {
        Ok(content) => content,
        Err(reason) => return unread(reason),
    };
    let version = version(found, readers).filter(|_| stamp.is_settled());
    if let Some(old) = old.filter(|old| old.hash == hash) {
        return (Entry { version, ..old.clone() }, Vec::new());
    }
    match readers.read(&found.path, bytes, cancel) {
        Ok(blocks) => (Entry { version, hash, outline: Ok(outline(&blocks)) }, blocks),
        Err(Unread::Lasting(reason)) => (Entry { version, hash, outline: Err(reason) }, Vec::new()),
        Err(Unread::Passing(reason)) => unread(reason),
    }
}

fn outline(blocks: &[Block]) -> Outline {
    let lines = blocks.iter().flat_map(|first| first.place.heading.split(" / ").chain(first.text.lines()));
    let title = lines.into_iter().find(|line| !line.is_empty()).unwrap_or_default();
    Outline {
        title: title[..title.floor_char_boundary(TITLE_BYTES)].into(),
        passages: blocks.len(),
        text_bytes: blocks.iter().map(|block| block.text.len()).sum(),
        has_table: blocks.iter().any(|block| tables::may_be_in(&block.place) && fields::is_row(&block.text)),
        language: terms::other_language(blocks.iter().map(|block| block.text.as_str())),
    }
}

fn document(key: &str, entry: &Entry, number: usize, block: &Block) -> TantivyDocument {
    let path = Path::new(key.split_once('/').unwrap_or_default().1);
    let mut all = terms::title_terms(path, &block.place);
    all.extend(terms::terms(&block.text));
    if [&block.text, block.place.inner_heading()].into_iter().any(boxes::has_things_to_do) {
        all.extend(terms::terms(boxes::TO_DO));
    }

    if let Ok(Outline { language: Some(language), .. }) = entry.outline {
        all.extend(terms::other_terms(&block.text, language));
    }
    let hash = xxh3_64_with_seed(block.text.as_bytes(), xxh3_64(block.place.heading.as_bytes()));
    let stored = serde_json::to_string(block).expect("a passage is only text and numbers");
    doc!(KEY => key, TERMS => all.join(" "), BLOCK => stored, NUMBER => number as u64, HASH => hash)
}

/// A deleted passage stays in its segment's files until the segment is written again.
fn compact(index: &tantivy::Index, mut writer: IndexWriter) -> Result<()> {
    let (small, large): (Vec<_>, Vec<_>) =
        index.searchable_segment_metas()?.into_iter().partition(|segment| segment.num_docs() < SMALL_SEGMENT_PASSAGES);
    if small.len() > SMALL_SEGMENTS || small.iter().any(|segment| segment.has_deletes()) {
        writer.merge(&Vec::from_iter(small.into_iter().map(|segment| segment.id()))).wait()?;
    } else {
        drop(small);
    }
    for id in Vec::from_iter(large.into_iter().filter(|segment| segment.has_deletes()).map(|segment| segment.id())) {
        writer.merge(&[id]).wait()?;
    }
    writer.garbage_collect_files().wait()?;
    Ok(writer.wait_merging_threads()?)
}

/// Most refreshes change nothing, and need no writer.
struct LazyWriter<'a> {
    index: &'a tantivy::Index,
    writer: Option<IndexWriter>,
}

impl LazyWriter<'_> {
    fn get(&mut self) -> Result<&IndexWriter> {
        if self.writer.is_none() {
            let writer = self.index.writer_with_num_threads(1, WRITER_BYTES)?;
            writer.set_merge_policy(Box::new(NoMergePolicy));
            self.writer = Some(writer);
        }
        Ok(self.writer.as_ref().expect("just made"))
    }
}
