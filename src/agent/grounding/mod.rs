//! Ties an answer to what the tools returned. A slip in a figure is put right before it is shown,
//! an answer that the results do not bear out is withdrawn, and the program attaches the sources.

mod affirming;
mod citing;
mod claims;
mod clauses;
mod completing;
mod evidence;
mod extraction;
mod listing;
mod placement;
mod relevance;
mod retelling;
mod revising;
mod spans;
mod wavering;

use std::sync::LazyLock;

use regex::Regex;

use affirming::Affirmation;
use claims::{Claim, Value, claims};
use evidence::Evidence;
use spans::Spans;

use crate::chat::{Probe, Review, Verdict, reading};
use crate::lists::{self, List};
use crate::message::{Message, is_look_up};
use crate::units::{Quantity, Unit};
use crate::{Result, prose};

/// How a model says that the results do not hold the answer.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let english = "not found|no (specific |direct )?(information|mention|answer|data)|unknown|not known|(not|n't) (\\w+ ){0,2}\
        (mention|provid|contain|specif|know|find|say|stat[ei]|given|available|includ|listed|possible|determin|have (enough|any|access))";
    Regex::new(&format!(
        "{english}|не (найден|указ|упомин|сказан|сообща|содерж|знаю|извест)|неизвест|нет (информаци|сведений|данных)"
    ))
    .expect("a constant")
});

pub(super) struct Grounding {
    evidence: Evidence,
    /// All that the current question has brought is excerpts, which may not hold its answer.
    is_look_up: bool,
    /// If the reply is to copy its answer before it makes a sentence.
    spans: Option<Spans>,
    /// Those that it may copy from.
    lists: Vec<List>,

    /// If the reply is a summary, how many of its sentences have given way to the document's.
    stand_ins: Option<usize>,
    /// How many bytes of the reply are whole sentences that have been checked.
    checked: usize,
    pub has_withdrawn: bool,
}

impl Grounding {
    pub fn new(messages: &[Message]) -> Self {
        let turn = messages.iter().rev().take_while(|message| message.question().is_none());
        let is_look_up = is_look_up(turn.flat_map(Message::outputs).filter(|output| !output.error));
        let (evidence, results) = (Evidence::new(messages), messages.last().map_or(&[][..], Message::outputs));
        let is_summary = matches!(results, [only] if only.is_to_retell && evidence.is_in_language_of(&only.text));
        Self {
            evidence,
            is_look_up,
            spans: None,
            lists: Vec::new(),
            stand_ins: is_summary.then_some(0),
            checked: 0,
            has_withdrawn: false,
        }
    }

    /// For a reply that copies its answer from the results in `messages`' last one, before it makes a sentence.
    pub fn extracting(messages: &[Message]) -> Self {
        let (this, outputs) = (Self::new(messages), messages.last().map_or(&[][..], Message::outputs));
        let lists = outputs.iter().flat_map(|output| lists::find(&output.sources)).collect();
        Self { spans: Some(Spans::new(&this.evidence, outputs)), lists, ..this }
    }

    fn withdraw(&mut self) -> Verdict {
        self.has_withdrawn = true;
        Verdict::Conclude(String::new())
    }

    /// Puts the first slip in a sentence of `text` right.
    fn correct(&self, text: &str, sentence: std::ops::Range<usize>) -> Option<Verdict> {
        let (from, sentence) = (sentence.start, &text[sentence]);
        let mut corrections = claims(sentence).into_iter().filter_map(|claim| {
            if self.is_doubtful(&claim) {
                Some((self.evidence.correction(sentence, &claim)?, claim.place))
            } else {
                Some((String::new(), self.evidence.made_up_currency(sentence, &claim)?))
            }
        });
        let (right, wrong) = corrections.find(|(right, wrong)| *right != sentence[wrong.clone()])?;
        Some(Verdict::Rewrite { from: from + wrong.start, text: right + &text[from + wrong.end..] })
    }

    fn review_extraction(&mut self, text: &str, has_ended: bool) -> Verdict {
        let (words, sentence) = extraction::split(text);
        let sentences = sentence.map(prose::sentences).unwrap_or_default();
        let is_long = sentence
            .is_some_and(|sentence| sentence.split(' ').count() > extraction::most_words(&self.evidence, words) + 2);
        if words.eq_ignore_ascii_case(reading::NOT_FOUND) {
            return self.withdraw();
        }
        let are_copied = has_ended || sentence.is_some();
        if are_copied && let Some(list) = listing::with_other_items(&self.lists, &self.evidence.question.text, words) {
            return Verdict::Conclude(list);
        }
        let is_loose = self.spans.as_ref().is_some_and(|spans| spans.is_loose);
        if !(has_ended || is_long || sentences.len() > 1 || is_loose && sentence.is_some()) {
            return Verdict::Release(0);
        }
        let (first_line, last_line) =
            (text.find(words).unwrap_or(0), sentence.and_then(|sentence| text.rfind(sentence)));
        let first_sentence = last_line.zip(sentences.first()).map(|(at, first)| at..at + first.end);
        let parts = std::iter::once(first_line..first_line + words.len()).chain(first_sentence);
        if let Some(rewrite) = parts.into_iter().find_map(|part| self.correct(text, part)) {
            return rewrite;
        }
        let sentence = sentence.zip(sentences.first()).map(|(sentence, first)| &sentence[first.clone()]);
        // Asked who did something, a small model takes any name of a letter.
        let is_bystander = self.spans.as_ref().is_some_and(Spans::are_on_cards)
            && self.evidence.question.words.first().is_some_and(|first| first == "who")
            && self.evidence.is_beside_the_point(words);
        if is_bystander || sentence.is_some_and(|sentence| self.refuses(sentence)) || !self.answers(words) {
            return self.withdraw();
        }
        // A sentence that adds a figure or a name, drops a denial or mixes two files gives way to the source's.
        let sentence =
            sentence.filter(|sentence| self.is_sound(sentence) && !self.evidence.mixes_files(words, sentence));
        let answer = extraction::conclude(&self.evidence, words, sentence);
        let chances = self.spans.as_ref().map_or(&[][..], |spans| &spans.chances);
        let (question, usual) = (&self.evidence.question, extraction::usual_words(&self.evidence));
        Verdict::Conclude(wavering::surer_than(&answer, question, chances, usual).unwrap_or(answer))
    }

    /// What becomes of the first sentence after a look-up, unless it can stay.
    fn review_opening(&mut self, sentence: &str) -> Option<Verdict> {
        let evidence = &self.evidence;
        let is_yes_or_no = prose::asks_yes_or_no(&evidence.question.text)
            && !self.refuses(sentence)
            && evidence.current().iter().any(|statement| evidence.is_in_language_of(&statement.text));
        match is_yes_or_no.then(|| affirming::check(evidence, sentence)) {
            Some(Affirmation::GivesWayTo(quoted)) => Some(Verdict::Conclude(quoted)),
            Some(Affirmation::Stands) => None,
            None if self.answers(sentence) => None,
            Some(Affirmation::Baseless) | None => Some(self.withdraw()),
        }
    }

    fn review_prose(&mut self, text: &str, has_ended: bool) -> Verdict {
        let start = self.checked;
        let mut sentences = prose::sentences(&text[start..]);
        let open = if has_ended { None } else { sentences.pop() };
        for sentence in sentences.into_iter().map(|range| start + range.start..start + range.end) {
            let correction = self.correct(text, sentence.clone());
            if let Some(verdict) = correction.or_else(|| self.replace_if_astray(text, sentence.clone())) {
                return verdict;
            }
            if self.is_look_up
                && self.checked == 0
                && let Some(verdict) = self.review_opening(&text[sentence.clone()])
            {
                return verdict;
            }
            self.checked = sentence.end;
        }
        let rest = &text[self.checked..];
        Verdict::Release(match open {
            None => text.len(),
            Some(_) if self.is_look_up && self.checked == 0 || self.stand_ins.is_some() => self.checked,
            Some(_) => {
                // A date can begin with its month, so the word before a figure waits too.
                let figure = rest.find(|sign: char| sign.is_ascii_digit() || "\"“«".contains(sign));
                self.checked + rest[..figure.unwrap_or(rest.len())].trim_end().rfind(' ').unwrap_or(0)
            }
        })
    }

    fn is_sound(&self, sentence: &str) -> bool {
        claims(sentence).iter().all(|claim| !self.is_doubtful(claim))
            && !affirming::drops_denial(&self.evidence, sentence)
    }

    fn is_doubtful(&self, claim: &Claim) -> bool {
        !self.evidence.holds(claim) && !self.evidence.given.holds(claim) && !self.evidence.is_derived(claim)
    }

    /// Whether the model says, in words of its own, that the results do not hold the answer.
    fn refuses(&self, sentence: &str) -> bool {
        let mut texts = self
            .evidence
            .current()
            .iter()
            .chain([&self.evidence.question])
            .map(|statement| statement.text.to_lowercase());
        let phrase = REFUSAL.find(&sentence.to_lowercase()).map(|phrase| phrase.as_str().to_owned());
        phrase.is_some_and(|phrase| !texts.any(|text| text.contains(&phrase)))
    }

    /// Whether the first sentence after a look-up takes an answer from the excerpts.
    fn answers(&self, sentence: &str) -> bool {
        let (question, statements) = (&self.evidence.question, self.evidence.current());
        let asks_for_name =
            question.words.first().is_some_and(|first| ["who", "where", "кто", "где"].contains(&first.as_str()));
        let dates =
            Vec::from_iter(claims(sentence).into_iter().filter(|claim| matches!(claim.value, Value::Date { .. })));
        let is_figure_only = prose::words(sentence).all(|(place, word)| {
            word.starts_with(|sign: char| sign.is_ascii_digit())
                || Unit::named(&word).is_some()
                || dates.iter().any(|date| date.place.contains(&place.start))
        });
        let says_nothing = sentence.is_empty() || self.evidence.is_stray_path(sentence);
        if says_nothing || self.refuses(sentence) || asks_for_name && is_figure_only {
            return false;
        }
        let new: Vec<_> = claims(sentence).into_iter().filter(|claim| !question.holds(claim)).collect();
        let figures: Vec<_> = new.iter().filter(|claim| claim.is_figure()).collect();
        let asked = self.evidence.asked_quantity().filter(|_| !figures.is_empty());
        let measures = |figure: &Claim, asked: Quantity| {
            (figure.may_measure(asked.measure) || self.evidence.names_beside(asked, figure))
                && !self.evidence.is_other_than(asked, figure)
        };
        if asked.is_some_and(|asked| !figures.iter().any(|figure| measures(figure, asked))) {
            return false;
        }
        let decisive = if figures.is_empty() { new.iter().collect() } else { figures };
        if !decisive.is_empty() {
            return decisive.iter().any(|claim| !self.is_doubtful(claim));
        }
        // With no figure or name, its own words must come from the excerpts, if those are in its language.
        self.evidence.has_most_of(&Vec::from_iter(self.evidence.new_words(sentence)))
            || statements.iter().all(|statement| prose::is_russian(&statement.text) != prose::is_russian(sentence))
    }
}

impl Review for Grounding {
    fn review(&mut self, text: &str, has_ended: bool) -> Verdict {
        if self.spans.is_some() { self.review_extraction(text, has_ended) } else { self.review_prose(text, has_ended) }
    }

    fn lead(&self) -> Option<&'static str> {
        self.spans.as_ref().map(|_| reading::LEAD)
    }

    fn choose(&mut self, probe: &mut Probe) -> Result<Vec<u32>> {
        self.spans.as_mut().map_or(Ok(Vec::new()), |spans| spans.choose(probe))
    }
}
