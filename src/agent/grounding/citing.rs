//! The sources of a finished answer, and what in it has none. The model never writes a path or a line.

use super::Grounding;
use super::claims::{Claim, Value, claims};
use super::evidence::Statement;
use crate::agent::Figure;
use crate::message::Source;
use crate::prose;

/// What a word of the answer counts for, in choosing its source, against one that only repeats the question.
const NEW_WORD: usize = 3;
const CLAIM: usize = 10;

fn telling_words(text: &str) -> Vec<String> {
    prose::telling_words(text).map(|(_, word)| word).collect()
}

fn all_claims(text: &str) -> impl Iterator<Item = (&str, Claim)> {
    let sentences = prose::sentences(text).into_iter().map(|range| &text[range]);
    sentences
        .flat_map(|sentence| claims(sentence).into_iter().map(move |claim| (&sentence[claim.place.clone()], claim)))
}

impl Grounding {
    /// The numbers, dates, quotations and names of `answer` that no result holds.
    pub fn unsupported(&self, answer: &str) -> Vec<String> {
        let evidence = &self.evidence;
        // Beside a document's name, the user's own figure would pass for the document's.
        let cites =
            evidence.current().iter().all(|statement| statement.source.is_some()) && !evidence.current().is_empty();
        let is_held = |claim: &Claim| evidence.holds(claim) || !cites && evidence.given.holds(claim);
        let mut found = Vec::new();
        for (written, _) in all_claims(answer).filter(|(_, claim)| !is_held(claim)) {
            found.extend((!found.iter().any(|known| known == written)).then(|| written.to_owned()));
        }
        found
    }

    /// Whether `answer` has a figure that the user did not give.
    pub fn gives_a_figure(&self, answer: &str) -> bool {
        all_claims(answer)
            .any(|(_, claim)| claim.is_figure() && (self.evidence.holds(&claim) || !self.evidence.given.holds(&claim)))
    }

    fn cited(&self, answer: &str) -> Vec<&Statement> {
        let (question, mut cited) = (&self.evidence.question, Vec::<&Statement>::new());
        // "Yes, it is" says what the question does.
        let answer = if telling_words(answer).is_empty() { &question.text } else { answer };
        let statements = || self.evidence.current().iter().rev().filter(|statement| statement.source.is_some());
        for sentence in prose::sentences(answer).into_iter().map(|range| &answer[range]) {
            let (words, mut open) = (telling_words(sentence), claims(sentence));
            open.retain(|claim| !question.holds(claim));
            // First the best source for the sentence, then one for each claim that it leaves open.
            for round in 0.. {
                let holding = |statement: &Statement| open.iter().filter(|claim| statement.holds(claim)).count();
                let score = |statement: &&Statement| {
                    let shared = words.iter().filter(|word| statement.has_word(word));
                    CLAIM * holding(statement)
                        + shared.map(|word| if question.has_word(word) { 1 } else { NEW_WORD }).sum::<usize>()
                };
                let useful =
                    statements().filter(|statement| score(statement) > 0 && (round == 0 || holding(statement) > 0));
                let Some(best) = useful.max_by_key(score) else { break };
                open.retain(|claim| !best.holds(claim));
                cited.extend((!cited.iter().any(|known| std::ptr::eq(*known, best))).then_some(best));
            }
        }
        cited
    }

    /// With the figures that each of them holds.
    pub fn sources(&self, answer: &str) -> (Vec<Source>, Vec<Figure>) {
        let cited = self.cited(answer);
        let figures = all_claims(answer).filter(|(_, claim)| claim.is_figure()).filter_map(|(text, claim)| {
            Some(Figure { text: text.into(), source: cited.iter().position(|statement| statement.holds(&claim))? })
        });
        (cited.iter().filter_map(|statement| statement.source.clone()).collect(), figures.collect())
    }

    /// A sentence of another file or row that speaks to the question as well as the answer's source does,
    /// and gives another figure or name for it.
    pub fn dissent(&self, answer: &str) -> Option<Source> {
        let (question, cited) = (&self.evidence.question, *self.cited(answer).first().filter(|_| self.is_look_up)?);
        let stated: Vec<_> =
            all_claims(answer).map(|(_, claim)| claim).filter(|claim| !question.holds(claim)).collect();
        let key = stated.iter().filter(|claim| cited.holds(claim)).max_by_key(|claim| claim.is_figure())?;
        let (asked, unmet): (Vec<_>, Vec<_>) =
            telling_words(&question.text).into_iter().partition(|word| cited.has_word(word));
        // Two sentences that share only a name, or a lesser part of the question, may be about different things.
        let names = prose::words_of_names(&question.text);
        let is_only_named = !unmet.is_empty() && key.unit().is_none() && asked.iter().all(|word| names.contains(word));
        if asked.is_empty() || is_only_named || asked.len() + usize::from(key.is_figure()) <= unmet.len() {
            return None;
        }
        let is_rival = |claim: &Claim| {
            let is_alike = std::mem::discriminant(&claim.value) == std::mem::discriminant(&key.value)
                && claim.unit() == key.unit()
                && !matches!(claim.value, Value::Quotation(_));
            is_alike
                && !cited.holds(claim)
                && !question.holds(claim)
                && stated.iter().all(|said| said.value != claim.value)
        };
        let row = |statement: &Statement| statement.source.as_ref()?.place.row;
        let differs = |other: &&Statement| {
            (other.file() != cited.file() || row(other) != row(cited))
                && asked.iter().all(|word| other.has_word(word))
                && !other.holds(key)
                && claims(&other.text).iter().any(is_rival)
        };
        self.evidence.current().iter().find(differs)?.source.clone()
    }
}
