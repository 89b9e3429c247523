//! Words and sentences, as far as they can be told with no dictionary.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use crate::numbers;

/// A line this long that ends in no full stop was probably wrapped.
const WRAPPED_FROM_CHARACTERS: usize = 55;
const STRESS: char = '\u{301}';
pub(crate) const SOFT_HYPHEN: char = '\u{ad}';
const ABBREVIATIONS: [&str; 28] = [
    "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "Gen", "Col", "Rev", "No", "vs", "ca", "approx", "Rep",
    "Sen", "al", "ul", "Apt", "Tel", "ул", "им", "св", "тов", "проф", "гр",
];

/// Words that say nothing of a subject.
const LITTLE_WORDS: &str = "a an the and or but if then than as so no not yes of in on at to for from by with into about \
    is are was were be been am do does did has have had will would can could should s t it its this that these those there such \
    i me my we our you your he him his she her they them their what which who whom whose when where why how many much \
    please tell according look up find \
    и а но или да нет не ни ли же бы если то как что чтобы в во на с со к у о об от до из за по для при про без под над \
    это этот эта эти этого этой этом тот там так есть был была было были быть будет я мне меня мой моя мое мои моего моей \
    мы нас наш ты вы вас он его ему она ее ей они их им кто кого кому кем чем чего где когда почему сколько \
    такой такая такое такие какой какая какое какие каких каком какого какую каким каков какова каково пожалуйста скажи";

/// English words with the forms that no stemmer finds, less those that are also other words, such as "left" and "rose".
const IRREGULAR_FORMS: &str = "arise arose arisen, become became, begin began begun, break broke broken, bring brought, \
    build built, buy bought, catch caught, choose chose chosen, come came, deal dealt, die dying, dig dug, draw drawn, \
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, flee fled, \
    fly flew flown, forbid forbade forbidden, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, \
    go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, \
    lend lent, lose lost, make made, mean meant, meet met, pay paid, ride rode ridden, rise risen, run ran, say said, \
    see seen, seek sought, sell sold, send sent, shoot shot, show shown, sing sang sung, sink sank sunk, sleep slept, \
    speak spoke spoken, spend spent, stand stood, steal stole stolen, strike struck, swim swam, take took taken, \
    teach taught, think thought, throw threw thrown, understand understood, wear wore worn, win won, write wrote written, \
    child children, man men, woman women, wife wives, height tall, wide width widths, deep depth depths, weigh weight weights, \
    3 third, 5 fifth, 8 eighth, 9 ninth, 12 twelfth, 20 twentieth";
/// What may be written onto a number and leave it the same number. "12B" is another flat than "12".
const AFTER_NUMBER: &str = "st nd rd th s mm cm km kg mg ml г гг см км кг";

/// The one form by which a word is matched: "buy" for "bought", and "6" for "six", "sixth" and "6th".
pub(crate) fn plain_form(word: &str) -> &str {
    static FORMS: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
        let words = IRREGULAR_FORMS.split(", ").filter_map(|forms| forms.split_once(' '));
        let words = words.flat_map(|(plain, others)| others.split(' ').map(move |form| (form.into(), plain.into())));
        // "One" is as often a pronoun.
        let numbers = numbers::spelled().filter(|(_, number)| *number != 1);
        let both =
            |(name, number): (&str, u32)| [name.into(), format!("{name}th")].map(|form| (form, number.to_string()));
        words.chain(numbers.flat_map(both)).collect()
    });
    match word.split_at(word.bytes().take_while(u8::is_ascii_digit).count()) {
        ("", _) => FORMS.get(word).map_or(word, String::as_str),
        (number, ending) if is_among(AFTER_NUMBER, ending) => number,
        _ => word,
    }
}

/// `word` is in lower case.
pub(crate) fn is_little(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| LITTLE_WORDS.split(' ').collect());
    WORDS.contains(word)
}

/// Whether `word` stands in a list with spaces between its words. One that ends in `*` stands for all that begin so.
pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace()
        .any(|known| known.strip_suffix('*').map_or(known == word, |start| word.starts_with(start)))
}

/// Whether any of `words` [is among](is_among) those of `list`.
pub(crate) fn any_among(list: &str, words: &[String]) -> bool {
    words.iter().any(|word| is_among(list, word))
}

/// Each run of English words that begins with a noun or its adjective. `s` is what is left of a possessive.
pub(crate) fn noun_phrases(words: &[String]) -> impl Iterator<Item = Range<usize>> {
    let starts = (1..words.len()).filter(|at| is_among("the a an my our his her their s which what", &words[at - 1]));
    let phrases = starts.map(|at| at..at + words[at..].iter().take_while(|word| !is_little(word)).count());
    phrases.filter(|phrase| !phrase.is_empty())
}

pub(crate) fn stands_for_person(word: &str) -> bool {
    is_among("he she his her him он она его ее", word)
}

/// A letter, a digit, or a mark that goes with one.
pub(crate) fn is_in_word(sign: char) -> bool {
    sign.is_alphanumeric() || !sign.is_ascii() && (is_combining_mark(sign) || sign == SOFT_HYPHEN)
}

/// The words, as they are written.
pub(crate) fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|sign| !is_in_word(sign)).filter(|run| run.contains(char::is_alphanumeric))
}

/// In lower case, and as it would be typed: with no mark of stress, and with е for ё.
pub(crate) fn as_typed(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    word.to_lowercase().nfc().filter(|sign| ![STRESS, SOFT_HYPHEN].contains(sign)).collect::<String>().replace('ё', "е")
}

/// Each word: its bytes, and itself [as typed](as_typed).
pub(crate) fn words(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    runs(text).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        (start..start + word.len(), as_typed(word))
    })
}

/// [`words`] without their places.
pub(crate) fn word_list(text: &str) -> Vec<String> {
    runs(text).map(as_typed).collect()
}

/// The bytes of each run of words with capitals in one sentence, such as "M. Theo Lang-Roth".
pub(crate) fn names(sentence: &str) -> Vec<Range<usize>> {
    let capitals = telling_words(sentence).map(|(place, _)| place);
    let capitals = Vec::from_iter(capitals.filter(|place| sentence[place.clone()].starts_with(char::is_uppercase)));
    let names = capitals.chunk_by(|a, b| [" ", "-", "–", ". "].contains(&&sentence[a.end..b.start]));
    names.map(|name| name[0].start..name[name.len() - 1].end).collect()
}

pub(crate) fn words_of_names(sentence: &str) -> Vec<String> {
    names(sentence).into_iter().flat_map(|name| word_list(&sentence[name])).collect()
}

/// Those of [`words`] that say something of a subject.
pub(crate) fn telling_words(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    words(text).filter(|(_, word)| !is_little(word))
}

/// Whether two words are forms of one.
pub(crate) fn is_same_word(a: &str, b: &str) -> bool {
    differ_in_ending(a, b) || differ_in_ending(plain_form(a), plain_form(b))
}

pub(crate) fn has_form_of(words: &[String], word: &str) -> bool {
    words.iter().any(|own| is_same_word(own, word))
}

/// Whether two words differ in no more than their endings.
pub(crate) fn differ_in_ending(a: &str, b: &str) -> bool {
    let common = a.chars().zip(b.chars()).take_while(|(a, b)| a == b && a.is_alphabetic()).count();
    let (a_length, b_length) = (a.chars().count(), b.chars().count());
    let (shorter, longer) = (a_length.min(b_length), a_length.max(b_length));
    let ending = usize::from(!a.is_ascii());
    // Three more letters are an ending in "singing" and "winner", and make another word in "carpet".
    let is_ending = |word: &str| match word.as_bytes().get(common.saturating_sub(1)..) {
        Some([last, first, _, _]) if word.is_ascii() => first == last || b"aeiou".contains(first),
        _ => true,
    };
    let is_inflected = common >= 3 && common + ending >= shorter && longer <= common + 3;
    a == b || common > 4 || is_inflected && is_ending(a) && is_ending(b)
}

/// "Can you tell me…" and "Did he say when…" only look like such questions.
pub(crate) fn asks_yes_or_no(question: &str) -> bool {
    let words = word_list(question);
    let [first, second, ..] = &words[..] else { return false };
    let is_inverted =
        is_among("am is are was were do does did has have had will would can could may must should", first);
    // In "Can you freeze it?", "you" is anyone.
    let requests = "please tell say find look check search give show name list remind recall remember help explain describe \
        confirm identify provide get see work calculate";
    let is_of_anyone = first == "can" && words.get(2).is_some_and(|verb| !is_among(requests, verb));
    (is_inverted && (second != "you" || is_of_anyone) || second == "ли")
        && !words.iter().any(|word| is_among("what which who whom whose when where why how", word))
}

pub(crate) fn is_russian(text: &str) -> bool {
    let letters = || text.chars().filter(|sign| sign.is_alphabetic());
    letters().filter(|letter| ('А'..='я').contains(letter)).count() * 3 > letters().count()
}

/// `text` with a space for each line break that only wraps a sentence.
fn unwrap_lines(text: &str) -> String {
    let (mut lines, mut joined) = (text.split('\n').peekable(), String::with_capacity(text.len()));
    while let Some(line) = lines.next() {
        joined += line;
        joined.extend(lines.peek().map(|next| {
            let is_field = next.split(' ').take(3).any(|word| word.ends_with(':'));
            let goes_on = next.starts_with(char::is_lowercase)
                || next.starts_with(char::is_alphanumeric) && line.chars().count() >= WRAPPED_FROM_CHARACTERS;
            if goes_on && !is_field && !line.is_empty() { ' ' } else { '\n' }
        }));
    }
    joined
}

/// Whether the full stop at the end of `text` belongs to an initial, a title or a list's number.
fn ends_early(text: &str) -> bool {
    let Some(before) = text.trim_end_matches(' ').strip_suffix('.') else { return false };
    let word = before.rsplit([' ', '.', '(']).next().unwrap_or_default();
    ABBREVIATIONS.contains(&word)
        || word.chars().count() == 1 && word.starts_with(char::is_alphabetic)
        || !before.contains(char::is_alphabetic) && before.len() < 8
}

/// The bytes of each sentence, without the space around it. A line that stands alone is one too.
pub(crate) fn sentences(text: &str) -> Vec<Range<usize>> {
    let (joined, mut found, mut start) = (unwrap_lines(text), Vec::new(), 0);
    for (at, piece) in joined.split_sentence_bound_indices() {
        let (sentence, end) = (&joined[start..at + piece.len()], at + piece.len());
        if end == joined.len() || !ends_early(sentence) {
            found.push(end - sentence.trim_start().len()..start + sentence.trim_end().len());
            start = end;
        }
    }
    found.retain(|range| !range.is_empty());
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ending_makes_no_other_word() {
        for (a, b) in [
            ("win", "winner"),
            ("sing", "singing"),
            ("rent", "rents"),
            ("дом", "домами"),
            ("pay", "paid"),
            ("16th", "sixteenth"),
            ("200mm", "200"),
        ] {
            assert!(is_same_word(a, b) && is_same_word(b, a), "{a} {b}");
        }
        for (a, b) in [("car", "carpet"), ("els", "elster"), ("height", "weight"), ("2024", "2025"), ("12b", "12")] {
            assert!(!is_same_word(a, b) && !is_same_word(b, a), "{a} {b}");
        }
    }

    #[test]
    fn a_mark_splits_no_word() {
        let found =
            words("Гумиле\u{308}в, Никола\u{301}и\u{306}; cafe\u{301} in\u{ad}voice \u{fe0f}").map(|(_, word)| word);
        assert_eq!(Vec::from_iter(found), ["гумилев", "николай", "café", "invoice"]);
    }

    #[test]
    fn wrapped_lines_and_initials_end_no_sentence() {
        let text = "Name: A. S. Pushkin\nHeight: 1.67 m\n1. Dr. Watson left\nat noon. Он жил в г. Москве! Why?";
        let found: Vec<_> = sentences(text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(
            found,
            ["Name: A. S. Pushkin", "Height: 1.67 m", "1. Dr. Watson left\nat noon.", "Он жил в г. Москве!", "Why?"]
        );
    }
}
