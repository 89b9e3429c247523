//! Search by meaning: a vector for each passage, kept beside the index under the hash of its text.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use tantivy::{DocAddress, Searcher};

use super::Snapshot;
use super::index::HASH;
use crate::embed::Embedder;
use crate::store::{self, Claim};
use crate::{Cancel, Error, Progress, Result};

/// The number is the version of the records and of the model.
const FILE: &str = "vectors-1.bin";
const DIMENSIONS: usize = 384;
/// A search embeds so many new passages itself. More wait for [`Snapshot::embed`].
const EMBEDDED_ON_THE_WAY: usize = 128;
const BATCH: usize = 32;
const SAVE_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Record {
    hash: u64,
    scale: f32,
    codes: [[i8; 32]; DIMENSIONS / 32],
}

impl Record {
    fn new(hash: u64, vector: &[f32]) -> Self {
        let scale = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| value.abs().max(largest)) / 127.0;
        let mut codes = [[0; 32]; DIMENSIONS / 32];
        codes.as_flattened_mut().iter_mut().zip(vector).for_each(|(code, value)| *code = (value / scale).round() as i8);
        Self { hash, scale, codes }
    }

    fn cosine(&self, other: &Self) -> f32 {
        let dot: i32 = self
            .codes
            .as_flattened()
            .iter()
            .zip(other.codes.as_flattened())
            .map(|(&a, &b)| i32::from(a) * i32::from(b))
            .sum();
        dot as f32 * self.scale * other.scale
    }
}

/// The model, loaded when it is first needed.
pub(super) struct Meaning {
    folder: PathBuf,
    embedder: OnceLock<Embedder>,
}

impl Meaning {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, embedder: OnceLock::new() }
    }

    fn embedder(&self) -> Result<&Embedder> {
        if let Some(loaded) = self.embedder.get() {
            return Ok(loaded);
        }
        Embedder::load(&self.folder).map(|loaded| self.embedder.get_or_init(|| loaded))
    }
}

fn load(home: &Path) -> Vec<Record> {
    let bytes = store::read_sealed(&home.join(FILE)).unwrap_or_default();
    bytemuck::try_cast_slice(&bytes).unwrap_or_default().to_vec()
}

/// Keeps only the vectors of `live` passages. The caller holds the index's claim.
fn save(home: &Path, records: &mut Vec<Record>, live: &[(u64, DocAddress)]) -> Result<()> {
    let (path, live) = (home.join(FILE), live.iter().map(|(hash, _)| *hash).collect::<HashSet<_>>());
    records.retain(|&Record { hash, .. }| live.contains(&hash));
    let write = |claim: Claim| claim.write_sealed(|file| file.write_all(bytemuck::cast_slice(records)));
    Claim::new(&path).and_then(write).map_err(Error::writing(&path))
}

fn live(searcher: &Searcher) -> Result<Vec<(u64, DocAddress)>> {
    let mut all = Vec::new();
    for (number, segment) in (0..).zip(searcher.segment_readers()) {
        let hashes = segment.fast_fields().u64(searcher.schema().get_field_name(HASH))?;
        all.extend(segment.doc_ids_alive().filter_map(|id| Some((hashes.first(id)?, DocAddress::new(number, id)))));
    }
    Ok(all)
}

/// A vector tells something of its text, so it goes when the text does.
pub(super) fn prune(home: &Path, searcher: &Searcher) -> Result<()> {
    if home.join(FILE).exists() { save(home, &mut load(home), &live(searcher)?) } else { Ok(()) }
}

impl Snapshot {
    /// Gives every passage a vector, if there is a model for that. It can be stopped and taken up again.
    pub fn embed(&self, progress: &Progress, cancel: &Cancel) -> Result<()> {
        self.vectors(usize::MAX, progress, cancel).map(drop)
    }

    /// All vectors, with the missing ones made if they are no more than `most_new`.
    fn vectors(&self, most_new: usize, progress: &Progress, cancel: &Cancel) -> Result<Vec<Record>> {
        let Some((meaning, home)) = self.meaning.as_ref().zip(self.home.as_ref()) else { return Ok(Vec::new()) };
        let (mut records, mut missing, mut saved) = (load(home), live(&self.searcher)?, Instant::now());
        let mut seen: HashSet<_> = records.iter().map(|record| record.hash).collect();
        missing.retain(|(hash, _)| seen.insert(*hash));
        if missing.len() > most_new {
            return Ok(records);
        }
        let bytes_each = self.text_bytes() / self.searcher.num_docs().max(1);
        for (done, batch) in (0..).step_by(BATCH).zip(missing.chunks(BATCH)) {
            cancel.check()?;
            let (embedder, done) = (meaning.embedder()?, done + batch.len());
            let embed = |(hash, address): &(u64, DocAddress)| {
                let passage = self.passage(*address)?;
                let vectors = embedder.embed(&format!("{}\n{}", passage.place.heading, passage.text))?;
                Ok(Vec::from_iter(vectors.iter().map(|vector| Record::new(*hash, vector))))
            };
            records.extend(batch.par_iter().map(embed).collect::<Result<Vec<_>>>()?.concat());
            progress.report("Indexing by meaning", done as u64 * bytes_each, missing.len() as u64 * bytes_each);
            if done == missing.len() || saved.elapsed() > SAVE_EVERY {
                // Meanwhile another process may have removed passages, or the whole index.
                let _turn = Claim::new(home).map_err(Error::writing(home))?;
                let current = super::index::searcher(&tantivy::Index::open_in_dir(home)?)?;
                save(home, &mut records, &live(&current)?)?;
                saved = Instant::now();
            }
        }
        Ok(records)
    }

    /// For each passage that has a vector, how near it is to `query`, as a cosine.
    pub(super) fn similarities(&self, query: &str) -> Result<HashMap<DocAddress, f32>> {
        let records = self.vectors(EMBEDDED_ON_THE_WAY, &Progress::default(), &Cancel::default())?;
        let Some(meaning) = self.meaning.as_ref().filter(|_| !records.is_empty()) else { return Ok(HashMap::new()) };
        let query = Record::new(0, meaning.embedder()?.embed(query)?.first().map_or(&[], Vec::as_slice));
        let mut nearest = HashMap::<u64, f32>::new();
        for record in &records {
            let best = nearest.entry(record.hash).or_default();
            *best = best.max(record.cosine(&query));
        }
        Ok(live(&self.searcher)?
            .into_iter()
            .filter_map(|(hash, address)| Some((address, *nearest.get(&hash)?)))
            .collect())
    }
}
