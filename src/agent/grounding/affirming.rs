//! A small model says yes to whatever it is asked. So a yes or a no stays only where one sentence of the
//! excerpts bears it out, and otherwise gives way to what they do say.

use super::claims::{Claim, claims};
use super::evidence::{Evidence, Statement};
use super::extraction::as_sentence;
use crate::prose;

/// `t` is what is left of "n't".
const DENIALS: &str = "no not t cannot never none nor without unless except if не нет ни без кроме если";
/// In choosing a sentence, a name of two words counts for less than one word that says what is asked of it.
const NAME: usize = 2;
const PLAIN_WORD: usize = 5;

pub(super) enum Affirmation {
    Stands,
    GivesWayTo(String),
    /// The excerpts do not speak of what is asked.
    Baseless,
}

fn denies(text: &str) -> bool {
    prose::words(text).any(|(_, word)| prose::is_among(DENIALS, &word))
}

/// Whether `statement` has all the telling words of `question`, and in their order: who sold to whom depends on that.
fn repeats(statement: &Statement, question: &str) -> bool {
    let mut own = prose::words(&statement.text);
    prose::telling_words(question).all(|(_, asked)| own.any(|(_, word)| prose::is_same_word(&word, &asked)))
}

/// Whether the excerpts lack a word of the question that is likely no mere verb: a name, a noun, or its last plain word.
fn lacks_subject(evidence: &Evidence) -> bool {
    let question = &evidence.question.text;
    let is_plain = |at: usize| question[at..].starts_with(char::is_lowercase);
    let last = prose::telling_words(question).map(|(place, _)| place.start).filter(|at| is_plain(*at)).last();
    prose::telling_words(question).any(|(place, word)| {
        let before = prose::words(&question[..place.start]).last();
        let is_noun = before.is_some_and(|(_, before)| prose::leads_noun(&before));
        (is_noun || !is_plain(place.start) || Some(place.start) == last)
            && !evidence.current().iter().any(|statement| statement.has_word(&word))
    })
}

/// Whether `statement` has a figure in a unit of the question's. "Was he 178 cm?" is answered by any length.
fn has_rival(statement: &Statement, question: &Statement) -> bool {
    let mut units = statement.figures.iter().filter_map(Claim::unit);
    units.any(|unit| question.figures.iter().any(|asked| asked.unit() == Some(unit)))
}

/// The statement that has most to do with the question and with the reply's `added` words.
fn nearest<'a>(evidence: &'a Evidence, added: &[String]) -> Option<&'a Statement> {
    let (question, statements) = (&evidence.question, evidence.current());
    let weight = |at: usize| if question.text[at..].starts_with(char::is_uppercase) { NAME } else { PLAIN_WORD };
    let asked = prose::telling_words(&question.text).map(|(place, word)| (word, weight(place.start)));
    let mut words = Vec::from_iter(asked.chain(added.iter().map(|word| (word.clone(), NAME))));
    // Every sentence has the words of its title.
    words.retain(|(word, _)| !statements.iter().all(|statement| statement.has_word(word)));
    statements.iter().rev().max_by_key(|statement| {
        let held = words.iter().filter(|(word, _)| statement.has_word(word)).map(|(_, weight)| weight);
        held.sum::<usize>() + PLAIN_WORD * usize::from(has_rival(statement, question))
    })
}

/// What becomes of the first `sentence` of a reply to a question of yes or no.
pub(super) fn check(evidence: &Evidence, sentence: &str) -> Affirmation {
    let question = &evidence.question;
    let bears_out = |statement: &Statement| repeats(statement, &question.text) && !denies(&statement.text);
    let corrects = |claim: &Claim| claim.is_figure() && !question.holds(claim) && evidence.holds(claim);
    let stands =
        if denies(sentence) { claims(sentence).iter().any(corrects) } else { evidence.current().iter().any(bears_out) };
    if stands {
        return Affirmation::Stands;
    }
    let added = Vec::from_iter(evidence.new_words(sentence));
    let is_to_the_point = |nearest: &&Statement| {
        has_rival(nearest, question) || added.iter().any(|word| nearest.has_word(word)) || !lacks_subject(evidence)
    };
    let quoted = nearest(evidence, &added).filter(is_to_the_point);
    quoted.map_or(Affirmation::Baseless, |quoted| Affirmation::GivesWayTo(as_sentence(&quoted.text.replace('\n', " "))))
}
