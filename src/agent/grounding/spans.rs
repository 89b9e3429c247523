//! Which words of the excerpts answer a question. Decoding token by token would commit to a first
//! word; this weighs whole spans, by how likely the model is to copy each and by where it stands.

use std::ops::Range;

use super::claims;
use super::evidence::Evidence;
use crate::chat::Probe;
use crate::chat::reading::{NOT_FOUND, SENTENCE};
use crate::decode::log_sum_exp;
use crate::message::ToolOutput;
use crate::{Result, prose};

// The weights of a span's score, fitted by logistic regression.
/// For the log-probabilities of copying it, and of stopping after it.
const COPYING: f32 = 0.5;
const STOPPING: f32 = 1.1;
/// For a sentence that lacks the whole query, beside one that has it.
const LAG: f32 = -2.2;
/// For having all the question's words right beside it. Each word between leaves so much of that.
const NEAR_QUESTION: f32 = 3.0;
const NEARNESS_KEPT: f32 = 0.75;
/// For holding or touching the word that names what is wanted, as "year" does in "which year".
const NAMES_KIND: f32 = 1.5;
const ONLY_ECHOES: f32 = -2.0;
const SPLITS_NAME: f32 = -1.5;
const LACKS_FIGURE: f32 = -1.4;

/// Added to the log-probability of "not found", where the excerpts lack words of the question and where they do not.
/// A card is terse, and says "height" for "tall", so there the lack tells less.
const WORDS_MISSING: f32 = 2.5;
const WORDS_MISSING_ON_CARD: f32 = 1.0;
const WORDS_THERE: f32 = -1.5;
/// Where words are missing, a best span that scores below this is more often wrong than right.
const FAR_FETCHED: f32 = -2.0;
/// A log-probability below which the model is not copying at all.
const HOPELESS: f32 = -16.0;
/// A longer answer is left for the sentence to finish, as if it stopped there with this log-probability.
const MAX_TOKENS: usize = 16;
const UNFINISHED: f32 = -0.7;
/// A pass takes so many tokens for little more than the price of one.
const STEP_TOKENS: usize = 8;
const MAX_PASSES: usize = 9;
/// Only the likeliest beginnings are tokenized, and only so many bytes of each.
const MAX_STARTS: usize = 48;
const MAX_BYTES: usize = 200;
const ASKS_FOR_FIGURE: [&str; 8] =
    ["how many", "how much", "how old", "how long", "what year", "what percent", "what amount", "^when"];

struct Sentence {
    text: String,
    lag: f32,
    /// Its telling words, each with its index among the question's, if it is one of those.
    words: Vec<(Range<usize>, Option<usize>)>,
}

pub(super) struct Spans {
    sentences: Vec<Sentence>,
    /// How many telling words the question has, and which of them names what is wanted.
    asked: usize,
    kind: Option<usize>,
    wants_figure: bool,
    /// Such a question holds its own answer.
    offers_choice: bool,
    doubt: f32,
}

/// The spans that begin at one place.
struct Start {
    tokens: Vec<u32>,
    /// For each token that can end a span, the score of that span before the model is asked.
    priors: Vec<Option<f32>>,
    /// As far as the model has been asked: the log-probability of copying each token, and of stopping after it.
    copying: Vec<f32>,
    stopping: Vec<f32>,
}

impl Start {
    /// Each span that has been weighed: its score, its log-probability and its tokens.
    fn weighed(&self) -> impl Iterator<Item = (f32, f32, &[u32])> {
        self.stopping.iter().zip(&self.priors).enumerate().filter_map(|(at, (stopping, prior))| {
            let copying: f32 = self.copying[..=at].iter().sum();
            Some((COPYING * copying + STOPPING * stopping + (*prior)?, copying + stopping, &self.tokens[..=at]))
        })
    }

    /// The most that any other of its spans could score.
    fn promise(&self) -> f32 {
        let best_prior = self.priors[self.stopping.len()..].iter().flatten().copied().fold(f32::NEG_INFINITY, f32::max);
        COPYING * self.copying.iter().sum::<f32>() + best_prior
    }

    /// Takes in what follows each token of `read`, as far as those are its own first tokens.
    fn learn(&mut self, read: &[u32], rows: &[Vec<f32>], stops: &[u32]) {
        let shared = self.tokens.iter().zip(read).take_while(|(own, read)| own == read).count();
        for (at, row) in rows.iter().enumerate().take(shared).skip(self.stopping.len()) {
            let is_cut = at + 1 == self.tokens.len() && self.tokens.len() == MAX_TOKENS;
            self.stopping.push(any_of(row, stops).max(if is_cut { UNFINISHED } else { f32::NEG_INFINITY }));
            self.copying.extend(self.tokens.get(at + 1).map(|next| row[*next as usize]));
        }
    }
}

/// The log-probability that the next token is one of these.
fn any_of(row: &[f32], tokens: &[u32]) -> f32 {
    log_sum_exp(&Vec::from_iter(tokens.iter().map(|token| row[*token as usize])), f32::INFINITY)
}

/// Whether a word or a number goes on across this place.
fn is_inside_word(text: &str, at: usize) -> bool {
    let (Some(before), Some(after)) = (text.get(..at), text.get(at..)) else { return true };
    let is_figure = |sign: char| sign.is_ascii_digit();
    before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
        || before.ends_with(is_figure) && after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_figure))
        || after.starts_with(is_figure) && before.strip_suffix(['.', ',']).is_some_and(|rest| rest.ends_with(is_figure))
}

/// Whether `text` goes on with the same name or term across this place, as in "M. Theo Kearney" and "SR-99".
fn is_inside_name(text: &str, at: usize) -> bool {
    let (before, after) = (text[..at].trim_end_matches([' ', '.', '-', '–']), &text[at..]);
    let after = after.trim_start_matches([' ', '.', '-', '–']);
    let gap = &text[before.len()..text.len() - after.len()];
    let last = prose::words(before).last().filter(|(place, word)| place.end == before.len() && !prose::is_little(word));
    let are_names = last.is_some_and(|(place, _)| before[place].starts_with(char::is_uppercase))
        && after.starts_with(char::is_uppercase);
    !after.is_empty() && !gap.is_empty() && (are_names || gap.contains('.') || !gap.contains(' '))
}

impl Spans {
    pub fn new(evidence: &Evidence, outputs: &[ToolOutput]) -> Self {
        let (question, mut asked) = (&evidence.question, Vec::<&String>::new());
        for word in question.words.iter().filter(|word| !prose::is_little(word)) {
            asked.extend((!asked.contains(&word)).then_some(word));
        }
        let index = |word: &str| asked.iter().position(|own| prose::is_same_word(own, word));
        let mut sentences = Vec::new();
        for output in outputs.iter().filter(|output| output.is_found()) {
            for text in prose::sentences(&output.text).into_iter().map(|range| &output.text[range]) {
                let lag = output.sources.iter().zip(&output.lags).find(|(source, _)| source.quote.contains(text));
                let words = prose::words(text).filter(|(_, word)| !prose::is_little(word));
                let words = words.map(|(place, word)| (place, index(&word))).collect();
                sentences.push(Sentence {
                    text: text.replace('\n', " "),
                    lag: lag.map_or(0.0, |(_, lag)| *lag),
                    words,
                });
            }
        }
        let mut after_asking =
            question.words.iter().skip_while(|word| !prose::is_among("what which whose many much", word));
        let plain = format!("^{}", question.words.join(" "));
        let missing = asked.iter().filter(|word| !evidence.has_word(word)).count();
        let doubt = match sentences.iter().any(|sentence| sentence.lag > 0.0) {
            _ if missing * 3 <= asked.len().saturating_sub(2) => WORDS_THERE,
            true => WORDS_MISSING,
            false => WORDS_MISSING_ON_CARD,
        };
        Self {
            sentences,
            asked: asked.len(),
            kind: after_asking.nth(1).and_then(|word| index(word)),
            wants_figure: ASKS_FOR_FIGURE.iter().any(|words| plain.contains(words)),
            offers_choice: question.words.iter().any(|word| prose::is_among("or или", word)),
            doubt,
        }
    }

    fn prior(&self, Sentence { text, lag, words }: &Sentence, span: Range<usize>) -> f32 {
        let (before, rest) = words.split_at(words.partition_point(|(place, _)| place.start < span.start));
        let (inside, after) = rest.split_at(rest.partition_point(|(place, _)| place.start < span.end));
        let nearness = |wanted: usize| {
            let is_wanted = |(_, index): &(_, Option<usize>)| *index == Some(wanted);
            let between =
                before.iter().rev().position(is_wanted).into_iter().chain(after.iter().position(is_wanted)).min();
            between.map_or(0.0, |between| NEARNESS_KEPT.powi(between as i32))
        };
        let mut touched = inside.iter().chain(before.last()).chain(after.first());
        let has_figure =
            || text[span.clone()].contains(char::is_numeric) || claims::spelled(&text[span.clone()]).next().is_some();
        LAG * lag
            + NEAR_QUESTION * (0..self.asked).map(nearness).sum::<f32>() / self.asked.max(1) as f32
            + NAMES_KIND * f32::from(self.kind.is_some() && touched.any(|(_, index)| *index == self.kind))
            + ONLY_ECHOES * f32::from(!self.offers_choice && inside.iter().all(|(_, index)| index.is_some()))
            + SPLITS_NAME * f32::from(is_inside_name(text, span.start) || is_inside_name(text, span.end))
            + LACKS_FIGURE * f32::from(self.wants_figure && !has_figure())
    }

    /// The likeliest places for an answer to begin, given what the model would write `first`.
    fn starts(&self, probe: &Probe, first: &[f32]) -> Result<Vec<Start>> {
        let mut places = Vec::new();
        for sentence in &self.sentences {
            let begins = |(at, sign): &(usize, char)| {
                (sign.is_alphanumeric() || "$€£₽\"«".contains(*sign)) && !is_inside_word(&sentence.text, *at)
            };
            for (at, sign) in sentence.text.char_indices().filter(begins) {
                let tail = sentence.text[at + sign.len_utf8()..].split(' ').next().unwrap_or_default();
                // An answer may have a capital that its source lacks, or lack one.
                let mut tokens = Vec::new();
                for sign in [sign.to_uppercase().to_string(), sign.to_lowercase().to_string()] {
                    tokens.extend(probe.tokenizer.encode(&format!(" {sign}{tail}"))?.first());
                }
                tokens.dedup();
                places.push((any_of(first, &tokens), sentence, at));
            }
        }
        let rank = |(copying, sentence, _): &(f32, &Sentence, usize)| COPYING * copying + LAG * sentence.lag;
        places.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        let start = |(copying, sentence, at): (f32, &Sentence, usize)| {
            let rest = &sentence.text[at..];
            let mut tokens = probe.tokenizer.encode(&format!(" {}", &rest[..rest.floor_char_boundary(MAX_BYTES)]))?;
            tokens.truncate(MAX_TOKENS);
            let mut length = 0;
            let prior = |token: &u32| {
                length += probe.tokenizer.bytes(*token).len();
                let end = at + length.saturating_sub(1);
                (end > at && !is_inside_word(&sentence.text, end)).then(|| self.prior(sentence, at..end))
            };
            let priors = tokens.iter().map(prior).collect();
            Ok(Start { tokens, priors, copying: vec![copying], stopping: Vec::new() })
        };
        places.into_iter().take(MAX_STARTS).map(start).collect()
    }

    /// The tokens that the reply goes on with: the best span and what follows it, or "not found".
    /// There are none if the model would copy nothing, and is to write as it likes.
    pub fn choose(&self, probe: &mut Probe) -> Result<Vec<u32>> {
        let (tokenizer, first) = (probe.tokenizer, probe.next()?);
        let (mut starts, not_found) = (self.starts(probe, &first)?, tokenizer.encode(&format!(" {NOT_FOUND}"))?);
        let likeliest = starts.iter().map(|start| start.copying[0]).fold(f32::NEG_INFINITY, f32::max);
        // A vocabulary of bytes begins every answer with the same space.
        let doubted = not_found.first().filter(|token| tokenizer.bytes(**token).len() > 1);
        if doubted.is_some_and(|token| first[*token as usize] + self.doubt > likeliest.max(HOPELESS)) {
            return Ok(not_found);
        }
        let stops = [tokenizer.encode_bytes(b"\n."), tokenizer.stops().to_vec()].concat();
        let best = |starts: &[Start]| {
            let best = starts.iter().flat_map(Start::weighed).max_by(|a, b| a.0.total_cmp(&b.0));
            best.map(|(score, likelihood, tokens)| (score, likelihood, tokens.to_vec()))
        };
        for _ in 0..MAX_PASSES {
            let to_beat = best(&starts).map_or(f32::NEG_INFINITY, |(score, ..)| score);
            let promising = starts.iter().filter(|start| start.promise() > to_beat && start.copying[0] > HOPELESS);
            let Some(next) = promising.max_by(|a, b| a.promise().total_cmp(&b.promise())) else { break };
            let known = next.stopping.len() / STEP_TOKENS * STEP_TOKENS;
            let read = next.tokens[..next.tokens.len().min(known + STEP_TOKENS)].to_vec();
            let rows = probe.after_each(&read)?;
            starts.iter_mut().for_each(|start| start.learn(&read, &rows, &stops));
        }
        match best(&starts).filter(|(_, likelihood, _)| *likelihood > HOPELESS) {
            None => Ok(Vec::new()),
            Some((score, ..)) if score < FAR_FETCHED && self.doubt > WORDS_THERE => Ok(not_found),
            Some((.., tokens)) => Ok([tokens, tokenizer.encode(SENTENCE)?].concat()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::Message;

    #[test]
    fn a_span_is_favoured_for_standing_whole_beside_the_question() {
        let text = "In 1971 heating cost 310 euros, and Dr. Ada Lang put up the antenna for 24 euros in that year.";
        for (question, better, worse) in [
            ("How much was the antenna?", "24 euros", "310 euros"),
            ("How much was the antenna?", "24 euros", "put up"),
            ("Who put up the antenna?", "Dr. Ada Lang", "Lang"),
            ("Who put up the antenna?", "Dr. Ada Lang", "the antenna"),
        ] {
            let evidence = Evidence::new(&[Message::user(question)]);
            let spans = Spans::new(&evidence, &[ToolOutput::text(text)]);
            let prior = |span: &str| text.find(span).map(|at| spans.prior(&spans.sentences[0], at..at + span.len()));
            assert!(prior(better) > prior(worse), "{question} {better} {worse}");
        }
    }
}
