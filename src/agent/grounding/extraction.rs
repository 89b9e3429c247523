//! A reply that first copies the words that hold the answer, and then makes a sentence of them.
//! The words are decoded under the excerpts, and the sentence is kept only if it keeps them.

use super::evidence::{Evidence, Statement};
use crate::chat::reading::{NOT_FOUND, SENTENCE};
use crate::prose;

/// All in logits. What it costs to leave the excerpts while copying, or to stop at mere words of the question.
const OFF_SOURCE: f32 = -12.0;
/// What it costs the sentence to begin a word that is in neither the excerpts nor the question.
const NEW_WORD: f32 = -2.0;
/// For "not found", where the excerpts lack words of the question and where they do not.
const WORDS_MISSING: f32 = 1.0;
const WORDS_THERE: f32 = -1.5;
/// For copying from another sentence than the one that is most like the question.
const ELSEWHERE: f32 = -1.2;
/// An answer is the question's words and about so many more.
const EXTRA_WORDS: usize = 11;
/// A clause that begins so limits the answer, and is never cut off.
const LIMITS: [&str; 10] = ["but", "except", "unless", "if", "provided", "only", "но", "кроме", "если", "только"];

/// The words and the sentence of a reply.
pub(super) fn split(text: &str) -> (&str, Option<&str>) {
    match text.split_once('\n') {
        Some((words, rest)) => (words.trim(), rest.strip_prefix(&SENTENCE[1..]).map(str::trim)),
        None => (text.trim(), None),
    }
}

pub(super) struct Extraction {
    /// In lower case, each with a space before it and after it.
    excerpts: String,
    likeliest: String,
    vocabulary: String,
    /// The lean towards "not found".
    doubt: f32,
}

fn padded(text: &str) -> String {
    format!(" {} ", text.to_ascii_lowercase().split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The places in `text` at which `words` end, where they begin a word.
fn ends<'a>(text: &'a str, words: &'a [u8]) -> impl Iterator<Item = usize> {
    let text = text.as_bytes();
    let begins = move |at: &usize| !text[at - 1].is_ascii_alphanumeric() && text[*at..].starts_with(words);
    (1..text.len()).filter(begins).map(|at| at + words.len())
}

impl Extraction {
    pub fn new(evidence: &Evidence, shown: &str) -> Self {
        let asked: Vec<_> = evidence.question.words.iter().filter(|word| !prose::is_little(word)).collect();
        let has = |statement: &Statement, word: &str| {
            prose::words(&statement.text).any(|(_, own)| prose::is_same_word(&own, word))
        };
        // A word of the question tells the more, the fewer sentences have it.
        let worth: Vec<_> = asked
            .iter()
            .map(|word| 600 / evidence.current().iter().filter(|statement| has(statement, word)).count().max(1))
            .collect();
        let likeness = |statement: &&Statement| {
            asked.iter().zip(&worth).filter(|(word, _)| has(statement, word)).map(|(_, worth)| worth).sum::<usize>()
        };
        let likeliest = evidence.current().iter().rev().max_by_key(likeness).filter(|best| likeness(best) > 600);
        let likeliest = likeliest.map_or(shown, |statement| &statement.text);
        Self {
            doubt: if asked.iter().filter(|word| !evidence.has_word(word)).count() * 3 > asked.len().saturating_sub(2) {
                WORDS_MISSING
            } else {
                WORDS_THERE
            },
            excerpts: padded(shown),
            likeliest: padded(likeliest),
            vocabulary: padded(&format!("{shown} {}", evidence.question.text)),
        }
    }

    /// What to add to the logit of `next`, or of the reply's end, after `written`.
    pub fn lean(&self, evidence: &Evidence, written: &[u8], next: Option<&[u8]>) -> f32 {
        let lower = |bytes: &[u8]| bytes.trim_ascii_start().to_ascii_lowercase();
        if written.contains(&b'\n') {
            let Some(word) = next.and_then(|next| next.strip_prefix(b" ")).map(lower) else { return 0.0 };
            let is_known =
                ends(&self.vocabulary, &word).next().is_some() || prose::is_little(&String::from_utf8_lossy(&word));
            return if is_known { 0.0 } else { NEW_WORD };
        }
        let Some(next) = next.filter(|next| !next.starts_with(b"\n")) else {
            let words = lower(written);
            let is_whole = ends(&self.excerpts, &words)
                .any(|end| !self.excerpts.as_bytes().get(end).is_some_and(u8::is_ascii_alphanumeric));
            let may_stop =
                is_whole && says_something(evidence, &String::from_utf8_lossy(&words)) || words == NOT_FOUND.as_bytes();
            return if may_stop { 0.0 } else { OFF_SOURCE };
        };
        let words = lower(&[written, next].concat());
        let is_first = written.trim_ascii().is_empty() && !words.is_empty();
        let is_likeliest = |words: &[u8]| ends(&self.likeliest, words).next().is_some();
        match ends(&self.excerpts, &words).next() {
            _ if words.len() > 2 && NOT_FOUND.as_bytes().starts_with(&words) => {
                if is_first {
                    self.doubt
                } else {
                    0.0
                }
            }
            None => OFF_SOURCE,
            Some(_) if is_likeliest(&lower(written)) && !is_likeliest(&words) => ELSEWHERE,
            Some(_) => 0.0,
        }
    }
}

fn new_words<'a>(evidence: &'a Evidence, text: &'a str) -> impl Iterator<Item = String> {
    prose::words(text).map(|(_, word)| word).filter(|word| !prose::is_little(word) && !evidence.question.has_word(word))
}

/// Whether `words` do more than repeat the question. A question that offers a choice holds its answer.
fn says_something(evidence: &Evidence, words: &str) -> bool {
    new_words(evidence, words).next().is_some()
        || evidence.question.words.iter().any(|word| ["or", "или"].contains(&word.as_str()))
}

pub(super) fn most_words(evidence: &Evidence, words: &str) -> usize {
    evidence.question.text.split_whitespace().count()
        + EXTRA_WORDS.max(words.split_whitespace().count() + EXTRA_WORDS / 2)
}

/// Where the clauses of `text` begin and end, as pairs around each mark between two.
fn breaks(text: &str) -> Vec<(usize, usize)> {
    let marks = [", ", "; ", ": ", " (", "—", " and ", " which ", " while "]
        .into_iter()
        .flat_map(|mark| text.match_indices(mark));
    let limits =
        |after: usize| prose::words(&text[after..]).next().is_some_and(|(_, word)| LIMITS.contains(&word.as_str()));
    marks.map(|(at, mark)| (at, at + mark.len())).filter(|(_, after)| !limits(*after)).collect()
}

/// The longest run of clauses of `text` that holds `words` and is short enough.
fn shorten(text: &str, words: &str, most: usize, may_cut_start: bool) -> Option<String> {
    let start = text.to_ascii_lowercase().find(&words.to_ascii_lowercase())?;
    let (breaks, end) = (breaks(text), start + words.len());
    let starts = breaks
        .iter()
        .filter(|(at, after)| may_cut_start && *after <= start && !text[*at..].starts_with(' '))
        .map(|(_, after)| *after);
    let ends = || breaks.iter().map(|(at, _)| *at).filter(|at| *at >= end).chain([text.len()]);
    let runs = starts.chain([0]).flat_map(|start| ends().map(move |end| &text[start..end]));
    let is_fit =
        |run: &&str| run.split_whitespace().count() <= most && run.matches('(').count() == run.matches(')').count();
    runs.filter(is_fit).max_by_key(|run| run.len()).map(as_sentence)
}

fn as_sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches([',', ';', ':', ' ']).chars();
    let text: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    if text.ends_with(['.', '!', '?']) || text.ends_with(".\"") { text } else { text + "." }
}

impl Extraction {
    /// The answer: the model's sentence if it has kept the words, or else the source's clause around them.
    pub fn conclude(&self, evidence: &Evidence, words: &str, sentence: Option<&str>) -> String {
        let (words, most) = (words.trim_end_matches(['.', ',']), most_words(evidence, words));
        let own = |sentence: &str| {
            // An aside at their end may go.
            let words = words
                .split_once(" (")
                .filter(|(_, aside)| !aside.contains(|sign: char| sign.is_ascii_digit()))
                .map_or(words, |(core, _)| core);
            let said: Vec<_> = prose::words(sentence).map(|(_, word)| word).collect();
            let keeps = new_words(evidence, words).all(|word| said.contains(&word))
                && sentence.split_whitespace().count() <= most;
            let is_name_or_figure = words.split(' ').all(|word| !word.starts_with(char::is_lowercase));
            // A name or a figure has to stand as its source has it.
            shorten(sentence, words, most, false).or((keeps && !is_name_or_figure).then(|| sentence.into()))
        };
        let (first, rest): (Vec<_>, Vec<_>) =
            evidence.current().iter().partition(|statement| padded(&statement.text) == self.likeliest);
        let source = first
            .into_iter()
            .chain(rest)
            .find_map(|statement| shorten(&statement.text.replace('\n', " "), words, most, true));
        sentence.and_then(own).or(source).unwrap_or_else(|| as_sentence(words))
    }
}
