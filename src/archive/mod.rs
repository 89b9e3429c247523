//! Folders of documents, searchable as they are at this moment. ruki never writes into them.

mod extract;
mod index;
mod split;
mod terms;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Serialize;

use index::Index;
pub(crate) use terms::{fold, query_terms, terms};
use walk::Folder;

use crate::message::Source;
use crate::process::lock;
use crate::{Cancel, Progress, Result};

/// About a paragraph of a document.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Passage {
    /// From the archive folder that holds the file.
    pub path: String,
    pub folder: String,
    pub line: usize,
    pub end_line: usize,
    pub page: Option<usize>,
    /// The headings above it, outermost first.
    pub heading: String,
    pub text: String,
    #[serde(skip)]
    pub(crate) document: String,
}

impl Passage {
    pub fn source(&self) -> Source {
        let Self { path, folder, line, end_line, page, text: quote, .. } = self.clone();
        Source { path, folder, line, end_line, page, quote }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Hits {
    /// How many passages match, shown or not.
    pub total: usize,
    /// Best first.
    pub hits: Vec<Passage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Contents {
    /// How many files are searchable.
    pub files: usize,
    pub skipped: Vec<Skipped>,
}

/// A file that has been read.
#[derive(Clone, Debug)]
pub(crate) struct Document {
    pub key: String,
    pub path: String,
    /// Its first line.
    pub title: String,
}

pub struct Archive {
    folders: Vec<Folder>,
    index: Mutex<Index>,
    progress: Progress,
}

impl Archive {
    /// The index is kept under `cache`, or in memory if there is no folder to write to.
    pub fn open(folders: &[PathBuf], cache: Option<&Path>, progress: Progress) -> Result<Self> {
        let folders = walk::folders(folders)?;
        Ok(Self { index: Mutex::new(Index::open(&folders, cache)?), folders, progress })
    }

    /// Reads the files that have changed, and returns the archive as it now is.
    pub fn refresh(&self, cancel: &Cancel) -> Result<Snapshot> {
        lock(&self.index).refresh(&self.folders, &self.progress, cancel)
    }
}

pub use index::{Snapshot, forget};
