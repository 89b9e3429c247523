//! Folders of documents, searchable as they are at this moment. ruki never writes into them.

mod index;
mod meaning;
pub(crate) mod names;
mod rank;
mod read;
mod snapshot;
mod split;
mod tables;
mod terms;
mod typos;
mod update;
mod walk;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::Serialize;

use index::Index;
pub use index::forget;
use meaning::Meaning;
pub(crate) use rank::{MEANING_WEIGHT, Ranked, Ranking};
#[cfg(feature = "cli")]
pub(crate) use read::decode;
pub use read::{Readers, help_read};
pub(crate) use snapshot::Document;
pub use snapshot::Snapshot;
pub(crate) use tables::{MAX_ROWS, Row, Table};
pub(crate) use terms::{query_terms, terms};
use walk::Folder;

use crate::message::{Place, Source};
use crate::process::lock;
use crate::{Cancel, Progress, Result};

/// About a paragraph of a document.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Passage {
    /// From the archive folder that holds the file.
    pub path: String,
    pub folder: String,
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
    #[serde(skip)]
    pub(crate) document: String,
    /// Among the passages of its document, from 0.
    #[serde(skip)]
    pub(crate) number: usize,
}

impl Passage {
    pub fn source(&self) -> Source {
        let Self { path, folder, place, text: quote, .. } = self.clone();
        Source { path, folder, place, quote }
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

#[derive(Clone, Default)]
pub struct ArchiveOptions {
    /// Where to keep the index. Without a folder to write to, it is kept in memory.
    pub cache: Option<PathBuf>,
    pub readers: Readers,
    /// The folder of the model for search by meaning, which also needs `cache`.
    pub embedding_model: Option<PathBuf>,
    pub progress: Progress,
}

struct State {
    index: Index,
    /// The last snapshot, and when the look at the folders began.
    latest: Option<(Instant, Arc<Snapshot>)>,
}

pub struct Archive {
    folders: Vec<Folder>,
    options: ArchiveOptions,
    meaning: Option<Arc<Meaning>>,
    state: Mutex<State>,
}

impl Archive {
    pub fn open(folders: &[PathBuf], options: ArchiveOptions) -> Result<Self> {
        let folders = walk::folders(folders)?;
        let state = Mutex::new(State { index: Index::open(&folders, options.cache.as_deref()), latest: None });
        let meaning = options.embedding_model.clone().map(|folder| Arc::new(Meaning::new(folder)));
        Ok(Self { folders, options, meaning, state })
    }

    /// Reads the files that have changed, and returns the archive as it now is.
    pub fn refresh(&self, cancel: &Cancel) -> Result<Arc<Snapshot>> {
        self.as_of(Instant::now(), cancel)
    }

    /// The archive as it was at `moment` or later.
    pub(crate) fn as_of(&self, moment: Instant, cancel: &Cancel) -> Result<Arc<Snapshot>> {
        let State { index, latest } = &mut *lock(&self.state);
        if let Some((_, snapshot)) = latest.as_ref().filter(|(began, _)| *began > moment) {
            return Ok(Arc::clone(snapshot));
        }
        // Windows cannot remove files that the old snapshot still maps.
        *latest = None;
        let began = Instant::now();
        let (searcher, manifest) = index.refresh(&self.folders, &self.options, cancel)?;
        let (folders, home, meaning) = (self.folders.clone(), index.home(), self.meaning.clone());
        let snapshot = Arc::new(Snapshot { searcher, manifest, folders, home, meaning, last_ranked: Mutex::default() });
        Ok(Arc::clone(&latest.insert((began, snapshot)).1))
    }
}
