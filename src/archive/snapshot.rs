//! An archive at one moment: its documents and their passages.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tantivy::collector::DocSetCollector;
use tantivy::query::{BooleanQuery, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::{DocAddress, Searcher, TantivyDocument, Term};

use super::index::{BLOCK, KEY, Manifest, NUMBER, Outline, TERMS};
use super::meaning::Meaning;
use super::split::Block;
use super::walk::{self, Folder};
use super::{Contents, Passage, Ranking, Skipped, typos};
use crate::message::Source;
use crate::{Error, Result};

/// A document this short is read whole. A card says "height" where the question says "tall", and
/// a letter names its sender only at the top.
const CARD_BYTES: usize = 1600;

pub struct Snapshot {
    pub(super) searcher: Searcher,
    pub(super) manifest: Manifest,
    pub(super) folders: Vec<Folder>,
    /// The index's folder, unless it is in memory.
    pub(super) home: Option<PathBuf>,
    pub(super) meaning: Option<Arc<Meaning>>,
    pub(super) last_ranked: Mutex<Option<(String, Ranking)>>,
}

/// A file that has been read.
#[derive(Clone, Copy)]
pub(crate) struct Document<'a> {
    pub key: &'a str,
    pub path: &'a str,
    /// Its first heading or line.
    pub title: &'a str,
}

fn having(field: Field, text: &str) -> Box<dyn Query> {
    Box::new(TermQuery::new(Term::from_field_text(field, text), IndexRecordOption::Basic))
}

impl Snapshot {
    pub fn contents(&self) -> Contents {
        let skipped = self.manifest.files.iter().filter_map(|(key, entry)| {
            Some(Skipped {
                reason: entry.outline.as_ref().err()?.clone(),
                path: walk::locate(&self.folders, key).1.into(),
            })
        });
        Contents { files: self.outlines().count(), skipped: skipped.collect() }
    }

    pub(super) fn outlines(&self) -> impl Iterator<Item = (&String, &Outline)> {
        self.manifest.files.iter().filter_map(|(key, entry)| Some((key, entry.outline.as_ref().ok()?)))
    }

    pub(super) fn text_bytes(&self) -> u64 {
        self.outlines().map(|(_, outline)| outline.text_bytes as u64).sum()
    }

    pub(crate) fn documents(&self) -> impl Iterator<Item = Document<'_>> {
        self.outlines().map(|(key, outline)| Document {
            key,
            path: walk::locate(&self.folders, key).1,
            title: &outline.title,
        })
    }

    /// Whether a passage is part of a document that is read whole. A table's rows stand alone.
    pub(crate) fn is_on_card(&self, passage: &Passage) -> bool {
        let outline = self.manifest.files.get(&passage.document).and_then(|entry| entry.outline.as_ref().ok());
        passage.place.row.is_none() && outline.is_some_and(|outline| outline.text_bytes <= CARD_BYTES)
    }

    /// The passages of a document that have these numbers, in order.
    pub(crate) fn passages(&self, key: &str, numbers: Range<usize>) -> Result<Vec<Passage>> {
        let column =
            |segment: &tantivy::SegmentReader| segment.fast_fields().u64(self.searcher.schema().get_field_name(NUMBER));
        let columns = self.searcher.segment_readers().iter().map(column).collect::<Result<Vec<_>, _>>()?;
        let is_wanted = |at: &DocAddress| {
            columns[at.segment_ord as usize].first(at.doc_id).is_some_and(|number| numbers.contains(&(number as usize)))
        };
        let all = self.matches(&*having(KEY, key))?;
        let mut passages = all.into_iter().filter(is_wanted).map(|at| self.passage(at)).collect::<Result<Vec<_>>>()?;
        passages.sort_by_key(|passage| passage.number);
        Ok(passages)
    }

    /// Every passage that has all of `terms`.
    pub(crate) fn passages_with(&self, terms: &[String]) -> Result<impl Iterator<Item = Result<Passage>>> {
        let all = self.matches(&BooleanQuery::intersection(terms.iter().map(|term| having(TERMS, term)).collect()))?;
        Ok(all.into_iter().map(|at| self.passage(at)))
    }

    /// Whether any passage of a document has `term`.
    pub(crate) fn mentions(&self, key: &str, term: &str) -> Result<bool> {
        Ok(BooleanQuery::intersection(vec![having(KEY, key), having(TERMS, term)]).count(&self.searcher)? > 0)
    }

    /// The commonest term that `unknown` may be a misspelling of.
    pub(super) fn respelled(&self, unknown: &str) -> Result<Option<String>> {
        let Some(first) = unknown.chars().next().filter(|_| typos::can_be_respelled(unknown)) else { return Ok(None) };
        let mut best = None;
        for segment in self.searcher.segment_readers() {
            let index = segment.inverted_index(TERMS)?;
            let range = index.terms().range().ge(first.to_string()).lt(format!("{first}{}", char::MAX));
            let mut terms = range.into_stream().map_err(tantivy::TantivyError::from)?;
            while let Some((term, _)) = terms.next() {
                let term = String::from_utf8_lossy(term);
                if term.len().abs_diff(unknown.len()) <= first.len_utf8() && typos::is_typo(unknown, &term) {
                    best = best.max(Some((self.searcher.doc_freq(&Term::from_field_text(TERMS, &term))?, term.into())));
                }
            }
        }
        Ok(best.map(|(_, term)| term))
    }

    /// The passage that holds `source`, with `reach` more on each side, and its place among them.
    pub fn around(&self, source: &Source, reach: usize) -> Result<Option<(Vec<Passage>, usize)>> {
        for document in self.documents().filter(|document| document.path == source.path) {
            let mut passages = self.passages(document.key, 0..usize::MAX)?;
            let holding = passages
                .iter()
                .filter(|passage| passage.folder == source.folder && passage.text.contains(&source.quote));
            let distance = |Passage { place, .. }: &&Passage| {
                let is_elsewhere = (place.page, &place.sheet) != (source.place.page, &source.place.sheet);
                (is_elsewhere, source.place.line.abs_diff(source.place.line.clamp(place.line, place.end_line)))
            };
            if let Some(at) = holding.min_by_key(distance).map(|passage| passage.number) {
                passages.retain(|passage| passage.number.abs_diff(at) <= reach);
                return Ok(Some((passages, at.min(reach))));
            }
        }
        Ok(None)
    }

    /// In the order of the store, which is compressed in runs.
    fn matches(&self, query: &dyn Query) -> Result<Vec<DocAddress>> {
        let mut addresses = Vec::from_iter(self.searcher.search(query, &DocSetCollector)?);
        addresses.sort();
        Ok(addresses)
    }

    pub(super) fn passage(&self, address: DocAddress) -> Result<Passage> {
        let stored: TantivyDocument = self.searcher.doc(address)?;
        let field = |field| stored.get_first(field).and_then(|value| value.as_str()).unwrap_or_default();
        let Block { place, text } =
            serde_json::from_str(field(BLOCK)).map_err(|error| Error::Index(error.to_string()))?;
        let number = stored.get_first(NUMBER).and_then(|value| value.as_u64()).unwrap_or(0) as usize;
        let (folder, path) = walk::locate(&self.folders, field(KEY));
        Ok(Passage { path: path.into(), folder: folder.into(), place, text, document: field(KEY).into(), number })
    }
}
