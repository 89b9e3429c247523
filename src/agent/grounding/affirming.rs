//! A small model says yes to whatever it is asked. So a yes or a no stays only where one sentence of the
//! excerpts bears it out, and otherwise gives way to what they do say.

use super::claims::{Claim, claims};
use super::clauses::{self, NEGATIONS, as_sentence, denies};
use super::evidence::{Evidence, Statement};
use super::extraction::usual_words;
use crate::prose;

/// A retelling may deny in these words too.
const BANS: &str = "prohibit* forbid* ban bans banned unable fail* refus* lack* avoid* запре* нельзя";
/// In choosing a sentence, a name of two words counts for less than one word that says what is asked of it.
const NAME: usize = 2;
const PLAIN_WORD: usize = 5;
/// A sentence with so many words of the question is about it, even if it has another word for the rest.
const WORDS_TO_THE_POINT: usize = 3;
/// So many words after a denial tell what it denies.
const DENIED_WORDS: usize = 2;

pub(super) enum Affirmation {
    Stands,
    GivesWayTo(String),
    /// The excerpts do not speak of what is asked.
    Baseless,
}

/// Whether `sentence` affirms the very words that a source denies: "may run machines" for "may not run machines".
pub(super) fn drops_denial(evidence: &Evidence, sentence: &str) -> bool {
    let said = Statement::new(sentence, "", None);
    let is_turned = |statement: &Statement| {
        prose::words(&statement.text).filter(|(_, word)| prose::is_among(NEGATIONS, word)).any(|(place, _)| {
            let denied = prose::telling_words(clauses::first(&statement.text[place.end..])).take(DENIED_WORDS);
            let denied = Vec::from_iter(denied);
            !denied.is_empty() && denied.iter().all(|(_, word)| said.has_word(word))
        })
    };
    !said.words.iter().any(|word| prose::is_among(NEGATIONS, word) || prose::is_among(BANS, word))
        && evidence.current().iter().any(is_turned)
}

/// Whether `statement` has all the telling words of `question`, and in their order: who sold to whom depends on that.
fn repeats(statement: &Statement, question: &str) -> bool {
    let mut own = prose::words(&statement.text);
    prose::telling_words(question).all(|(_, asked)| own.any(|(_, word)| prose::is_same_word(&word, &asked)))
}

/// Whether the excerpts lack a word of the question that is likely no mere verb: a name, a noun, or its last plain word.
fn lacks_subject(evidence: &Evidence) -> bool {
    let Statement { text, words, .. } = &evidence.question;
    let (plain, names): (Vec<_>, Vec<_>) =
        prose::telling_words(text).partition(|(place, _)| text[place.start..].starts_with(char::is_lowercase));
    let nouns = prose::noun_phrases(words).map(|phrase| &words[phrase.start]);
    let mut subjects = names.iter().chain(plain.last()).map(|(_, word)| word).chain(nouns);
    subjects.any(|word| !evidence.current().iter().any(|statement| statement.has_word(word)))
}

/// Whether `statement` has a figure in a unit of the question's. "Was he 178 cm?" is answered by any length.
fn has_rival(statement: &Statement, question: &Statement) -> bool {
    let mut units = statement.figures.iter().filter_map(Claim::unit);
    units.any(|unit| question.figures.iter().any(|asked| asked.unit() == Some(unit)))
}

/// The words of the question and those that the reply has `added`, each with what it counts for.
fn weighed_words(evidence: &Evidence, added: &[String]) -> Vec<(String, usize)> {
    let (question, statements) = (&evidence.question, evidence.current());
    let weight = |at: usize| if question.text[at..].starts_with(char::is_uppercase) { NAME } else { PLAIN_WORD };
    let asked = prose::telling_words(&question.text).map(|(place, word)| (word, weight(place.start)));
    let mut words = Vec::from_iter(asked.chain(added.iter().map(|word| (word.clone(), NAME))));
    // Every sentence has the words of its title.
    words.retain(|(word, _)| !statements.iter().all(|statement| statement.has_word(word)));
    words
}

/// How much `statement` has to do with the question.
fn bearing(statement: &Statement, question: &Statement, words: &[(String, usize)]) -> usize {
    let held = words.iter().filter(|(word, _)| statement.has_word(word)).map(|(_, weight)| weight);
    held.sum::<usize>() + PLAIN_WORD * usize::from(has_rival(statement, question))
}

/// A long sentence is cut to the clauses that bear on the question, unless that would lose much, or any denial.
fn quote(evidence: &Evidence, statement: &Statement, words: &[(String, usize)]) -> String {
    let text = statement.text.replace('\n', " ");
    let weigh = |part: &str| bearing(&Statement::new(part, "", None), &evidence.question, words);
    let runs = clauses::standing_alone(&text, usual_words(evidence));
    let best = runs.map(|run| (weigh(&text[run.clone()]), run.len(), &text[run])).max();
    as_sentence(best.filter(|(weight, ..)| 3 * weight > 2 * weigh(&text)).map_or(&text, |(.., part)| part))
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
    let words = weighed_words(evidence, &added);
    let is_to_the_point = |nearest: &&Statement| {
        has_rival(nearest, question)
            || added.iter().any(|word| nearest.has_word(word))
            || words.iter().filter(|(word, _)| nearest.has_word(word)).count() >= WORDS_TO_THE_POINT
            || !lacks_subject(evidence)
    };
    // A question names what it is about first, and what it wants to know of that last.
    let last = prose::telling_words(&question.text).last().map(|(_, word)| word).unwrap_or_default();
    let rank = |statement: &&Statement| (bearing(statement, question, &words), statement.has_word(&last));
    let nearest = evidence.current().iter().rev().max_by_key(rank);
    let quoted = nearest.filter(is_to_the_point).map(|nearest| quote(evidence, nearest, &words));
    quoted.map_or(Affirmation::Baseless, Affirmation::GivesWayTo)
}
