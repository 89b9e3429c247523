//! Ties an answer to what the tools returned. A slip in a figure is put right before it is shown,
//! an answer that the results do not bear out is withdrawn, and the program attaches the sources.

mod citing;
mod claims;
mod evidence;
mod units;

use std::sync::LazyLock;

use regex::Regex;

use claims::{Claim, claims};
use evidence::Evidence;
use units::Measure;

use crate::chat::Verdict;
use crate::message::{Kind, Message};
use crate::prose;

/// How a model says that the results do not hold the answer.
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    let english = "not found|no (specific |direct )?(information|mention|answer|data)|unknown|not known|(not|n't) (\\w+ ){0,2}\
        (mention|provid|contain|specif|know|find|say|stat[ei]|given|available|includ|listed|possible|determin|have (enough|any|access))";
    Regex::new(&format!(
        "{english}|не (найден|указ|упомин|сказан|сообща|содерж|знаю|извест)|неизвест|нет (информаци|сведений|данных)"
    ))
    .expect("a constant")
});

/// ruki's own answer when the archive does not hold one.
pub(super) fn not_found(question: &str) -> &'static str {
    if prose::is_russian(question) { "Не найдено в архиве." } else { "Not found in the archive." }
}

pub(super) struct Grounding {
    evidence: Evidence,
    /// All that the current question has brought is excerpts, which may not hold its answer.
    is_look_up: bool,
    /// How many bytes of the reply are whole sentences that have been checked.
    checked: usize,
    pub has_withdrawn: bool,
}

impl Grounding {
    pub fn new(messages: &[Message]) -> Self {
        let turn = messages.iter().rev().take_while(|message| message.question().is_none());
        let kinds: Vec<_> =
            turn.flat_map(Message::outputs).filter(|output| !output.error).map(|output| output.kind).collect();
        let is_look_up =
            kinds.contains(&Kind::Excerpts) && kinds.iter().all(|kind| matches!(kind, Kind::Excerpts | Kind::NotFound));
        Self { evidence: Evidence::new(messages), is_look_up, checked: 0, has_withdrawn: false }
    }

    /// Judges a reply as far as it has been written.
    pub fn review(&mut self, text: &str, has_ended: bool) -> Verdict {
        let start = self.checked;
        let mut sentences = prose::sentences(&text[start..]);
        let open = if has_ended { None } else { sentences.pop() };
        for range in sentences {
            let (sentence, from) = (&text[start..][range.clone()], start + range.start);
            let doubtful = claims(sentence).into_iter().filter(|claim| self.is_doubtful(claim));
            let mut corrections =
                doubtful.filter_map(|claim| Some((self.evidence.correction(sentence, &claim)?, claim.place)));
            if let Some((right, wrong)) = corrections.find(|(right, wrong)| *right != sentence[wrong.clone()]) {
                return Verdict::Rewrite { from: from + wrong.start, text: right + &text[from + wrong.end..] };
            }
            if self.is_look_up && self.checked == 0 && !self.answers(sentence) {
                self.has_withdrawn = true;
                return Verdict::Withdraw;
            }
            self.checked = start + range.end;
        }
        let rest = &text[self.checked..];
        Verdict::Release(match open {
            None => text.len(),
            Some(_) if self.is_look_up && self.checked == 0 => 0,
            Some(_) => {
                // A date can begin with its month, so the word before a figure waits too.
                let figure =
                    rest.find(|sign: char| sign.is_ascii_digit() || "\"“«".contains(sign)).unwrap_or(rest.len());
                let word = rest[..figure].trim_end().rfind(' ').unwrap_or(0);
                self.checked + word
            }
        })
    }

    fn is_doubtful(&self, claim: &Claim) -> bool {
        !self.evidence.holds(claim) && !self.evidence.given.holds(claim) && !self.evidence.is_derived(claim)
    }

    /// Whether the first sentence after a look-up takes an answer from the excerpts.
    fn answers(&self, sentence: &str) -> bool {
        let Evidence { question, .. } = &self.evidence;
        let statements = self.evidence.current();
        let is_own = |phrase: regex::Match| {
            !statements
                .iter()
                .chain([question])
                .any(|statement| statement.text.to_lowercase().contains(phrase.as_str()))
        };
        if REFUSAL.find_iter(&sentence.to_lowercase()).any(is_own) {
            return false;
        }
        let new: Vec<_> = claims(sentence).into_iter().filter(|claim| !question.holds(claim)).collect();
        let asked = question.words.iter().find_map(|word| Measure::asked_by(word));
        let measures: Vec<_> = new.iter().filter_map(|claim| Some(claim.unit()?.measure)).collect();
        let is_named = |measure| {
            statements
                .iter()
                .flat_map(|statement| &statement.words)
                .any(|word| Measure::asked_by(word) == Some(measure))
        };
        if asked.is_some_and(|asked| !measures.contains(&asked) && !is_named(asked) && new.iter().any(Claim::is_figure))
        {
            return false;
        }
        let figures: Vec<_> = new.iter().filter(|claim| claim.is_figure()).collect();
        let decisive = if figures.is_empty() { new.iter().collect() } else { figures };
        if !decisive.is_empty() {
            return decisive.iter().any(|claim| !self.is_doubtful(claim));
        }
        // With no figure or name, its own words must come from the excerpts, if those are in its language.
        let words = prose::words(sentence)
            .map(|(_, word)| word)
            .filter(|word| !prose::is_little(word) && !question.has_word(word));
        let (held, invented): (Vec<_>, Vec<_>) = words.partition(|word| self.evidence.has_word(word));
        held.len() >= invented.len()
            || statements.iter().all(|statement| prose::is_russian(&statement.text) != prose::is_russian(sentence))
    }
}
