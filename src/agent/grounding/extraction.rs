//! A reply that first copies the words that hold the answer, and then makes a sentence of them.
//! The sentence is kept only if it keeps those words.

use super::clauses::{self, as_sentence, count_words};
use super::evidence::{Evidence, Statement};
use super::revising::source_to_give_whole;
use crate::chat::reading::SENTENCE;
use crate::message::Place;
use crate::units::{Measure, Unit};
use crate::{fields, prose};

/// An answer is the question's words and about so many more.
const EXTRA_WORDS: usize = 11;
const FIELD_WORDS: usize = 3;

/// The words and the sentence of a reply.
pub(super) fn split(text: &str) -> (&str, Option<&str>) {
    match text.split_once('\n') {
        Some((words, rest)) => (words.trim(), rest.strip_prefix(&SENTENCE[1..]).map(str::trim)),
        None => (text.trim(), None),
    }
}

pub(super) fn usual_words(evidence: &Evidence) -> usize {
    count_words(&evidence.question.text) + EXTRA_WORDS
}

/// An answer that is long in itself needs more.
pub(super) fn most_words(evidence: &Evidence, words: &str) -> usize {
    usual_words(evidence) + evidence.new_words(words).count().saturating_sub(EXTRA_WORDS.div_ceil(2))
}

/// A run of clauses of `text` that holds `words`: the longest of the `usual` length, or else the shortest within `most`.
/// A denial or a condition that governs it stays, however long it then is.
fn shorten(text: &str, words: &str, [usual, most]: [usize; 2], may_cut_start: bool) -> Option<String> {
    let start = text.to_ascii_lowercase().find(&words.to_ascii_lowercase())?;
    let last_start = if may_cut_start { start } else { 0 };
    let runs = clauses::runs(text, most).into_iter();
    let runs = runs.filter(|run| run.start <= last_start && run.end >= start + words.len());
    let runs = Vec::from_iter(runs.map(|run| clauses::with_what_governs(text, run)));
    let longest =
        runs.iter().filter(|run| count_words(run) <= usual).max_by_key(|run| (!clauses::leans(run), run.len()));
    longest.or_else(|| runs.iter().min_by_key(|run| run.len())).map(|run| as_sentence(run))
}

/// Whether `sentence` counts a length of time from today, and no source does: a warranty "of 7 years" need not end "in 7 years".
fn counts_from_today(evidence: &Evidence, sentence: &str) -> bool {
    let is_time = |unit: &str| Unit::named(unit).is_some_and(|unit| unit.measure == Measure::Time);
    if !prose::any_among("when", &evidence.question.words) {
        return false;
    }
    prose::word_list(sentence).array_windows().any(|run @ [first, second, third]| {
        let is_counted =
            first == "in" && is_time(third) && !prose::is_little(second) || is_time(second) && third == "ago";
        let is_sourced = |statement: &Statement| statement.words.array_windows().any(|own| own == run);
        is_counted && !evidence.current().iter().any(is_sourced)
    })
}

/// The answer: the model's sentence if it has kept the words, or else the source's clause around them.
pub(super) fn conclude(evidence: &Evidence, words: &str, sentence: Option<&str>) -> String {
    let (words, most) = (words.trim_end_matches(['.', ',']), most_words(evidence, words));
    if let Some(statement) = source_to_give_whole(evidence, words) {
        return as_sentence(&statement.text.replace('\n', " "));
    }
    let usual = usual_words(evidence);
    let own = |sentence: &str| {
        // A field's name before them may go, and so may an aside at their end.
        let words = fields::name_and_value(words)
            .filter(|(name, _)| name.split(' ').count() <= FIELD_WORDS)
            .map_or(words, |(_, value)| value);
        let words = words
            .split_once(" (")
            .filter(|(_, aside)| !aside.contains(|sign: char| sign.is_ascii_digit()))
            .map_or(words, |(core, _)| core);
        let said = prose::word_list(sentence);
        let keeps = evidence.new_words(words).all(|word| said.contains(&word)) && count_words(sentence) <= most;
        let is_name_or_figure = words.split(' ').all(|word| !word.starts_with(char::is_lowercase));
        // A name or a figure has to stand as its source has it.
        shorten(sentence, words, [usual, most], false).or((keeps && !is_name_or_figure).then(|| sentence.into()))
    };
    // The words may stand in several sentences.
    let mut statements = Vec::from_iter(evidence.current());
    let held = |statement: &Statement| {
        prose::telling_words(&evidence.question.text).filter(|(_, word)| statement.has_word(word)).count()
    };
    statements.sort_by_cached_key(|statement| std::cmp::Reverse(held(statement)));
    let source =
        statements.iter().find_map(|statement| shorten(&statement.text.replace('\n', " "), words, [usual, most], true));
    // "Contacts / Ada Lang"
    let mut places = statements.iter().filter_map(|statement| Some(&statement.source.as_ref()?.place));
    let bare = places.find(|place| place.heading == words).map_or(words, Place::inner_heading);
    let sentence = sentence.filter(|sentence| !counts_from_today(evidence, sentence));
    sentence.and_then(own).or(source).unwrap_or_else(|| as_sentence(bare))
}
