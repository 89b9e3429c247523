//! Words and sentences, as far as they can be told with no dictionary.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use unicode_segmentation::UnicodeSegmentation;

/// A line this long that ends in no full stop was probably wrapped.
const WRAPPED_FROM_CHARACTERS: usize = 55;
const ABBREVIATIONS: [&str; 24] = [
    "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "Jr", "Sr", "Gen", "Col", "Rev", "No", "vs", "ca", "approx", "Rep",
    "Sen", "ул", "им", "св", "тов", "проф", "гр",
];

/// Words that say nothing of a subject.
const LITTLE_WORDS: &str = "a an the and or but if then than as so no not yes of in on at to for from by with into about \
    is are was were be been am do does did has have had will would can could should s t it its this that these those there such \
    i me my we our you your he him his she her they them their what which who whom whose when where why how many much \
    please tell according look up find \
    и а но или да нет не ни ли же бы если то как что чтобы в во на с со к у о об от до из за по для при про без под над \
    это этот эта эти этого этой этом тот там так есть был была было были быть будет я мне меня мой моя мое мои моего моей \
    мы нас наш ты вы вас он его ему она ее ей они их им кто кого кому кем чем чего где когда почему сколько \
    какой какая какое какие каких каком какого какую каким каков какова каково пожалуйста скажи";

/// `word` is in lower case.
pub(crate) fn is_little(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| LITTLE_WORDS.split(' ').collect());
    WORDS.contains(word)
}

/// Whether `word` stands in a list with spaces between its words.
pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == word)
}

/// Each run of letters and digits: its bytes, and itself in lower case.
pub(crate) fn words(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    text.split(|sign: char| !sign.is_alphanumeric()).filter(|word| !word.is_empty()).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        (start..start + word.len(), word.to_lowercase().replace('ё', "е"))
    })
}

/// Those of [`words`] that say something of a subject.
pub(crate) fn telling_words(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    words(text).filter(|(_, word)| !is_little(word))
}

/// Whether two words differ in no more than their endings.
pub(crate) fn is_same_word(a: &str, b: &str) -> bool {
    let common = a.chars().zip(b.chars()).take_while(|(a, b)| a == b && a.is_alphabetic()).count();
    let (a_length, b_length) = (a.chars().count(), b.chars().count());
    let (shorter, longer) = (a_length.min(b_length), a_length.max(b_length));
    let ending = usize::from(!a.is_ascii());
    a == b || common > 4 || common >= 3 && common + ending >= shorter && longer <= common + 3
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
    fn wrapped_lines_and_initials_end_no_sentence() {
        let text = "Name: A. S. Pushkin\nHeight: 1.67 m\n1. Dr. Watson left\nat noon. Он жил в г. Москве! Why?";
        let found: Vec<_> = sentences(text).into_iter().map(|range| &text[range]).collect();
        assert_eq!(
            found,
            ["Name: A. S. Pushkin", "Height: 1.67 m", "1. Dr. Watson left\nat noon.", "Он жил в г. Москве!", "Why?"]
        );
    }
}
