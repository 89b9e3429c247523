//! A reply that first copies the words that hold the answer, and then makes a sentence of them.
//! The words are decoded under the excerpts, and the sentence is kept only if it keeps them.

use super::evidence::Evidence;
use crate::chat::reading::{NOT_FOUND, SENTENCE};
use crate::message::ToolOutput;
use crate::prose;

/// All in logits. What it costs to leave the excerpts while copying, or to stop at mere words of the question.
const OFF_SOURCE: f32 = -12.0;
/// What it costs the sentence to begin a word that is in neither the excerpts nor the question.
const NEW_WORD: f32 = -2.0;
/// For "not found", where the excerpts lack words of the question and where they do not.
const WORDS_MISSING: f32 = 1.0;
const WORDS_THERE: f32 = -1.5;
/// For copying from a sentence that lacks the whole query, beside one that has it.
const LAG: f32 = -8.0;
/// For beginning with a word of the question. An answer seldom does, and a model that only repeats the source does.
const ECHO: f32 = -3.0;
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
    /// The same for each source, with the lean against it. The likeliest come first.
    sentences: Vec<(String, f32)>,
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
    pub fn new(evidence: &Evidence, outputs: &[ToolOutput]) -> Self {
        let shown = &Vec::from_iter(outputs.iter().map(|output| output.text.as_str())).join("\n");
        let asked: Vec<_> = evidence.question.words.iter().filter(|word| !prose::is_little(word)).collect();
        let lagging = outputs.iter().flat_map(|output| output.sources.iter().zip(&output.lags));
        let mut sentences: Vec<_> = lagging.map(|(source, lag)| (padded(&source.quote), LAG * lag)).collect();
        sentences.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self {
            doubt: if asked.iter().filter(|word| !evidence.has_word(word)).count() * 3 > asked.len().saturating_sub(2) {
                WORDS_MISSING
            } else {
                WORDS_THERE
            },
            excerpts: padded(shown),
            sentences,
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
        let prior = |words: &[u8]| {
            self.sentences.iter().find(|(sentence, _)| ends(sentence, words).next().is_some()).map(|(_, lean)| *lean)
        };
        match ends(&self.excerpts, &words).next() {
            _ if words.len() > 2 && NOT_FOUND.as_bytes().starts_with(&words) => {
                if is_first {
                    self.doubt
                } else {
                    0.0
                }
            }
            None => OFF_SOURCE,
            Some(_) => {
                let before = lower(written);
                let lag = prior(&words).zip(prior(&before)).map_or(0.0, |(now, before)| now - before);
                let begins_echo =
                    !offers_choice(evidence) && self.echoes(evidence, &words) && !self.echoes(evidence, &before);
                lag + if begins_echo { ECHO } else { 0.0 }
            }
        }
    }

    /// Whether, wherever the excerpts have these words, the first telling one from there on is the question's.
    fn echoes(&self, evidence: &Evidence, words: &[u8]) -> bool {
        let is_echo = |end: usize| {
            let mut rest = prose::words(self.excerpts.get(end - words.len()..).unwrap_or_default());
            rest.find(|(_, word)| !prose::is_little(word)).is_some_and(|(_, word)| evidence.question.has_word(&word))
        };
        !words.is_empty() && ends(&self.excerpts, words).all(is_echo)
    }
}

fn new_words<'a>(evidence: &'a Evidence, text: &'a str) -> impl Iterator<Item = String> {
    prose::words(text).map(|(_, word)| word).filter(|word| !prose::is_little(word) && !evidence.question.has_word(word))
}

/// Such a question holds its own answer.
fn offers_choice(evidence: &Evidence) -> bool {
    evidence.question.words.iter().any(|word| ["or", "или"].contains(&word.as_str()))
}

/// Whether `words` do more than repeat the question.
fn says_something(evidence: &Evidence, words: &str) -> bool {
    new_words(evidence, words).next().is_some() || offers_choice(evidence)
}

pub(super) fn most_words(evidence: &Evidence, words: &str) -> usize {
    evidence.question.text.split_whitespace().count()
        + EXTRA_WORDS.max(new_words(evidence, words).count() + EXTRA_WORDS / 2)
}

/// Where the clauses of `text` begin and end, as pairs around each mark between two.
fn breaks(text: &str) -> Vec<(usize, usize)> {
    let marks = [", ", "; ", ": ", " (", "—", " and ", " while "].into_iter().flat_map(|mark| text.match_indices(mark));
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
        let (first, rest): (Vec<_>, Vec<_>) = evidence
            .current()
            .iter()
            .partition(|statement| self.sentences.first().is_some_and(|(best, _)| padded(&statement.text) == *best));
        let source = first
            .into_iter()
            .chain(rest)
            .find_map(|statement| shorten(&statement.text.replace('\n', " "), words, most, true));
        sentence.and_then(own).or(source).unwrap_or_else(|| as_sentence(words))
    }
}
