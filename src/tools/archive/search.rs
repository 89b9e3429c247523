//! A look-up: the passages that are worth reading for a query, or none.

use std::collections::{HashMap, HashSet};

use super::excerpt::{self, Excerpt, SHORT_CHARACTERS, is_prose};
use super::fit::{Fit, fit};
use super::{ArchiveTool, Recognised, countdown, entries, intent, items, nothing_matches, relative, rows, sections};
use crate::archive::{MEANING_WEIGHT, Passage, Ranked, Ranking, Snapshot};
use crate::message::{Kind, Source, ToolOutput};
use crate::tools::Context;
use crate::{Result, fields, prose};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["search_archive", "query", "Looks up any fact in the user's documents."],
    examples: &[("How heavy was Peter Lang?", "Peter Lang weight")],
    run: |archive, query, _: &Context| search(archive, query),
    recognise,
};

/// Below this share of the query, a passage is about something else.
pub(super) const RELEVANT: f32 = 0.31;
/// Running text is worth reading from this score on too, if its document has all the names.
const RELEVANT_SCORE: f32 = 0.8;
/// What each name that the document lacks takes off the strength of a match.
const FOREIGN_NAME: f32 = 0.8;
/// A card or a row that scores this well beside the best is shown too.
const RIVAL: f32 = 0.8;
const PASSAGES_SHOWN: usize = 3;
/// A third card is shown only if all fit in this.
const ALL_CARDS_BYTES: usize = 2700;
/// A line of a form is explained by so many passages on each side, if they are no longer than this.
const NEIGHBOURS: usize = 2;
const NEIGHBOUR_CHARACTERS: usize = 850;

fn recognise(archive: &Snapshot, question: &str, context: &Context) -> Result<Recognised> {
    if let counted @ Some(_) = countdown::recognise(archive, question, context)? {
        return Ok(counted);
    }
    for quoting in [items::recognise, entries::recognise] {
        if let quoted @ Some(_) = quoting(archive, question)? {
            return Ok(quoted);
        }
    }
    intent::recognise(archive, question, context)
}

impl Ranked {
    /// `None` for running text.
    fn fit(&self, query: &str) -> Option<Fit> {
        let Passage { text, path, place, .. } = &self.passage;
        let titles = format!("{path}\n{}\n{}", place.heading, place.sheet.as_deref().unwrap_or_default());
        match &self.card {
            Some(card) if text.lines().all(fields::is_row) => Some(rows::fit_row(query, &format!("{card}\n{titles}"))),
            Some(card) => Some(fit(query, &format!("{card}\n{titles}"))),
            None if place.row.is_some() && relative::is_anothers_row(query, text) => Some(Fit::None),
            None => place.row.map(|_| rows::fit_row(query, &format!("{text}\n{titles}"))),
        }
    }

    /// A text in another language has none of the query's names, and is judged by its meaning.
    fn strength(&self, foreign_names: usize) -> f32 {
        (self.score - FOREIGN_NAME * foreign_names as f32).max(MEANING_WEIGHT * self.similarity)
    }
}

impl Ranking {
    /// How many names of the query a passage's whole document lacks. A long text does not repeat them in each paragraph.
    fn foreign_names(&self, archive: &Snapshot, ranked: &Ranked) -> Result<usize> {
        let missing = self.words.iter().zip(&ranked.holds).filter(|(word, holds)| word.word.is_name && **holds == 0.0);
        missing
            .map(|(word, _)| Ok(usize::from(!archive.mentions(&ranked.passage.document, &word.word.terms[0])?)))
            .sum()
    }

    /// The passages from the first that is worth reading. `foreign_names` are the best one's, if that is running text.
    fn relevant(&self, foreign_names: Option<usize>) -> &[Ranked] {
        let is_near = |best: &Ranked| {
            best.share() >= RELEVANT
                || best.is_near_in_meaning()
                || foreign_names == Some(0) && best.score >= RELEVANT_SCORE
        };
        if self.best.first().is_some_and(is_near) {
            return &self.best;
        }
        // The right card is worth reading even if the question has other words for all but the name.
        let has_name = self.words.iter().any(|word| word.word.is_name);
        let is_named_card = |ranked: &Ranked| has_name && ranked.missing_names == 0 && ranked.card.is_some();
        self.best.iter().position(is_named_card).map_or(&[], |at| &self.best[at..])
    }
}

pub(super) fn search(archive: &Snapshot, query: &str) -> Result<ToolOutput> {
    let mut ranking = archive.candidates(query)?;
    let fit = |ranked: &Ranked| ranked.fit(query);
    ranking.best.retain(|ranked| fit(ranked) != Some(Fit::None));
    if ranking.best.first_chunk().is_some_and(|[best, next]| rows::are_parts_of_total(query, best, next)) {
        return Ok(nothing_matches());
    }
    let prose = ranking.best.first().filter(|best| is_prose(best));
    let foreign_names = prose.map(|best| ranking.foreign_names(archive, best)).transpose()?;
    let relevant @ [best, ..] = ranking.relevant(foreign_names) else {
        return card_in_other_letters(archive, query);
    };
    // A decoy differs from the best in just a name or a number of the query.
    let has_names = |other: &Ranked| {
        ranking
            .words
            .iter()
            .zip(best.holds.iter().zip(&other.holds))
            .all(|(word, (best, other))| !word.word.is_name || other >= best)
    };
    // Running text competes sentence by sentence, so there any passage may take part.
    let is_rival = |other: &&Ranked| {
        (other.score >= RIVAL * best.score || is_prose(best) && is_prose(other)) && has_names(other)
            || other.passage.document != best.passage.document
                && other.coverage >= best.coverage
                && other.similarity >= best.similarity
                && other.coverage > 0.99
    };
    let mut cards = HashMap::new();
    let has_room = |ranked: &&Ranked| {
        cards.insert(ranked.passage.document.clone(), ranked.card.as_ref().map_or(0, String::len));
        cards.len() < PASSAGES_SHOWN || cards.values().sum::<usize>() <= ALL_CARDS_BYTES
    };
    // A card is read whole, so its other passages take no rival's place.
    let mut seen = HashSet::new();
    let is_new = |ranked: &&Ranked| ranked.card.is_none() || seen.insert(ranked.passage.document.clone());
    let rivals: Vec<_> =
        relevant.iter().filter(is_rival).filter(is_new).take(PASSAGES_SHOWN).take_while(has_room).collect();
    let (excerpts, mut sources) = (excerpt::choose(&rivals), Vec::new());
    for run in excerpts.chunk_by(|a, b| a.rival == b.rival) {
        let own = || Vec::from_iter(run.iter().map(|excerpt| excerpt.source.clone()));
        let more = surroundings(archive, rivals[run[0].rival], query)?.unwrap_or_else(own);
        sources.extend(more.into_iter().filter(|source| !sources.contains(source)).collect::<Vec<_>>());
    }
    let mut output = ToolOutput::quoting(Kind::Excerpts, sources);
    let shown = || excerpts.iter().map(|excerpt| rivals[excerpt.rival]);
    // Above running text, a title is a wrong answer that a small model is quick to take.
    if shown().all(is_prose) {
        let passages = output.sources.chunk_by(|a, b| (&a.path, a.place.line) == (&b.path, b.place.line));
        let passages = passages.map(|run| Vec::from_iter(run.iter().map(|source| source.quote.as_str())).join(" "));
        output.text = Vec::from_iter(passages).join("\n\n");
    }
    let lag = |quote: &str| {
        let own = excerpts.iter().find(|Excerpt { source, .. }| source.quote == quote && best.card.is_none());
        own.map_or(0.0, |excerpt| excerpt.lag)
    };
    let lags = output.sources.iter().map(|source| lag(&source.quote)).collect();
    let is_loose = shown().all(|ranked| fit(ranked) == Some(Fit::Loose));
    let strength = foreign_names.filter(|_| is_prose(best)).map(|names| best.strength(names));
    Ok(ToolOutput { total: Some(ranking.total), lags, strength, is_loose, ..output })
}

/// What is read in place of a passage's sentences: its card, its list, or the lines around a line of a form.
fn surroundings(archive: &Snapshot, Ranked { passage, card, .. }: &Ranked, query: &str) -> Result<Option<Vec<Source>>> {
    if card.is_some() {
        let whole = archive.passages(&passage.document, 0..usize::MAX)?;
        let cuts = [sections::concerning, rows::concerning, relative::concerning];
        return Ok(Some(cuts.iter().fold(whole.iter().map(Passage::source).collect(), |card, cut| cut(query, card))));
    }
    if let list @ Some(_) = items::with_rest_of_list(archive, passage, query)? {
        return Ok(list);
    }
    if passage.place.row.is_some() || passage.text.chars().count() >= SHORT_CHARACTERS {
        return Ok(None);
    }
    let numbers = passage.number.saturating_sub(NEIGHBOURS)..passage.number + NEIGHBOURS + 1;
    let mut around = archive.passages(&passage.document, numbers)?;
    around.retain(|other| {
        other.place.heading == passage.place.heading && other.text.chars().count() < NEIGHBOUR_CHARACTERS
    });
    Ok(Some(around.iter().map(Passage::source).collect()))
}

/// A question in Russian may name a person whose card is in English, and the other way round.
fn card_in_other_letters(archive: &Snapshot, query: &str) -> Result<ToolOutput> {
    let names: Vec<_> = query.split(' ').skip(1).filter(|word| word.starts_with(char::is_uppercase)).collect();
    if let [card] = super::person::cards(archive, &names.join(" "))[..]
        && prose::is_russian(card.title) != prose::is_russian(query)
        && let passages = archive.passages(card.key, 0..usize::MAX)?
        && passages.iter().all(|passage| archive.is_on_card(passage))
    {
        let output = ToolOutput::quoting(Kind::Excerpts, passages.iter().map(Passage::source).collect());
        // The name is known to be the card's, though no word of it matches.
        let asked = Vec::from_iter(query.split(' ').filter(|word| !names.contains(word))).join(" ");
        let fit = fit(&asked, &output.text);
        return Ok(if fit == Fit::None {
            nothing_matches()
        } else {
            ToolOutput { is_loose: fit == Fit::Loose, ..output }
        });
    }
    Ok(nothing_matches())
}
