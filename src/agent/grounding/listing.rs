//! A model that is asked for a list copies its first item. The items that answer as well are given with it.

use crate::lists::{self, List};
use crate::message::Source;
use crate::prose;

/// "Which hotel" and "who is the treasurer" have one answer.
fn is_in_singular(question: &[String]) -> bool {
    let is_singular = |noun: &String| !noun.ends_with('s') && !prose::is_among("people children", noun);
    prose::noun_phrases(question).any(|phrase| {
        let is_asked = match &question[..phrase.start] {
            [.., asking] if prose::is_among("which what", asking) => true,
            [_, verb, rest @ ..] => {
                prose::is_among("is was s", verb) && !rest.iter().any(|word| word == "on" || word == "in")
            }
            _ => false,
        };
        is_asked && question[phrase].iter().all(is_singular)
    })
}

/// The answer, if `words` begin an item and the question does not tell that from others.
pub(super) fn with_other_items(lists: &[List], question: &str, words: &str) -> Option<String> {
    if !lists::asks_for_several(question) || is_in_singular(&prose::word_list(question)) {
        return None;
    }
    let telling = |text: &str| {
        let text = lists::after_mark(text).unwrap_or(text).trim_start_matches("[x]");
        Vec::from_iter(prose::telling_words(text).map(|(_, word)| word).filter(|word| word.parse::<u64>().is_err()))
    };
    let copied = Some(telling(words)).filter(|copied| !copied.is_empty())?;
    let is_copied = |item: &&Source| {
        let own = telling(&item.quote);
        !lists::is_field(item) && !own.is_empty() && (own.starts_with(&copied) || copied.starts_with(&own))
    };
    let (list, item) = lists.iter().find_map(|list| Some((list, list.items.iter().find(is_copied)?)))?;
    let particular = list.words_particular_to(item, question);
    let is_alike = |other: &&Source| {
        let own = list.words_particular_to(other, question);
        particular.iter().all(|word| own.contains(word))
    };
    let alike = Vec::from_iter(list.items.iter().filter(is_alike));
    let title = list.lead.as_ref().map_or(item.place.inner_heading(), |lead| &lead.quote);
    let lines = [title.to_owned()].into_iter().chain(alike.iter().map(|item| item.with_mark()));
    (alike.len() > 1).then(|| Vec::from_iter(lines).join("\n").trim_start().into())
}
