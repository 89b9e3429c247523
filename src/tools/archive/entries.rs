//! "When did I file the tax return?" An entry of a diary has its date above it, where a small model overlooks it.

use super::Recognised;
use super::fit::GENERAL;
use crate::archive::{Passage, Ranked, Snapshot};
use crate::message::{Kind, Source, ToolOutput};
use crate::tools::Anticipation;
use crate::{Result, dates, prose};

const OPENINGS: [&str; 7] = ["when ", "which day ", "what day ", "what date ", "on what ", "когда ", "какого числа "];
/// An entry is likely to have other words for these.
const IDLE: &str = "go going went get got happen happened числа";
const ENTRIES_SHOWN: usize = 3;
/// A line this short that has a date is no sentence.
const DATE_LINE_CHARACTERS: usize = 40;
/// Of a longer entry, only the nearest sentence is quoted.
const WHOLE_CHARACTERS: usize = 400;

fn is_date_line(text: &str) -> bool {
    text.chars().count() <= DATE_LINE_CHARACTERS && !dates::find(text).is_empty()
}

fn tells_time(text: &str) -> bool {
    !dates::find(text).is_empty()
        || prose::runs(text).any(|word| word.parse().is_ok_and(|year| dates::YEARS.contains(&year)))
}

/// What to quote of a passage that has a date only in its heading or on the line above it.
fn entry(archive: &Snapshot, Ranked { passage, sentences, .. }: &Ranked) -> Result<Option<Vec<Source>>> {
    let (whole, Passage { text, document, number, place, .. }) = (passage.source(), passage);
    let first_line = text.split_once('\n').map(|(first, _)| first).filter(|first| is_date_line(first));
    let body = whole.part(first_line.map_or(0, |line| line.len() + 1)..text.len());
    if place.row.is_some() || tells_time(&body.quote) {
        return Ok(None);
    }
    let date = match first_line {
        Some(line) => Some(whole.part(0..line.len())),
        None if !dates::find(place.inner_heading()).is_empty() => None,
        None => match archive.passages(document, number.saturating_sub(1)..*number)?.pop() {
            Some(above) if is_date_line(&above.text) && above.place.heading == place.heading => Some(above.source()),
            _ => return Ok(None),
        },
    };
    let nearest = sentences.iter().max_by(|a, b| a.share.total_cmp(&b.share));
    let nearest = nearest.filter(|_| text.chars().count() > WHOLE_CHARACTERS);
    Ok(Some(date.into_iter().chain([nearest.map_or(body, |own| whole.part(own.place.clone()))]).collect()))
}

/// For a question whose words are all in a few such entries, and in no other passage.
pub(super) fn recognise(archive: &Snapshot, question: &str) -> Result<Recognised> {
    let lower = question.to_lowercase();
    if !OPENINGS.iter().any(|opening| lower.starts_with(opening)) {
        return Ok(None);
    }
    let asked = prose::telling_words(question).map(|(_, word)| word);
    let asked = Vec::from_iter(asked.filter(|word| !prose::is_among(IDLE, word) && !prose::is_among(GENERAL, word)));
    let has_all = |ranked: &&Ranked| {
        let own = prose::word_list(&format!("{} {}", ranked.passage.text, ranked.passage.place.inner_heading()));
        !asked.is_empty() && asked.iter().all(|word| prose::has_form_of(&own, word))
    };
    let ranking = archive.candidates(question)?;
    let mut fitting = Vec::from_iter(ranking.best.iter().filter(has_all));
    if !(1..=ENTRIES_SHOWN).contains(&fitting.len()) {
        return Ok(None);
    }
    fitting.sort_by_key(|ranked| (&ranked.passage.document, ranked.passage.number));
    let entries = fitting.into_iter().map(|ranked| entry(archive, ranked)).collect::<Result<Option<Vec<_>>>>()?;
    let quoted = |entries: Vec<Vec<Source>>| ToolOutput::quoting(Kind::Document, Source::joined(entries.concat()));
    Ok(entries.map(|entries| Anticipation::answered(question.into(), quoted(entries))))
}
