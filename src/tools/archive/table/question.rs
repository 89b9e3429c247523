//! A question as the words that are matched to a table.

use super::vocabulary::*;
use crate::archive::terms;
use crate::units::Unit;
use crate::{dates, numbers, prose};

const MAX_WORDS: usize = 32;

#[derive(Clone)]
pub(super) struct Word {
    /// As typed. A whole date or number is one word, and so is a comma.
    pub text: String,
    pub terms: Vec<String>,
    pub is_name: bool,
    /// It stands where "work" does in "spent on work".
    is_object: bool,
}

impl Word {
    pub fn is(&self, list: &str) -> bool {
        prose::is_among(list, &self.text)
    }

    pub fn is_filler(&self) -> bool {
        self.is(FILLER)
    }

    pub fn is_operation(&self) -> bool {
        OPERATIONS.iter().any(|list| self.is(list))
    }

    /// "Jan" is as often a name.
    pub fn month(&self) -> Option<i8> {
        let is_whole = self.text.len() > 3 || self.text == "may";
        is_whole.then(|| dates::month_named(&self.text))?.map(|month| month as i8)
    }

    /// The names of the columns that it may ask about, as "earn" does about a salary.
    pub fn implied(&self) -> impl Iterator<Item = &'static str> {
        IMPLIED.into_iter().filter(|(words, _)| self.is(words)).map(|(_, names)| names)
    }

    /// The columns by which a table shows that its rows are what this word names.
    pub fn signs(&self) -> Option<&'static str> {
        KINDS.into_iter().find(|(nouns, _)| self.is(nouns) && !self.is_object).map(|(_, columns)| columns)
    }

    /// Whether it may be said of any table.
    pub fn is_common(&self) -> bool {
        let is_listed = [FILLER, ROWS, "by по"].iter().any(|list| self.is(list)) || self.is(VERBS) && !self.is_object;
        is_listed || self.is_operation() || self.implied().next().is_some()
    }
}

pub(super) struct Question {
    pub words: Vec<Word>,
}

/// The words of a text that has no date, with signs for [`PHRASES`].
fn words_between_dates(text: &str) -> Vec<String> {
    let text = numbers::plain(text).unwrap_or_else(|_| text.into()).replace(',', " , ");
    let words = text.split_whitespace().map(|word| word.trim_matches(['?', '!', '.', ':', '"', '«', '»']));
    let words = Vec::from_iter(words.map(|word| word.trim_end_matches("'s").trim_end_matches("'ve")));
    // "Самый дорогой" becomes one word, as "наибольший" is.
    let joined = words.iter().map(|word| if prose::is_among(VERY, word) { "наи".into() } else { format!("{word} ") });
    let with_sign = |text: String, (phrases, sign): (&str, &str)| {
        phrases.split('|').fold(text, |text, phrase| text.replace(&format!(" {phrase} "), &format!(" {sign} ")))
    };
    let text = PHRASES.into_iter().fold(format!(" {}", String::from_iter(joined)), with_sign);
    text.split_whitespace().map(String::from).collect()
}

impl Question {
    /// `None` for a question of yes or no, a long one, and one that is about nothing.
    pub fn read(question: &str) -> Option<Self> {
        let text = prose::as_typed(question).replace('’', "'");
        let (mut texts, mut done) = (Vec::new(), 0);
        for dates::Written { place, .. } in dates::find(&text) {
            texts.extend(words_between_dates(&text[done..place.start]));
            done = place.end;
            texts.push(text[place].into());
        }
        texts.extend(words_between_dates(&text[done..]));
        let names = prose::words_of_names(question);
        let word = |(at, text): (usize, &String)| Word {
            text: text.clone(),
            terms: if text.starts_with('@') { Vec::new() } else { terms(text) },
            is_name: names.contains(text),
            is_object: at > 0 && prose::is_among("on for at на за", &texts[at - 1]),
        };
        let words = Vec::from_iter(texts.iter().enumerate().map(word));
        (words.len() <= MAX_WORDS && !words.iter().all(Word::is_filler) && !prose::asks_yes_or_no(question))
            .then_some(Self { words })
    }

    /// One for each operation of "the highest and the lowest salary". Any other question is its own only part.
    pub fn parts(self) -> Vec<Self> {
        let telling = Vec::from_iter((0..self.words.len()).filter(|at| !self.words[*at].is("the my")));
        let joins = |[first, link, second]: &&[usize; 3]| {
            self.words[*first].is_operation() && self.words[*link].is("and и") && self.words[*second].is_operation()
        };
        let Some(&[first, _, second]) = telling.array_windows().find(joins) else { return vec![self] };
        let with = |kept: usize| Self {
            words: [&self.words[..first], &self.words[kept..=kept], &self.words[second + 1..]].concat(),
        };
        vec![with(first), with(second)]
    }

    /// Whether it only names columns and values, as "What is Ada's salary?" does.
    pub fn is_plain(&self) -> bool {
        let asks_more = |word: &Word| {
            [WHEN, MUCH, DENIALS, "many"].iter().any(|list| word.is(list))
                || word.terms.is_empty()
                || word.is_operation()
                || super::periods::year_named(word).is_some()
        };
        !self.words.iter().any(asks_more)
    }

    /// The word by which it asks about months, as in "per month".
    pub fn month_word(&self) -> Option<&str> {
        self.words.iter().find(|word| word.is(MONTHS)).map(|word| word.text.as_str())
    }

    /// The terms that a table's document must have.
    pub fn subjects(&self) -> Vec<String> {
        let is_subject = |word: &&Word| {
            let is_listed = [DENIALS, GROUPING, AFTER_YEAR, MONTHS].iter().any(|list| word.is(list));
            !(is_listed || word.is_common() || word.signs().is_some() || word.month().is_some())
                && word.text.chars().all(|sign| sign.is_alphabetic() || sign == '-')
                && Unit::named(&word.text).is_none()
        };
        self.words.iter().filter(is_subject).flat_map(|word| word.terms.clone()).collect()
    }
}
