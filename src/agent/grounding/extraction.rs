//! A reply that first copies the words that hold the answer, and then makes a sentence of them.
//! The sentence is kept only if it keeps those words.

use super::evidence::{Evidence, Statement};
use crate::chat::reading::SENTENCE;
use crate::prose;

/// An answer is the question's words and about so many more.
const EXTRA_WORDS: usize = 11;
const FIELD_WORDS: usize = 3;
/// A clause that begins so limits the answer, and is never cut off.
const LIMITS: [&str; 10] = ["but", "except", "unless", "if", "provided", "only", "но", "кроме", "если", "только"];

/// The words and the sentence of a reply.
pub(super) fn split(text: &str) -> (&str, Option<&str>) {
    match text.split_once('\n') {
        Some((words, rest)) => (words.trim(), rest.strip_prefix(&SENTENCE[1..]).map(str::trim)),
        None => (text.trim(), None),
    }
}

fn usual_words(evidence: &Evidence) -> usize {
    evidence.question.text.split_whitespace().count() + EXTRA_WORDS
}

/// An answer that is long in itself needs more.
pub(super) fn most_words(evidence: &Evidence, words: &str) -> usize {
    usual_words(evidence) + evidence.new_words(words).count().saturating_sub(EXTRA_WORDS.div_ceil(2))
}

/// Where the clauses of `text` begin and end, as pairs around each mark between two.
fn breaks(text: &str) -> Vec<(usize, usize)> {
    let marks = [", ", "; ", ": ", " (", "—", " and ", " while "].into_iter().flat_map(|mark| text.match_indices(mark));
    let limits =
        |after: usize| prose::words(&text[after..]).next().is_some_and(|(_, word)| LIMITS.contains(&word.as_str()));
    marks.map(|(at, mark)| (at, at + mark.len())).filter(|(_, after)| !limits(*after)).collect()
}

/// A run of clauses of `text` that holds `words`: the longest of the `usual` length, or else the shortest within `most`.
fn shorten(text: &str, words: &str, [usual, most]: [usize; 2], may_cut_start: bool) -> Option<String> {
    let start = text.to_ascii_lowercase().find(&words.to_ascii_lowercase())?;
    let (breaks, end) = (breaks(text), start + words.len());
    let starts = breaks
        .iter()
        .filter(|(at, after)| may_cut_start && *after <= start && !text[*at..].starts_with(' '))
        .map(|(_, after)| *after);
    let ends = || breaks.iter().map(|(at, _)| *at).filter(|at| *at >= end).chain([text.len()]);
    let runs = starts.chain([0]).flat_map(|start| ends().map(move |end| &text[start..end]));
    let length = |run: &str| run.split_whitespace().count();
    let runs =
        Vec::from_iter(runs.filter(|run| length(run) <= most && run.matches('(').count() == run.matches(')').count()));
    let longest = runs.iter().filter(|run| length(run) <= usual).max_by_key(|run| run.len());
    longest.or_else(|| runs.iter().min_by_key(|run| run.len())).map(|run| as_sentence(run))
}

pub(super) fn as_sentence(text: &str) -> String {
    // A source's line may be an item of a list, in Markdown.
    let text =
        ["- ", "* ", "• "].iter().find_map(|bullet| text.strip_prefix(bullet)).unwrap_or(text).replace(":**", ":");
    let mut letters = text.trim_start_matches("**").trim_end_matches([',', ';', ':', ' ']).chars();
    let text: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    if text.ends_with(['.', '!', '?']) || text.ends_with(".\"") { text } else { text + "." }
}

/// The answer: the model's sentence if it has kept the words, or else the source's clause around them.
pub(super) fn conclude(evidence: &Evidence, words: &str, sentence: Option<&str>) -> String {
    let (words, most) = (words.trim_end_matches(['.', ',']), most_words(evidence, words));
    let usual = usual_words(evidence);
    let own = |sentence: &str| {
        // A field's name before them may go, and so may an aside at their end.
        let words = words
            .split_once(": ")
            .filter(|(name, _)| name.split(' ').count() <= FIELD_WORDS)
            .map_or(words, |(_, value)| value);
        let words = words
            .split_once(" (")
            .filter(|(_, aside)| !aside.contains(|sign: char| sign.is_ascii_digit()))
            .map_or(words, |(core, _)| core);
        let said: Vec<_> = prose::words(sentence).map(|(_, word)| word).collect();
        let keeps =
            evidence.new_words(words).all(|word| said.contains(&word)) && sentence.split_whitespace().count() <= most;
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
    sentence.and_then(own).or(source).unwrap_or_else(|| as_sentence(words))
}
