//! Which passages answer a query. BM25 finds candidates; they are then ordered by how much of the
//! query each holds, and holds within one sentence. Every measure is a share of the query's own
//! weight, so that thresholds stay put as an archive grows.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use tantivy::Term;
use tantivy::collector::{Count, TopDocs};
use tantivy::query::BooleanQuery;

use super::index::TERMS;
use super::terms::{Word, query_words, terms, title_terms};
use super::{Hits, Passage, Snapshot};
use crate::process::lock;
use crate::{Result, prose};

const CANDIDATES: usize = 24;
/// Rarity is judged as if there were at least so many passages. Among three, no word is rare.
const SMALLEST_ARCHIVE: u64 = 100;
/// Of a longer query, the rarest words are kept.
const MAX_WORDS: usize = 64;
/// So many of the words that the archive lacks are looked for in another spelling.
const MAX_GUESSES: usize = 6;
/// What a word counts for where only its beginning is there, as in "German" and "Germany".
const NEAR: f32 = 0.7;
/// What a word counts for in a sentence, if it is only in the headings above.
const IN_TITLE: f32 = 0.85;
/// What two words add by standing side by side as they do in the query.
const PAIR: f32 = 0.5;
/// With this much of the query in one passage, search by meaning is not worth loading its model.
const WORDS_SUFFICE: f32 = 0.75;
pub(crate) const MEANING_WEIGHT: f32 = 3.0;
/// Unrelated texts are about this near in meaning.
const UNRELATED: f32 = 0.3;
const NEAR_IN_MEANING: f32 = 0.5;
/// Each name or number of the query that a passage lacks takes this off its share.
const MISSING_NAME: f32 = 0.3;

/// A word of the query, once.
#[derive(Clone)]
pub(crate) struct Weighed {
    pub word: Word,
    /// If the archive lacks it, the term that was probably meant.
    meant: Option<String>,
    /// How many passages have it.
    pub passages: u64,
    /// Its share of the query, by rarity.
    pub weight: f32,
}

#[derive(Clone)]
pub(crate) struct Ranked {
    pub passage: Passage,
    pub score: f32,
    /// For each word, from 0 to 1: whether the passage holds it. A card counts as one passage.
    pub holds: Vec<f32>,
    /// The share of the query that it holds.
    pub coverage: f32,
    /// How many names and numbers of the query it lacks.
    pub missing_names: usize,
    /// How near it is in meaning, or 0 if that is not known.
    pub similarity: f32,
    /// The whole of its document, if that is a card.
    pub card: Option<String>,
    pub sentences: Vec<Sentence>,
}

#[derive(Clone)]
pub(crate) struct Sentence {
    pub place: Range<usize>,
    /// The share of the query that it holds.
    pub share: f32,
    /// What it lacks of the query and the sentence before it has. It may go on about that as "he" or "it".
    pub inherited: f32,
}

#[derive(Clone)]
pub(crate) struct Ranking {
    pub words: Vec<Weighed>,
    /// Neighbours in the query, as indexes of `words`.
    pairs: Vec<[usize; 2]>,
    /// How many passages the archive has, and how many of them match at all.
    pub passages: u64,
    pub total: usize,
    pub best: Vec<Ranked>,
}

impl Weighed {
    fn presence(&self, terms: &[String], may_guess: bool) -> f32 {
        let is_there =
            |test: fn(&str, &str) -> bool| self.word.terms.iter().any(|own| terms.iter().any(|term| test(own, term)));
        if is_there(|a, b| a == b) {
            1.0
        } else if is_there(prose::differ_in_ending)
            || may_guess && self.meant.as_ref().is_some_and(|meant| terms.contains(meant))
        {
            NEAR
        } else {
            0.0
        }
    }
}

impl Ranked {
    /// Its coverage, less what the missing names count against it.
    pub fn share(&self) -> f32 {
        self.coverage - MISSING_NAME * self.missing_names as f32
    }

    pub fn is_near_in_meaning(&self) -> bool {
        self.similarity >= NEAR_IN_MEANING
    }
}

impl Ranking {
    /// For each word, how much of its weight `terms` hold.
    fn held(&self, terms: &[String]) -> Vec<f32> {
        self.words.iter().map(|word| word.weight * word.presence(terms, true)).collect()
    }

    /// The share of the query that one sentence holds, given what is [held](Self::held) by its `terms` and by its title.
    fn sentence_share(&self, held: &[f32], terms: &[String], in_title: &[f32]) -> f32 {
        let with_title = |(held, in_title): (&f32, &f32)| held.max(IN_TITLE * in_title);
        // The whole section is about its title, so a sentence gains little by repeating that.
        let paired = self.pairs.iter().filter(|pair| pair.iter().any(|at| in_title[*at] == 0.0)).filter_map(|pair| {
            let [first, second] = pair.map(|at| &self.words[at]);
            let is_pair = |run: &[String]| run[0] == first.word.terms[0] && run[1..].contains(&second.word.terms[0]);
            // One little word may stand between them.
            (terms.windows(2).chain(terms.windows(3)).any(is_pair)).then(|| PAIR * first.weight.min(second.weight))
        });
        held.iter().zip(in_title).map(with_title).chain(paired).sum()
    }
}

impl Snapshot {
    /// The best `limit` passages. A query is only words: no sign in it has a meaning.
    pub fn search(&self, query: &str, limit: usize) -> Result<Hits> {
        let Ranking { total, best, .. } = self.rank(query, limit)?;
        Ok(Hits { total, hits: best.into_iter().take(limit).map(|ranked| ranked.passage).collect() })
    }

    fn weigh(&self, query: &str) -> Result<Ranking> {
        let mut languages = Vec::new();
        for language in self.outlines().filter_map(|(_, outline)| outline.language) {
            languages.extend((!languages.contains(&language)).then_some(language));
        }
        let (all, passages) = (query_words(query, &languages), self.searcher.num_docs());
        let order: Vec<_> = all.iter().map(|word| word.terms[0].clone()).collect();
        let (mut words, mut seen) = (Vec::new(), HashSet::new());
        for word in all.into_iter().filter(|word| seen.insert(word.terms[0].clone())) {
            let count = |term: &String| self.searcher.doc_freq(&Term::from_field_text(TERMS, term));
            let having = word.terms.iter().map(count).try_fold(0, |most, count| count.map(|count| count.max(most)))?;
            let weight = ((passages.max(SMALLEST_ARCHIVE) as f32 + 1.0) / (having.min(passages) as f32 + 0.5)).ln();
            words.push(Weighed { word, meant: None, passages: having, weight });
        }
        words.sort_by_key(|word| word.passages.wrapping_sub(1));
        words.truncate(MAX_WORDS);
        for unknown in words.iter_mut().filter(|word| word.passages == 0).take(MAX_GUESSES) {
            unknown.meant = self.respelled(&unknown.word.terms[0])?;
        }
        let index = |term: &String| words.iter().position(|known| known.word.terms[0] == *term);
        let mut pairs: Vec<_> = order.array_windows().filter_map(|[a, b]| Some([index(a)?, index(b)?])).collect();
        pairs.sort_unstable();
        pairs.dedup();
        Ok(Ranking { words, pairs, passages, total: 0, best: Vec::new() })
    }

    /// The candidates for a query, best first. It is ranked once, however many tools look at it.
    pub(crate) fn candidates(&self, query: &str) -> Result<Ranking> {
        if let Some((_, ranking)) = lock(&self.last_ranked).as_ref().filter(|(last, _)| last == query) {
            return Ok(ranking.clone());
        }
        let ranking = self.rank(query, CANDIDATES)?;
        *lock(&self.last_ranked) = Some((query.into(), ranking.clone()));
        Ok(ranking)
    }

    /// At least the best `limit` passages, best first.
    fn rank(&self, query: &str, limit: usize) -> Result<Ranking> {
        let mut ranking = self.weigh(query)?;
        let whole: f32 = ranking.words.iter().map(|word| word.weight).sum();
        ranking.words.iter_mut().for_each(|word| word.weight /= whole);
        let terms =
            ranking.words.iter().flat_map(|word| word.word.terms.iter().chain(&word.meant)).collect::<BTreeSet<_>>();
        let words =
            BooleanQuery::new_multiterms_query(terms.iter().map(|term| Term::from_field_text(TERMS, term)).collect());
        let limit = limit.min(ranking.passages as usize).max(CANDIDATES);
        let (top, total) = self.searcher.search(&words, &(TopDocs::with_limit(limit).order_by_score(), Count))?;
        let mut best = BTreeMap::new();
        for (bm25, address) in top {
            best.insert(address, self.judge(&ranking, self.passage(address)?, bm25 / whole)?);
        }
        if best.values().all(|ranked| ranked.coverage < WORDS_SUFFICE) {
            let similarities = self.similarities(query)?;
            let mut nearest: Vec<_> = similarities.iter().filter(|(_, similarity)| **similarity > UNRELATED).collect();
            nearest.sort_by(|a, b| b.1.total_cmp(a.1).then(a.0.cmp(b.0)));
            for (address, _) in nearest.into_iter().take(limit) {
                if !best.contains_key(address) {
                    best.insert(*address, self.judge(&ranking, self.passage(*address)?, 0.0)?);
                }
            }
            for (address, ranked) in &mut best {
                ranked.similarity = similarities.get(address).copied().unwrap_or(0.0);
                ranked.score += MEANING_WEIGHT * ranked.similarity;
            }
        }
        (ranking.total, ranking.best) = (total.max(best.len()), best.into_values().collect());
        let place = |ranked: &Ranked| (ranked.passage.document.clone(), ranked.passage.number);
        ranking.best.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| place(a).cmp(&place(b))));
        Ok(ranking)
    }

    fn judge(&self, ranking: &Ranking, passage: Passage, bm25: f32) -> Result<Ranked> {
        let mut all = title_terms(passage.path.as_ref(), &passage.place);
        let (in_title, mut sentences, mut before) = (ranking.held(&all), Vec::new(), Vec::new());
        let title_share: f32 = in_title.iter().sum();
        for place in prose::sentences(&passage.text) {
            let own = terms(&passage.text[place.clone()]);
            let held = ranking.held(&own);
            let inherited = before.iter().zip(&held).map(|(before, held)| f32::max(before - held, 0.0)).sum();
            sentences.push(Sentence { place, share: ranking.sentence_share(&held, &own, &in_title), inherited });
            all.extend(own);
            before = held;
        }
        let card = self.is_on_card(&passage).then(|| self.whole_text(&passage)).transpose()?;
        all.extend(card.iter().flat_map(|card| terms(card)));
        // A name alone finds a card or a row, so there it has to be exact.
        let is_record = card.is_some() || passage.place.row.is_some();
        let holds =
            Vec::from_iter(ranking.words.iter().map(|word| word.presence(&all, !(is_record && word.word.is_name))));
        let coverage = ranking.words.iter().zip(&holds).map(|(word, holds)| word.weight * holds).sum();
        let missing = ranking.words.iter().zip(&holds).filter(|(word, holds)| word.word.is_name && **holds == 0.0);
        let missing = Vec::from_iter(missing.map(|(word, _)| word.weight));
        let best_share = sentences.iter().map(|sentence| sentence.share).fold(0.0, f32::max);
        // A card is about what its title says, so that counts once more.
        let score = bm25 + coverage + best_share + if card.is_some() { title_share } else { 0.0 };
        // A card that lacks a name is about someone else. A longer text may have it in another paragraph.
        let foreign: f32 = missing.iter().filter(|_| card.is_some()).sum();
        let (score, missing_names) = (score * (1.0 - foreign), missing.len());
        Ok(Ranked { passage, score, holds, coverage, missing_names, similarity: 0.0, card, sentences })
    }

    fn whole_text(&self, passage: &Passage) -> Result<String> {
        let all = self.passages(&passage.document, 0..usize::MAX)?;
        Ok(all.iter().fold(String::new(), |text, other| text + "\n" + &other.place.heading + "\n" + &other.text))
    }
}
