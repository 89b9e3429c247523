//! The tantivy index of a set of folders, and the manifest that says which files it holds.
//!
//! Both live in `indexes/KEY/`. The manifest knows the sizes and times of the index's files. If a
//! kill has parted the two, anything else has changed either, or their version is another, the
//! index is built anew.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tantivy::directory::error::OpenWriteError;
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::Language;
use tantivy::{ReloadPolicy, Searcher, TantivyError};

use super::update::update;
use super::walk::{self, Folder};
use super::{ArchiveOptions, meaning};
use crate::store::{self, Claim, Stamp};
use crate::{Cancel, Error, Result};

/// Raise this with any change to reading, splitting, terms or the schema.
const VERSION: u32 = 10;

pub(super) const KEY: Field = Field::from_field_id(0);
pub(super) const TERMS: Field = Field::from_field_id(1);
pub(super) const BLOCK: Field = Field::from_field_id(2);
pub(super) const NUMBER: Field = Field::from_field_id(3);
pub(super) const HASH: Field = Field::from_field_id(4);

fn schema() -> Schema {
    let mut schema = Schema::builder();
    let indexing =
        TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
    schema.add_text_field("key", STRING | STORED);
    schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
    schema.add_text_field("block", STORED);
    schema.add_u64_field("number", FAST | STORED);
    schema.add_u64_field("hash", FAST);
    schema.build()
}

impl From<TantivyError> for Error {
    fn from(error: TantivyError) -> Self {
        match error {
            // Such as a full disk. tantivy's own text for it is a dump of the structure.
            TantivyError::IoError(cause)
            | TantivyError::OpenWriteError(OpenWriteError::IoError { io_error: cause, .. }) => Self::Io {
                action: "cannot keep the search index in the cache folder".into(),
                cause: cause.kind().into(),
            },
            other => Self::Index(crate::error::first_line(&other)),
        }
    }
}

/// What is known of a file that has been read.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Outline {
    /// Its first heading or line.
    pub title: String,
    pub passages: usize,
    pub text_bytes: usize,
    pub has_table: bool,
    /// Unless it is English or Russian, which every text is stemmed as.
    pub language: Option<Language>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    /// Of the file's size and times and the way it is read. `None` if it is to be looked at regardless.
    pub version: Option<u64>,
    /// Of the content that the index holds.
    pub hash: Option<u64>,
    /// Or the reason that it was skipped.
    pub outline: Result<Outline, String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    version: u32,
    /// The [`fingerprint`] of the index that it describes.
    index: String,
    /// For each folder, the drive that it was on.
    drives: Vec<u64>,
    pub files: BTreeMap<String, Entry>,
}

pub(super) enum Index {
    OnDisk(PathBuf),
    InMemory(Box<tantivy::Index>, BTreeMap<String, Entry>),
}

/// Removes every index that covers any part of `folder`, and returns how many there were.
pub fn forget(folder: &Path, cache: &Path) -> Result<usize> {
    let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder)).map_err(Error::reading(folder))?;
    let mut removed = 0;
    for home in fs::read_dir(cache.join("indexes")).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let roots = store::read_sealed(&home.join("folders.json")).and_then(|json| serde_json::from_slice(&json).ok());
        let overlaps = |root: &String| folder.starts_with(root) || Path::new(root).starts_with(&folder);
        // A damaged index may be this folder's.
        if home.is_dir() && roots.is_none_or(|roots: Vec<String>| roots.iter().any(overlaps)) {
            let _turn = Claim::new(&home).map_err(Error::writing(&home))?;
            fs::remove_dir_all(&home).map_err(Error::writing(&home))?;
            removed += 1;
        }
    }
    Ok(removed)
}

pub(super) fn searcher(index: &tantivy::Index) -> Result<Searcher> {
    Ok(index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher())
}

impl Index {
    pub fn open(folders: &[Folder], cache: Option<&Path>) -> Self {
        let roots: Vec<_> = folders.iter().map(|folder| &folder.root).collect();
        let home = cache.map(|cache| cache.join("indexes").join(store::key(roots)));
        match home.filter(|home| Claim::new(home).is_ok()) {
            Some(home) => Self::OnDisk(home),
            None => Self::InMemory(Box::new(tantivy::Index::create_in_ram(schema())), BTreeMap::new()),
        }
    }

    pub fn home(&self) -> Option<PathBuf> {
        if let Self::OnDisk(home) = self { Some(home.clone()) } else { None }
    }

    pub fn refresh(
        &mut self,
        folders: &[Folder],
        options: &ArchiveOptions,
        cancel: &Cancel,
    ) -> Result<(Searcher, Manifest)> {
        let home = match self {
            Self::OnDisk(home) => &*home,
            Self::InMemory(index, known) => {
                update(index, known, walk::files(folders, options.cache.as_deref())?, options, cancel)?;
                return Ok((searcher(index)?, Manifest { files: known.clone(), ..Manifest::default() }));
            }
        };
        let _turn = Claim::new(home).map_err(Error::writing(home))?;
        let (files, stored) = std::thread::scope(|scope| {
            let stored = scope.spawn(|| open_stored(home));
            (walk::files(folders, options.cache.as_deref()), stored.join().unwrap_or_default())
        });
        let (files, (index, mut manifest)) = (files?, stored.map_or_else(|| create(home, folders), Ok)?);
        let drives = walk::drives(folders, &manifest.drives, &files)?;
        let has_changed = update(&index, &mut manifest.files, files, options, cancel)?;
        let searcher = searcher(&index)?;
        if has_changed || manifest.drives != drives {
            meaning::prune(home, &searcher)?;
            manifest = Manifest { version: VERSION, index: fingerprint(home, &index)?, drives, ..manifest };
            write_json(&home.join("manifest.json"), &manifest)?;
        }
        Ok((searcher, manifest))
    }
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    store::sealing(path, || store::write_json(path, value)).map_err(Error::writing(path))
}

fn fingerprint(home: &Path, index: &tantivy::Index) -> Result<String> {
    let segments = index.searchable_segment_ids()?.into_iter().map(|segment| segment.uuid_string());
    let live = BTreeSet::from_iter(segments.chain(["meta", "folders"].map(String::from)));
    let is_live = |file: &PathBuf| file.file_stem().is_some_and(|stem| live.contains(&*stem.to_string_lossy()));
    let files = fs::read_dir(home).map_err(Error::reading(home))?.flatten().map(|entry| entry.path());
    let files = BTreeSet::from_iter(files.filter(is_live));
    Ok(store::key(Vec::from_iter(files.iter().map(|file| Stamp::of(file).ok()))))
}

fn open_stored(home: &Path) -> Option<(tantivy::Index, Manifest)> {
    let manifest: Manifest = serde_json::from_slice(&store::read_sealed(&home.join("manifest.json"))?).ok()?;
    let mut index = tantivy::Index::open_in_dir(home).ok()?;
    let is_whole = manifest.version == VERSION && manifest.index == fingerprint(home, &index).ok()?;
    (is_whole && remove_uncommitted(&mut index).is_ok()).then_some((index, manifest))
}

/// A killed update leaves files that may hold deleted text, under names that the next update would take again.
fn remove_uncommitted(index: &mut tantivy::Index) -> Result<()> {
    let mut committed = index.load_metas()?.list_segment_files();
    committed.insert("meta.json".into());
    index.directory_mut().garbage_collect(|| committed)?;
    Ok(())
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
