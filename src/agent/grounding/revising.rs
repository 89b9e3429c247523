//! Sentences that go on to change what they have said. A small model copies one half, which is wrong alone.

use super::claims::{Claim, claims};
use super::clauses::{count_words, retracts};
use super::evidence::{Evidence, Statement};
use crate::prose;

/// A longer sentence is no answer as it stands.
const MOST_WORDS: usize = 24;

fn is_past(words: &[String]) -> bool {
    prose::any_among("was were did had formerly previously", words)
}

/// "It was with Nordia; now it is with Helvet", for a question about the present.
fn is_outdated(question: &Statement, [before, after]: [&[String]; 2]) -> bool {
    // "Who founded it?" is in the past too.
    let asks_of_past = is_past(&question.words) || question.words.get(1).is_some_and(|verb| verb.ends_with("ed"));
    !asks_of_past && is_past(before) && prose::any_among("now currently", after)
}

/// "The visit of 12 May has been moved to 19 May", for any date but the new one.
fn is_called_off(question: &Statement, statement: &Statement, before: &[String]) -> bool {
    let is_new = before.last().is_some_and(|word| prose::is_among("to until till", word));
    !is_new && retracts(&statement.text) && !retracts(&question.text)
}

/// "Bake for 15 minutes, then for 40 minutes more."
fn is_one_step(statement: &Statement, copied: &Claim) -> bool {
    let is_other = |own: &Claim| own.unit().is_some() && own.unit() == copied.unit() && own.value != copied.value;
    prose::any_among("then", &statement.words) && statement.written_figures().iter().any(is_other)
}

/// The source of `words`, if they mislead without the rest of it.
pub(super) fn source_to_give_whole<'a>(evidence: &'a Evidence, words: &str) -> Option<&'a Statement> {
    let (question, figure) = (&evidence.question, claims(words).into_iter().find(Claim::is_figure));
    evidence.current().iter().filter(|statement| count_words(&statement.text) <= MOST_WORDS).find(|statement| {
        let Some(sides) = statement.text.split_once(words) else { return false };
        let [before, after] = <[_; 2]>::from(sides).map(prose::word_list);
        let is_revised = |figure| is_called_off(question, statement, &before) || is_one_step(statement, figure);
        is_outdated(question, [&before, &after]) || figure.as_ref().is_some_and(is_revised)
    })
}
