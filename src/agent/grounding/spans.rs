//! Which words of the excerpts answer a question. Decoding token by token would commit to a first
//! word; this weighs whole spans, by how likely the model is to copy each and by where it stands.

use std::collections::HashSet;
use std::ops::Range;

use super::completing::complete;
use super::evidence::Evidence;
use super::placement::{Placement, is_inside_word};
use super::wavering::Chances;
use crate::chat::Probe;
use crate::chat::reading::{NOT_FOUND, SENTENCE};
use crate::decode::log_sum_exp;
use crate::message::ToolOutput;
use crate::numbers::CURRENCIES;
use crate::{Result, fields};

/// What the log-probability of copying a span and stopping counts for in its score. Fitted, like the
/// other weights, by logistic regression, so that scores are the log-odds of being the answer.
const LIKELIHOOD: f32 = 0.7;
/// A span is worth the chance that it holds the answer, with this for each token and for its own score.
const PER_TOKEN: f32 = -0.01;
const PER_SCORE: f32 = 0.01;

/// In running text, the log-odds that the answer is absent: a base, and the weights of the match's strength,
/// of the log-probability of "not found", of all spans' scores, and of the question's telling words.
const ABSENT: [f32; 5] = [13.5, -3.5, 0.48, -0.84, -1.26];
/// A short question matches well by chance, and a long one seldom matches in full. Past these counts, that changes no more.
const SHORT_AND_LONG: (usize, usize) = (4, 7);
/// By how many nats "not found" must beat all spans together to win by itself. A card is terse, and says "wife"
/// for "married", so there missing words tell little and the model's own doubt has to do.
const LEAD_IN_PROSE: f32 = 3.0;
const LEAD_ON_CARD: f32 = 0.6;
/// Where the card lacks a noun of the question, the model has to be sure.
const LEAD_IF_LOOSE: f32 = -3.0;

/// A log-probability below which the model is not copying at all.
const HOPELESS: f32 = -16.0;
/// A longer answer is weighed as if it stopped there with this log-probability, and then completed.
const MAX_TOKENS: usize = 16;
const UNFINISHED: f32 = -0.7;
/// Where the model was not asked to the end, it is taken to stop within so many tokens, with this log-probability.
const GUESSED_TOKENS: usize = 4;
const GUESSED_STOP: f32 = -1.2;
/// A pass takes so many tokens for little more than the price of one.
const STEP_TOKENS: usize = 8;
const MAX_PASSES: usize = 10;
/// Spans that cannot come this near to the best are left unweighed.
const NEAR_BEST: f32 = 1.5;
/// Only the likeliest beginnings are tokenized, and only so many bytes of each.
const MAX_STARTS: usize = 48;
const MAX_BYTES: usize = 200;

pub(super) struct Spans {
    placement: Placement,
    /// For running text, how well it matches the query.
    strength: Option<f32>,
    /// See [`LEAD_IN_PROSE`].
    lead_needed: f32,
    /// A sentence made from the question would state what the excerpts do not.
    pub is_loose: bool,
    /// For running text, once the model has been asked.
    pub chances: Vec<Chances>,
}

/// The spans that begin at one place.
struct Start {
    sentence: usize,
    tokens: Vec<u32>,
    /// For each token that can end a span: that span's bytes, and its score before the model is asked.
    ends: Vec<Option<(Range<usize>, f32)>>,
    /// The tokens after which a span is over even if the model would go on: to copy more than is weighed, or to give a bare figure its unit.
    last_tokens: Vec<usize>,
    /// As far as the model has been asked: the log-probability of copying each token, and of stopping after it.
    copying: Vec<f32>,
    stopping: Vec<f32>,
}

struct Span {
    sentence: usize,
    place: Range<usize>,
    tokens: usize,
    likelihood: f32,
    score: f32,
}

impl Span {
    fn holds(&self, other: &Self) -> bool {
        self.sentence == other.sentence && self.place.start <= other.place.start && other.place.end <= self.place.end
    }
}

impl Start {
    /// The one that ends with the token `at`, if one can.
    fn span(&self, at: usize, likelihood: f32) -> Option<Span> {
        let (place, prior) = self.ends.get(at)?.clone()?;
        Some(Span {
            sentence: self.sentence,
            place,
            tokens: at + 1,
            likelihood,
            score: LIKELIHOOD * likelihood + prior,
        })
    }

    fn weighed(&self) -> impl Iterator<Item = Span> {
        let stopping = self.stopping.iter().enumerate();
        stopping.filter_map(|(at, stopping)| self.span(at, self.copying[..=at].iter().sum::<f32>() + stopping))
    }

    /// One that stands for all that were not weighed.
    fn guessed(&self) -> Option<Span> {
        let likelihood = self.copying.iter().sum::<f32>() + GUESSED_STOP;
        let next = (self.stopping.len()..self.ends.len()).filter_map(|at| self.span(at, likelihood));
        next.take(GUESSED_TOKENS).min_by(|a, b| b.score.total_cmp(&a.score))
    }

    /// The most that any other of its spans could score.
    fn promise(&self) -> f32 {
        let priors = self.ends[self.stopping.len()..].iter().flatten().map(|(_, prior)| *prior);
        LIKELIHOOD * self.copying.iter().sum::<f32>() + priors.fold(f32::NEG_INFINITY, f32::max)
    }

    /// Takes in what follows each token of `read`, as far as those are its own first tokens.
    fn learn(&mut self, read: &[u32], rows: &[Vec<f32>], stops: &[u32]) {
        let shared = self.tokens.iter().zip(read).take_while(|(own, read)| own == read).count();
        for (at, row) in rows.iter().enumerate().take(shared).skip(self.stopping.len()) {
            let is_cut = self.last_tokens.contains(&at);
            // The full stop of "M. Kearney" is copied, and ends nothing.
            let copied = self.tokens.get(at + 1).filter(|_| at + 2 < self.tokens.len());
            let stops = Vec::from_iter(stops.iter().copied().filter(|stop| Some(stop) != copied));
            self.stopping.push(any_of(row, &stops).max(if is_cut { UNFINISHED } else { f32::NEG_INFINITY }));
            self.copying.extend(self.tokens.get(at + 1).map(|next| row[*next as usize]));
        }
    }
}

/// Whether an answer may begin with the `sign` at this place.
fn may_begin(text: &str, at: usize, sign: char) -> bool {
    let leads_figure = "+-−#№(".contains(sign)
        && !text[..at].ends_with(char::is_alphanumeric)
        && text[at + sign.len_utf8()..].starts_with(char::is_numeric);
    let is_extension = sign.is_lowercase() && text[..at].ends_with('.');
    let leads_word = sign.is_alphanumeric() && !is_inside_word(text, at) && !is_extension;
    leads_figure || leads_word || CURRENCIES.contains(sign) || "\"«".contains(sign)
}

fn is_bare_figure_end(text: &str, at: usize) -> bool {
    text[..at].ends_with(char::is_numeric) && fields::ends_at(text, at)
}

fn total(logarithms: impl Iterator<Item = f32>) -> f32 {
    log_sum_exp(&Vec::from_iter(logarithms), f32::INFINITY)
}

/// The log-probability that the next token is one of these.
fn any_of(row: &[f32], tokens: &[u32]) -> f32 {
    total(tokens.iter().map(|token| row[*token as usize]))
}

/// Where the model wavers between "Brannan" and "Samuel Brannan", the longer serves for both.
fn likeliest_to_hold_answer(spans: &[Span]) -> Option<&Span> {
    let all = total(spans.iter().map(|span| span.score));
    let worth = |span: &Span| {
        let chance: f32 = spans.iter().filter(|inner| span.holds(inner)).map(|inner| (inner.score - all).exp()).sum();
        chance + PER_TOKEN * span.tokens as f32 + PER_SCORE * span.score
    };
    // One that is cut off in the middle makes a poor answer, and is taken only on its own merit.
    let best = spans.iter().map(|span| span.score).fold(f32::NEG_INFINITY, f32::max);
    let is_fit = |span: &&Span| span.likelihood > HOPELESS && (span.tokens < MAX_TOKENS || span.score == best);
    spans.iter().filter(is_fit).map(|span| (worth(span), span)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, span)| span)
}

impl Spans {
    pub fn new(evidence: &Evidence, outputs: &[ToolOutput]) -> Self {
        let strength = outputs.iter().filter_map(|output| output.strength).reduce(f32::max);
        let is_on_subject =
            evidence.asked_quantity().is_some_and(|asked| evidence.names(asked)) || evidence.has_asked_field();
        let is_loose = outputs.iter().all(|output| output.is_loose);
        let lead_needed = match strength {
            None if is_loose => LEAD_IF_LOOSE,
            None if !is_on_subject => LEAD_ON_CARD,
            _ => LEAD_IN_PROSE,
        };
        Self {
            placement: Placement::new(&evidence.question, outputs),
            strength,
            lead_needed,
            is_loose,
            chances: Vec::new(),
        }
    }

    pub fn are_on_cards(&self) -> bool {
        self.strength.is_none()
    }

    /// The likeliest places for an answer to begin, given what the model would write `first`.
    fn starts(&self, probe: &Probe, first: &[f32]) -> Result<Vec<Start>> {
        let mut openings = Vec::new();
        for (index, sentence) in self.placement.sentences.iter().enumerate() {
            for (at, sign) in sentence.text.char_indices().filter(|(at, sign)| may_begin(&sentence.text, *at, *sign)) {
                let tail = sentence.text[at + sign.len_utf8()..].split(' ').next().unwrap_or_default();
                let other =
                    if sign.is_uppercase() { sign.to_lowercase().to_string() } else { sign.to_uppercase().to_string() };
                let first_token =
                    |sign: String| probe.tokenizer.encode(&format!(" {sign}{tail}")).map(|all| all.first().copied());
                if let [Some(own), Some(other)] = [first_token(sign.into())?, first_token(other)?] {
                    openings.push(([own, other], index, at));
                }
            }
        }
        // An answer may have a capital that its source lacks, or lack one. But the "D" of "Dasha" does not begin "dried".
        let (length, written) = (
            |token| probe.tokenizer.bytes(token).len(),
            HashSet::<_>::from_iter(openings.iter().map(|([own, _], ..)| *own)),
        );
        let copying = |[own, other]: [u32; 2]| {
            let is_anothers = length(other) < length(own) && (written.contains(&other) || length(other) <= " D".len());
            if other == own || is_anothers { first[own as usize] } else { any_of(first, &[own, other]) }
        };
        let mut places = Vec::from_iter(openings.into_iter().map(|(tokens, index, at)| (copying(tokens), index, at)));
        let rank =
            |(copying, index, _): &(f32, usize, usize)| LIKELIHOOD * copying + self.placement.sentences[*index].prior;
        places.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        let start = |(copying, index, at): (f32, usize, usize)| {
            let sentence = &self.placement.sentences[index];
            let rest = &sentence.text[at..];
            let mut tokens = probe.tokenizer.encode(&format!(" {}", &rest[..rest.floor_char_boundary(MAX_BYTES)]))?;
            tokens.truncate(MAX_TOKENS);
            let mut length = 0;
            let end = |token: &u32| {
                length += probe.tokenizer.bytes(*token).len();
                let end = at + length.saturating_sub(1);
                (end > at && !is_inside_word(&sentence.text, end))
                    .then(|| (at..end, self.placement.prior(sentence, at..end)))
            };
            let ends: Vec<_> = tokens.iter().map(end).collect();
            let ends_field = |token: &usize| {
                ends[*token].as_ref().is_some_and(|(span, _)| is_bare_figure_end(&sentence.text, span.end))
            };
            let last_tokens = (0..ends.len()).filter(ends_field).chain([MAX_TOKENS - 1]).collect();
            Ok(Start { sentence: index, tokens, ends, last_tokens, copying: vec![copying], stopping: Vec::new() })
        };
        places.into_iter().take(MAX_STARTS).map(start).collect()
    }

    /// Has the model read the most promising starts.
    fn weigh(probe: &mut Probe, starts: &mut [Start]) -> Result<()> {
        let stops = [probe.tokenizer.encode_bytes(b"\n."), probe.tokenizer.stops().to_vec()].concat();
        for _ in 0..MAX_PASSES {
            let best = starts.iter().flat_map(Start::weighed).map(|span| span.score).fold(f32::NEG_INFINITY, f32::max);
            let promising =
                starts.iter().filter(|start| start.promise() > best - NEAR_BEST && start.copying[0] > HOPELESS);
            let Some(next) = promising.max_by(|a, b| a.promise().total_cmp(&b.promise())) else { break };
            let known = next.stopping.len() / STEP_TOKENS * STEP_TOKENS;
            let read = next.tokens[..next.tokens.len().min(known + STEP_TOKENS)].to_vec();
            let rows = probe.after_each(&read)?;
            starts.iter_mut().for_each(|start| start.learn(&read, &rows, &stops));
        }
        Ok(())
    }

    /// `doubt` is the log-probability of "not found".
    fn is_absent(&self, doubt: f32, spans: &[Span]) -> bool {
        let odds = |strength: f32| {
            let asked = self.placement.asked.clamp(SHORT_AND_LONG.0, SHORT_AND_LONG.1) as f32;
            let signs = [1.0, strength, doubt.max(HOPELESS), total(spans.iter().map(|span| span.score)), asked];
            ABSENT.iter().zip(signs).map(|(weight, sign)| weight * sign).sum::<f32>()
        };
        doubt > total(spans.iter().map(|span| span.likelihood)) + self.lead_needed
            || self.strength.is_some_and(|strength| odds(strength) > 0.0)
    }

    fn chances(&self, starts: &[Start]) -> Vec<Chances> {
        let spans = Vec::from_iter(starts.iter().flat_map(|start| start.weighed().chain(start.guessed())));
        let all = total(spans.iter().map(|span| span.score));
        let sentences = self.placement.sentences.iter().enumerate().map(|(index, sentence)| {
            let own = spans.iter().filter(|span| span.sentence == index);
            Chances::new(&sentence.text, own.map(|span| (span.place.clone(), (span.score - all).exp())))
        });
        sentences.collect()
    }

    /// The tokens that the reply goes on with: the best span and what follows it, or "not found".
    /// There are none if the model would copy nothing, and is to write as it likes.
    pub fn choose(&mut self, probe: &mut Probe) -> Result<Vec<u32>> {
        let (tokenizer, first) = (probe.tokenizer, probe.next()?);
        let (mut starts, not_found) = (self.starts(probe, &first)?, tokenizer.encode(&format!(" {NOT_FOUND}"))?);
        // A vocabulary of bytes begins every answer with the same space.
        let doubted = not_found.first().filter(|token| tokenizer.bytes(**token).len() > 1);
        let doubt = doubted.map_or(f32::NEG_INFINITY, |token| first[*token as usize]);
        // No span is likelier than its first token, so this needs no pass.
        if doubt > total(starts.iter().map(|start| start.copying[0])).max(HOPELESS) + self.lead_needed {
            return Ok(not_found);
        }
        Self::weigh(probe, &mut starts)?;
        if !self.are_on_cards() {
            self.chances = self.chances(&starts);
        }
        let spans: Vec<_> = starts.iter().flat_map(Start::weighed).collect();
        Ok(match likeliest_to_hold_answer(&spans) {
            None => Vec::new(),
            Some(_) if self.is_absent(doubt, &spans) => not_found,
            Some(Span { sentence, place, tokens, .. }) => {
                let words = complete(&self.placement.sentences[*sentence].text, place.clone(), *tokens == MAX_TOKENS);
                [tokenizer.encode(&format!(" {words}"))?, tokenizer.encode(SENTENCE)?].concat()
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::Message;

    fn span(sentence: usize, place: Range<usize>, probability: f32) -> Span {
        Span { sentence, tokens: place.len(), place, likelihood: probability.ln(), score: probability.ln() }
    }

    #[test]
    fn an_answer_may_begin_with_a_figures_sign_and_not_with_a_files_extension() {
        let text = "Tel +48 (22) 5-7 (home.txt)";
        let signs = text.char_indices().filter(|(at, sign)| may_begin(text, *at, *sign)).map(|(_, sign)| sign);
        assert_eq!(signs.collect::<String>(), "T+4(257h");
    }

    #[test]
    fn a_span_grows_to_hold_a_likely_rival_and_no_further() {
        let spans = [span(0, 2..4, 0.4), span(0, 0..4, 0.2), span(0, 0..12, 0.05), span(1, 0..1, 0.35)];
        assert_eq!(likeliest_to_hold_answer(&spans).unwrap().place, 0..4);
    }

    #[test]
    fn missing_words_count_in_running_text_and_the_models_doubt_on_a_card() {
        let is_absent = |question: &str, strength, doubt: f32| {
            let output = ToolOutput { strength, ..ToolOutput::text("Height: 176 cm; Phone: 555 0100") };
            let call = crate::message::Call { id: String::new(), name: "card".into(), arguments: Default::default() };
            let reply = Message::Assistant(crate::message::Reply::new("", vec![call]));
            let messages = [Message::user(question), reply, Message::Results { outputs: vec![output] }];
            Spans::new(&Evidence::new(&messages), messages[2].outputs()).is_absent(doubt.ln(), &[span(0, 0..2, 0.2)])
        };
        assert_eq!([2.7, 1.2].map(|strength| is_absent("Which size?", Some(strength), 0.1)), [false, true]);
        let questions = ["Which size?", "Which size of boot did the old harbour pilot wear?"];
        assert_eq!(questions.map(|question| is_absent(question, Some(2.0), 0.1)), [true, false]);
        assert_eq!([0.1, 0.7].map(|doubt| is_absent("Which size?", None, doubt)), [false, true]);
        assert!(!is_absent("How tall?", None, 0.7) && !is_absent("Which phone number?", None, 0.7));
    }
}
