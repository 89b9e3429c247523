//! A look-up: the few sentences that are likeliest to hold an answer, or none.

use super::{ArchiveTool, Recognised, show};
use crate::archive::{Ranked, Ranking, Snapshot};
use crate::message::{Kind, Source, ToolOutput};
use crate::tools::Context;
use crate::{Result, prose};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["search_archive", "query", "Looks up any fact in the user's documents."],
    examples: &[
        ("How heavy was Peter Lang?", "How heavy was Peter Lang?"),
        ("When does the lease on the garage end?", "When does the lease on the garage end?"),
        ("Which river flows through Tarvin?", "Which river flows through Tarvin?"),
    ],
    run: |archive, query, _: &Context| search(archive, query),
    recognise,
};

/// Below this share of the query, a passage is about something else.
const RELEVANT: f32 = 0.35;
/// From this share on, a question is taken to be about the archive.
const STRONG: f32 = 0.45;
const NEAR_IN_MEANING: f32 = 0.5;
/// A passage that scores this well beside the best is shown too.
const RIVAL: f32 = 0.85;
const PASSAGES_SHOWN: usize = 3;
/// A small model answers better from little text, and sooner.
const EXCERPT_CHARACTERS: usize = 500;
/// A passage this short is a line of a form, which its neighbours explain.
const SHORT_CHARACTERS: usize = 100;
const NEIGHBOURS: usize = 2;
const QUESTION_WORDS: &str =
    "what which who whom whose when where why how name кто что где когда почему сколько какой какая какие каков какова";

impl Ranking {
    fn is_relevant(&self, ranked: &Ranked) -> bool {
        ranked.coverage >= RELEVANT || ranked.similarity >= NEAR_IN_MEANING
    }

    /// Whether the words that a passage holds would seldom meet in one by chance.
    fn is_no_accident(&self, ranked: &Ranked) -> bool {
        let held: Vec<_> =
            self.words.iter().zip(&ranked.holds).filter(|(_, holds)| **holds > 0.0).map(|(word, _)| word).collect();
        let all = self.passages.max(100) as f32;
        held.len() > 1 && held.iter().map(|word| word.passages.max(1) as f32 / all).product::<f32>() * all < 0.5
    }
}

fn recognise(archive: &Snapshot, question: &str) -> Result<Recognised> {
    let opens_as_one =
        prose::words(question).next().is_some_and(|(_, first)| QUESTION_WORDS.split(' ').any(|word| word == first));
    if !(opens_as_one || question.ends_with('?'))
        || super::after_opening(question, &["can you", "could you", "would you"]).is_some()
    {
        return Ok(None);
    }
    let ranking = archive.rank(question, 1)?;
    let is_strong =
        |best: &Ranked| best.coverage >= STRONG && ranking.is_no_accident(best) || best.similarity >= NEAR_IN_MEANING;
    Ok(ranking.best.first().is_some_and(is_strong).then(|| (question.into(), false)))
}

pub(super) fn search(archive: &Snapshot, query: &str) -> Result<ToolOutput> {
    let ranking = archive.rank(query, PASSAGES_SHOWN)?;
    let Some(best) = ranking.best.first().filter(|best| ranking.is_relevant(best)) else {
        return Ok(ToolOutput::not_found("Nothing in the archive matches."));
    };
    // A decoy differs from the best in just a name or a number of the query.
    let has_names = |other: &Ranked| {
        ranking
            .words
            .iter()
            .zip(best.holds.iter().zip(&other.holds))
            .all(|(word, (best, other))| !word.word.is_name || other >= best)
    };
    let is_rival = |other: &&Ranked| {
        other.score >= RIVAL * best.score && has_names(other)
            || other.passage.document != best.passage.document
                && other.coverage >= best.coverage
                && other.similarity >= best.similarity
                && other.coverage > 0.99
    };
    let rivals: Vec<_> = ranking.best.iter().filter(is_rival).take(PASSAGES_SHOWN).collect();
    let mut sources = Vec::new();
    for (ranked, chosen) in rivals.iter().zip(best_sentences(&rivals)).filter(|(_, chosen)| !chosen.is_empty()) {
        let (passage, is_card) = (&ranked.passage, archive.is_on_card(&ranked.passage));
        let more = if is_card || passage.place.row.is_none() && passage.text.chars().count() < SHORT_CHARACTERS {
            let numbers = if is_card {
                0..usize::MAX
            } else {
                passage.number.saturating_sub(NEIGHBOURS)..passage.number + NEIGHBOURS + 1
            };
            let around = archive.passages(&passage.document, numbers)?.into_iter();
            let is_part = |other: &crate::archive::Passage| {
                other.place.heading == passage.place.heading && other.text.chars().count() < EXCERPT_CHARACTERS
            };
            around.filter(|other| is_card || is_part(other)).map(|other| other.source()).collect()
        } else {
            chosen
        };
        sources.extend(more.into_iter().filter(|source| !sources.contains(source)).collect::<Vec<_>>());
    }
    let output = show(Kind::Excerpts, sources);
    Ok(ToolOutput {
        text: format!("{}\n\n(The best {} of {} matching passages.)", output.text, rivals.len(), ranking.total),
        ..output
    })
}

/// For each passage, those of its sentences that are among the best of all, in their order.
fn best_sentences(rivals: &[&Ranked]) -> Vec<Vec<Source>> {
    let mut all = Vec::new();
    for (index, ranked) in rivals.iter().enumerate() {
        let behind = (rivals[0].score - ranked.score) / 2.0;
        all.extend(ranked.sentences.iter().map(|(range, score)| (score - behind, index, range.clone())));
    }
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut used = 0;
    all.retain(|(_, index, range)| {
        let length = rivals[*index].passage.text[range.clone()].chars().count();
        let fits = used == 0 || used + length <= EXCERPT_CHARACTERS;
        used += if fits { length } else { 0 };
        fits
    });
    all.sort_by_key(|(_, _, range)| range.start);
    let of_passage = |(index, ranked): (usize, &&Ranked)| {
        all.iter()
            .filter(|(_, own, _)| *own == index)
            .map(|(_, _, range)| ranked.passage.source().part(range.clone()))
            .collect()
    };
    rivals.iter().enumerate().map(of_passage).collect()
}
