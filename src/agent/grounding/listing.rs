//! A model that is asked for a list copies its first item. The items that answer as well are given with it.

use crate::lists::{self, List};
use crate::message::Source;
use crate::prose;

/// The answer, if `words` are a list's title, or begin an item that the question does not tell from others.
pub(super) fn with_other_items(lists: &[List], question: &str, words: &str) -> Option<String> {
    if !lists::asks_for_several(question) {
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
    let by_item = lists.iter().find_map(|list| Some((list, Some(list.items.iter().find(is_copied)?))));
    let (list, item) = by_item.or_else(|| Some((lists.iter().find(|list| telling(list.title()) == copied)?, None)))?;
    // All of a list shows who is not on it.
    let item = item.filter(|_| !lists::are_opposed(question, list.title()));
    let particular = item.map(|item| list.words_particular_to(item, question)).unwrap_or_default();
    let is_alike = |other: &&Source| {
        let own = list.words_particular_to(other, question);
        particular.iter().all(|word| own.contains(word))
    };
    let alike = Vec::from_iter(list.items.iter().filter(is_alike));
    let heading = list.lead.is_none().then(|| list.title().to_owned());
    let lines = heading.into_iter().chain(list.lines(alike.iter().copied()).map(Source::with_mark));
    (alike.len() > 1).then(|| Vec::from_iter(lines).join("\n").trim_start().into())
}
