//! A card that names someone as a relative or a superior says nothing else of them: its phone and its height are its own person's.

use super::topics::is_person;
use crate::fields;
use crate::message::Source;
use crate::prose::{self, word_list};

/// "Wife: Eva" or "His mother, Eva, lives in Perth". A letter's "my mother" may be its whole subject.
fn is_of_kin(sentence: &str) -> bool {
    let words = word_list(sentence);
    words.iter().find(|word| !prose::is_among("his her его ее", word)).is_some_and(|first| is_person(first))
        || words.first_chunk().is_some_and(|opening| opening == &["reports", "to"])
}

/// Whether `question` is about someone whom these `lines` name only as a relative.
fn asks_of_relative<'a>(question: &str, heading: &str, lines: impl Iterator<Item = &'a str>) -> bool {
    let (of_kin, own): (Vec<_>, Vec<_>) = lines.partition(|line| is_of_kin(line));
    let [of_kin, own] = [of_kin.join(" "), own.join(" ") + " " + heading].map(|text| word_list(&text));
    let has = |words: &[String], name: &str| words.iter().any(|word| prose::is_same_word(word, name));
    let names = prose::words_of_names(question);
    let is_named_only_in = |these, others| names.iter().any(|name| has(these, name) && !has(others, name));
    // "Eva's husband" may be the card's own person.
    is_named_only_in(&of_kin, &own)
        && !is_named_only_in(&own, &of_kin)
        && !word_list(question).iter().any(|word| is_person(word))
}

/// Whether a table's row is another person's than `question` is about. "Who reports to Eva?" asks for that other, and Eva's own
/// row says only whom she reports to.
pub(super) fn is_anothers_row(question: &str, row: &str) -> bool {
    let (words, is_of_relative) = (word_list(question), asks_of_relative(question, "", fields::split(row)));
    let asks_for_staff = |[verb, link, name]: &[String; 3]| {
        prose::is_among("report* work*", verb)
            && prose::is_among("to under", link)
            && prose::words_of_names(question).contains(name)
    };
    if words.array_windows().any(asks_for_staff) && fields::split(row).any(is_of_kin) {
        return !is_of_relative;
    }
    is_of_relative && !prose::any_among("who whom whose which кто кого кому", &words)
}

/// What `card` says of the person that `question` names: all of it, or its title and the lines on a relative.
pub(super) fn concerning(question: &str, card: Vec<Source>) -> Vec<Source> {
    let sentences = card.iter().flat_map(|all| prose::sentences(&all.quote).into_iter().map(|range| all.part(range)));
    let mut sentences = Vec::from_iter(sentences);
    let heading = card.first().map_or("", |first| &first.place.heading);
    if !asks_of_relative(question, heading, sentences.iter().map(|line| &*line.quote)) {
        return card;
    }
    let (mut is_title, mut follows_kin) = (heading.is_empty(), false);
    sentences.retain(|line| {
        let goes_on =
            follows_kin && word_list(&line.quote).first().is_some_and(|first| prose::stands_for_person(first));
        follows_kin = goes_on || is_of_kin(&line.quote);
        std::mem::take(&mut is_title) || follows_kin
    });
    sentences
}
