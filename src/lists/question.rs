//! Whether a question wants several things, and whether it wants the opposite of what a list holds.

use crate::prose;

/// Such a question wants one thing, even of a list.
const OF_ONE: &str = "much long old often time first second third last next \
    сколько перв* втор* последн* следующ* какая какое какую какого каков";
/// So does one that begins with these.
const CIRCUMSTANCES: &str = "when where why когда где почему";
/// Nouns in the singular that stand for several things.
const COLLECTIVE: &str = "list checklist agenda plan recipe method procedure routine menu people children список";
const DENIALS: &str = "not t never no avoid не нельзя";

/// "Which hotel" and "who is the treasurer"
fn is_in_singular(words: &[String]) -> bool {
    let is_singular = |noun: &String| !noun.ends_with('s') && !prose::is_among(COLLECTIVE, noun);
    let is_english = prose::noun_phrases(words).any(|phrase| {
        let is_asked = match &words[..phrase.start] {
            [.., asking] if prose::is_among("which what", asking) => !prose::is_among("else", &words[phrase.start]),
            [_, verb, rest @ ..] => {
                prose::is_among("is was s", verb) && rest.iter().all(|word| !prose::is_among("on in for to", word))
            }
            _ => false,
        };
        is_asked && words[phrase].iter().all(is_singular)
    });
    is_english || prose::any_among("какой", words) && !prose::any_among(COLLECTIVE, words)
}

pub(crate) fn asks_for_several(question: &str) -> bool {
    let words = prose::word_list(question);
    !prose::asks_yes_or_no(question)
        && !prose::any_among(OF_ONE, &words)
        && !prose::any_among(CIRCUMSTANCES, &words[..words.len().min(2)])
        && !is_in_singular(&words)
}

/// "What does he take?" does not ask for the list "Must not take".
pub(crate) fn are_opposed(question: &str, title: &str) -> bool {
    let denies = |text| {
        prose::any_among(
            DENIALS,
            &prose::word_list(&prose::as_typed(text).replace("не заб", "").replace("t forget", "")),
        )
    };
    denies(question) != denies(title)
}
