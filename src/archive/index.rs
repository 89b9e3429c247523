//! The tantivy index of a set of folders, and the manifest that says which files it holds.
//!
//! Both live in `indexes/KEY/`. The manifest names the commit that it describes. If a kill has
//! parted the two, or their version is another, the index is built anew.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tantivy::collector::{Count, DocSetCollector, TopDocs};
use tantivy::indexer::NoMergePolicy;
use tantivy::query::{BooleanQuery, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::{DocAddress, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, Term, doc};

use super::extract::{Format, MAX_BYTES};
use super::split::Block;
use super::walk::{self, Folder, Found};
use super::{Contents, Document, Hits, Passage, Skipped, query_terms, terms};
use crate::store::{self, Claim, Stamp};
use crate::{Cancel, Error, Progress, Result};

/// Raise this with any change to extraction, splitting, terms or the schema.
const VERSION: u32 = 1;
/// This also bounds a segment, and so the cost of erasing a file's text from one.
const WRITER_BYTES: usize = 24 << 20;
const SMALL_SEGMENT_PASSAGES: u32 = 1000;
const SMALL_SEGMENTS: usize = 8;
const TITLE_BYTES: usize = 160;

const KEY: Field = Field::from_field_id(0);
const TERMS: Field = Field::from_field_id(1);
const BLOCK: Field = Field::from_field_id(2);

fn schema() -> Schema {
    let mut schema = Schema::builder();
    let indexing =
        TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
    schema.add_text_field("key", STRING | STORED);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
    schema.add_text_field("block", STORED);
    schema.build()
}

impl From<tantivy::TantivyError> for Error {
    fn from(error: tantivy::TantivyError) -> Self {
        Self::Index(crate::error::first_line(&error))
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    /// `None` if the file is to be looked at again regardless.
    stamp: Option<Stamp>,
    /// Of the content that the index holds.
    hash: Option<u64>,
    /// Or the reason that it was skipped.
    title: Result<String, String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    commit: u64,
    files: BTreeMap<String, Entry>,
}

pub(super) enum Index {
    OnDisk(PathBuf),
    InMemory(Box<tantivy::Index>, Manifest),
}

/// Removes every index that covers any part of `folder`, and returns how many there were.
pub fn forget(folder: &Path, cache: &Path) -> Result<usize> {
    let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder)).map_err(Error::reading(folder))?;
    let mut removed = 0;
    for home in fs::read_dir(cache.join("indexes")).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let roots = fs::read(home.join("folders.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let overlaps = |root: &String| folder.starts_with(root) || Path::new(root).starts_with(&folder);
        if roots.is_some_and(|roots: Vec<String>| roots.iter().any(overlaps)) {
            let _turn = Claim::new(&home).map_err(Error::writing(&home))?;
            fs::remove_dir_all(&home).map_err(Error::writing(&home))?;
            removed += 1;
        }
    }
    Ok(removed)
}

impl Index {
    pub fn open(folders: &[Folder], cache: Option<&Path>) -> Result<Self> {
        let roots: Vec<_> = folders.iter().map(|folder| &folder.root).collect();
        let home = cache.map(|cache| cache.join("indexes").join(store::key(roots)));
        Ok(match home.filter(|home| Claim::new(home).is_ok()) {
            Some(home) => Self::OnDisk(home),
            None => Self::InMemory(Box::new(tantivy::Index::create_in_ram(schema())), Manifest::default()),
        })
    }

    pub fn refresh(&mut self, folders: &[Folder], progress: &Progress, cancel: &Cancel) -> Result<Snapshot> {
        let snapshot = |index: &tantivy::Index, manifest: Manifest| {
            let searcher = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
            Ok(Snapshot { searcher, files: manifest.files, folders: folders.to_vec() })
        };
        match self {
            Self::InMemory(index, known) => {
                *known = update(index, known, walk::files(folders)?, progress, cancel)?;
                snapshot(index, known.clone())
            }
            Self::OnDisk(home) => {
                let _turn = Claim::new(home).map_err(Error::writing(home))?;
                let files = walk::files(folders)?;
                let (index, known) = open_stored(home).map_or_else(|| create(home, folders), Ok)?;
                let manifest = update(&index, &known, files, progress, cancel)?;
                if manifest != known {
                    write_json(&home.join("manifest.json"), &manifest)?;
                }
                snapshot(&index, manifest)
            }
        }
    }
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = |claim: Claim| claim.write(|file| file.write_all(&serde_json::to_vec(value)?));
    Claim::new(path).and_then(write).map_err(Error::writing(path))
}

fn open_stored(home: &Path) -> Option<(tantivy::Index, Manifest)> {
    let manifest: Manifest = serde_json::from_slice(&fs::read(home.join("manifest.json")).ok()?).ok()?;
    let index = tantivy::Index::open_in_dir(home).ok()?;
    let is_whole =
        index.searchable_segments().ok()?.iter().all(|segment| tantivy::SegmentReader::open(segment).is_ok());
    (is_whole && manifest.version == VERSION && manifest.commit == index.load_metas().ok()?.opstamp)
        .then_some((index, manifest))
}

fn create(home: &Path, folders: &[Folder]) -> Result<(tantivy::Index, Manifest)> {
    if home.exists() {
        fs::remove_dir_all(home).map_err(Error::writing(home))?;
    }
    write_json(
        &home.join("folders.json"),
        &Vec::from_iter(folders.iter().map(|folder| folder.root.to_string_lossy())),
    )?;
    Ok((tantivy::Index::create_in_dir(home, schema())?, Manifest::default()))
}

/// Brings the index from `known` to `files`, and returns what it then holds.
fn update(
    index: &tantivy::Index,
    known: &Manifest,
    files: BTreeMap<String, Found>,
    progress: &Progress,
    cancel: &Cancel,
) -> Result<Manifest> {
    let unchanged = |key: &str, found: &Found| {
        known.files.get(key).filter(|entry| entry.stamp.is_some() && entry.stamp == found.stamp.clone().ok())
    };
    let size = |found: &Found| found.stamp.as_ref().map_or(0, |stamp| stamp.size);
    let total = files.iter().filter(|(key, found)| unchanged(key, found).is_none()).map(|(_, found)| size(found)).sum();
    let (mut writer, mut done) = (LazyWriter { index, writer: None }, 0);
    let mut manifest = Manifest { version: VERSION, commit: known.commit, files: BTreeMap::new() };
    for (key, found) in files {
        let entry = match unchanged(&key, &found) {
            Some(entry) => entry.clone(),
            None => {
                cancel.check()?;
                let entry = writer.replace(&key, &found, known.files.get(&key))?;
                done += size(&found);
                progress.report("Indexing", done, total);
                entry
            }
        };
        manifest.files.insert(key, entry);
    }
    for (key, _) in known.files.iter().filter(|(key, entry)| entry.hash.is_some() && !manifest.files.contains_key(*key))
    {
        writer.get()?.delete_term(Term::from_field_text(KEY, key));
    }
    if let Some(mut writer) = writer.writer {
        writer.commit()?;
        compact(index, writer)?;
        manifest.commit = index.load_metas()?.opstamp;
    }
    Ok(manifest)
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

    fn replace(&mut self, key: &str, found: &Found, old: Option<&Entry>) -> Result<Entry> {
        let content = found.stamp.clone().and_then(|stamp| {
            let format = Format::of(&found.path)?;
            if stamp.size > MAX_BYTES {
                return Err(format!("larger than {} MB", MAX_BYTES >> 20));
            }
            Ok((format, fs::read(&found.path).map_err(|error| error.to_string())?))
        });
        let hash = content.as_ref().ok().map(|(_, bytes)| xxhash_rust::xxh3::xxh3_64(bytes));
        let stamp = found.stamp.clone().ok().filter(|stamp| hash.is_some() && stamp.is_settled());
        match old.filter(|old| old.hash.is_some()) {
            Some(old) if old.hash == hash => return Ok(Entry { stamp, ..old.clone() }),
            Some(_) => _ = self.get()?.delete_term(Term::from_field_text(KEY, key)),
            None => {}
        }
        let blocks = content.and_then(|(format, bytes)| format.read(&bytes));
        let name = terms(&Path::new(key.split_once('/').unwrap_or_default().1).with_extension("").to_string_lossy());
        for block in blocks.iter().flatten() {
            let mut all = terms(&block.heading);
            all.extend(name.iter().filter(|term| !all.contains(term)).cloned().collect::<Vec<_>>());
            all.extend(terms(&block.text));
            let stored = serde_json::to_string(block).map_err(|error| Error::Index(error.to_string()))?;
            self.get()?.add_document(doc!(KEY => key, TERMS => all.join(" "), BLOCK => stored))?;
        }
        Ok(Entry { stamp, hash, title: blocks.map(|blocks| blocks.first().map(title).unwrap_or_default()) })
    }
}

fn title(first: &Block) -> String {
    let title = first.heading.split(" / ").chain(first.text.lines()).find(|line| !line.is_empty()).unwrap_or_default();
    title[..title.floor_char_boundary(TITLE_BYTES)].into()
}

/// An archive at one moment.
pub struct Snapshot {
    searcher: Searcher,
    files: BTreeMap<String, Entry>,
    folders: Vec<Folder>,
}

impl Snapshot {
    pub fn contents(&self) -> Contents {
        let skipped = self.files.iter().filter_map(|(key, entry)| {
            Some(Skipped { path: walk::locate(&self.folders, key).1.into(), reason: entry.title.clone().err()? })
        });
        let skipped: Vec<_> = skipped.collect();
        Contents { files: self.files.len() - skipped.len(), skipped }
    }

    /// The best `limit` passages by BM25. A query is only words: no sign in it has a meaning.
    pub fn search(&self, query: &str, limit: usize) -> Result<Hits> {
        let query = BooleanQuery::new_multiterms_query(
            query_terms(query).iter().map(|term| Term::from_field_text(TERMS, term)).collect(),
        );
        let shown = limit.min(self.searcher.num_docs() as usize);
        let (best, total) =
            self.searcher.search(&query, &(TopDocs::with_limit(shown.max(1)).order_by_score(), Count))?;
        Ok(Hits {
            total,
            hits: best.into_iter().take(shown).map(|(_, address)| self.passage(address)).collect::<Result<_>>()?,
        })
    }

    pub(crate) fn documents(&self) -> impl Iterator<Item = Document> {
        self.files.iter().filter_map(|(key, entry)| {
            Some(Document {
                key: key.clone(),
                path: walk::locate(&self.folders, key).1.into(),
                title: entry.title.clone().ok()?,
            })
        })
    }

    /// The first `limit` passages of a document, in order.
    pub(crate) fn passages(&self, key: &str, limit: usize) -> Result<Vec<Passage>> {
        let query = TermQuery::new(Term::from_field_text(KEY, key), IndexRecordOption::Basic);
        let mut addresses = Vec::from_iter(self.searcher.search(&query, &DocSetCollector)?);
        addresses.sort();
        let mut passages =
            addresses.into_iter().take(limit).map(|address| self.passage(address)).collect::<Result<Vec<_>>>()?;
        passages.sort_by_key(|passage| (passage.page, passage.line));
        Ok(passages)
    }

    fn passage(&self, address: DocAddress) -> Result<Passage> {
        let stored: TantivyDocument = self.searcher.doc(address)?;
        let field = |field| stored.get_first(field).and_then(|value| value.as_str()).unwrap_or_default();
        let Block { line, page, heading, text } =
            serde_json::from_str(field(BLOCK)).map_err(|error| Error::Index(error.to_string()))?;
        let ((folder, path), end_line) = (walk::locate(&self.folders, field(KEY)), line + text.matches('\n').count());
        Ok(Passage {
            path: path.into(),
            folder: folder.into(),
            line,
            end_line,
            page,
            heading,
            text,
            document: field(KEY).into(),
        })
    }
}
