//! What a sentence states that can be looked up: its numbers, dates, quotations and names.

use std::ops::Range;

use crate::units::{Measure, Unit};
use crate::{dates, numbers, prose};

const BEFORE_LABEL: [char; 3] = [' ', '\u{a0}', '-'];
/// Words that bring an operand into a calculation.
const IMPLIED: [(&str, &str); 9] = [
    ("half", "2"),
    ("twice", "2"),
    ("double", "2"),
    ("squared", "2"),
    ("triple", "3"),
    ("cubed", "3"),
    ("dozen", "12"),
    ("percent", "100"),
    ("percentage", "100"),
];

#[derive(Clone, PartialEq)]
pub(super) enum Value {
    /// Without groups or trailing zeros.
    Number(String),
    Date {
        day: u32,
        month: u32,
        year: Option<u32>,
    },
    /// In lower case, as [`prose::words`] gives them.
    Quotation(Vec<String>),
    Name(Vec<String>),
}

#[derive(Clone)]
pub(super) struct Claim {
    pub place: Range<usize>,
    pub value: Value,
    /// For a number: the sign before it or the word after it.
    pub label: String,
    /// It counts times, things or the parts of a date. Any other bare figure may be in a unit that its table names.
    pub is_count: bool,
}

impl Claim {
    fn new(place: Range<usize>, value: Value) -> Self {
        Self { place, value, label: String::new(), is_count: false }
    }

    pub fn unit(&self) -> Option<Unit> {
        Unit::named(&self.label)
    }

    /// Where its label stands in `text`, with the space that parts it from the figure.
    pub fn label_place(&self, text: &str) -> Range<usize> {
        if text[..self.place.start].ends_with(&self.label) {
            return self.place.start - self.label.len()..self.place.start;
        }
        let after = text[self.place.end..].trim_start_matches(BEFORE_LABEL).trim_start_matches(is_in_label);
        self.place.end..text.len() - after.len()
    }

    /// Whether it may be an amount of `measure`. A word that is no known unit, such as "francs", may be the right one.
    pub fn may_measure(&self, measure: Measure) -> bool {
        // Bills and tables leave the currency out.
        let is_amount = matches!(&self.value, Value::Number(plain) if !plain.parse().is_ok_and(|year| dates::YEARS.contains(&year)));
        self.unit()
            .map_or(!self.label.is_empty() || measure == Measure::Money && is_amount, |unit| unit.measure == measure)
    }

    pub fn is_figure(&self) -> bool {
        matches!(self.value, Value::Number(_) | Value::Date { .. })
    }
}

fn is_in_label(sign: char) -> bool {
    sign.is_alphabetic() || sign == '%' || numbers::CURRENCIES.contains(sign)
}

/// The number at `place` in `text`, with its label.
fn number(text: &str, place: Range<usize>, canonical: String) -> Claim {
    let after = text[place.end..].trim_start_matches(BEFORE_LABEL);
    let word: String = after.chars().take_while(|sign| is_in_label(*sign)).collect();
    let sign = text[..place.start].chars().next_back().filter(|sign| numbers::CURRENCIES.contains(*sign));
    let label = sign.map_or(word.to_lowercase(), String::from);
    let label = if prose::is_little(&label) && Unit::named(&label).is_none() { String::new() } else { label };
    let is_plural = label.len() > 3 && label.ends_with('s');
    let is_of_things = is_plural || [" of ", " по "].iter().any(|link| after[word.len()..].starts_with(link));
    let is_count = is_of_things && !label.is_empty() && Unit::named(&label).is_none();
    Claim { label, is_count, ..Claim::new(place, Value::Number(canonical)) }
}

fn numbers(text: &str) -> impl Iterator<Item = Claim> {
    numbers::find(text).map(|numbers::Number { place, plain }| {
        number(text, place.clone(), plain.map_or(text[place].into(), |plain| numbers::canonical(&plain)))
    })
}

fn dates(text: &str) -> Vec<Claim> {
    let claim = |dates::Written { place, day, month, year }| Claim::new(place, Value::Date { day, month, year });
    dates::find(text).into_iter().map(claim).collect()
}

/// The numbers that `text` gives in words.
pub(super) fn spelled(text: &str) -> impl Iterator<Item = Claim> {
    prose::words(text).filter_map(|(place, word)| match numbers::spelled().find(|(name, _)| *name == word) {
        Some((_, counted)) => Some(number(text, place, counted.to_string())),
        None => {
            let (_, implied) = IMPLIED.into_iter().find(|(known, _)| *known == word)?;
            Some(Claim { is_count: true, ..Claim::new(place, Value::Number(implied.into())) })
        }
    })
}

/// Every figure that a source holds, in each way that it can be read.
pub(super) fn figures(text: &str) -> Vec<Claim> {
    let mut all: Vec<_> = numbers(text).collect();
    for claim in dates(text) {
        let Value::Date { day, month, year } = claim.value else { continue };
        let parts = [day, month].into_iter().chain(year).map(|part| Value::Number(part.to_string()));
        let american = text[claim.place.clone()].contains('/').then_some(Value::Date { day: month, month: day, year });
        all.extend(parts.chain(american).map(|value| Claim::new(claim.place.clone(), value)).chain([claim.clone()]));
        all.iter_mut().for_each(|part| part.is_count |= claim.place.contains(&part.place.start));
    }
    // Outside English, 1.284 is a thousand and more, and 1,284 a fraction.
    let other_readings = all.iter().filter_map(|claim| {
        let written = &text[claim.place.clone()];
        let (whole, rest) =
            written.split_once(['.', ',']).filter(|(whole, rest)| whole.len() <= 3 && rest.len() == 3)?;
        let is_foreign = prose::is_russian(text);
        let plain = if written.contains(',') { format!("{whole}.{rest}") } else { format!("{whole}{rest}") };
        is_foreign.then(|| Claim { value: Value::Number(numbers::canonical(&plain)), ..claim.clone() })
    });
    [other_readings.collect(), all.clone()].concat()
}

fn quotations(text: &str) -> Vec<Claim> {
    let marks: Vec<_> = text.match_indices(['"', '“', '”', '«', '»']).collect();
    let quotation = |[(open, mark), (close, _)]: &[(usize, &str); 2]| {
        let place = open + mark.len()..*close;
        let words = prose::word_list(&text[place.clone()]);
        (words.len() > 1).then(|| Claim::new(place, Value::Quotation(words)))
    };
    marks.as_chunks().0.iter().filter_map(quotation).collect()
}

/// One word alone at the start of a sentence is no sign of a name.
fn names(text: &str) -> impl Iterator<Item = Claim> {
    let first = prose::words(text).next().map(|(place, _)| place);
    prose::names(text).into_iter().filter(move |name| Some(name) != first.as_ref()).map(|name| {
        let words = prose::word_list(&text[name.clone()]);
        Claim::new(name, Value::Name(words))
    })
}

/// The claims of one sentence of an answer, in order. A list's marker is none.
pub(super) fn claims(sentence: &str) -> Vec<Claim> {
    let is_marker = |claim: &Claim| {
        claim.place.start == 0
            && claim.place.end <= 2
            && [". ", ") "].iter().any(|mark| sentence[claim.place.end..].starts_with(mark))
    };
    let mut all = dates(sentence);
    for claim in numbers(sentence).filter(|claim| !is_marker(claim)).chain(names(sentence)) {
        if all.iter().all(|known| known.place.end <= claim.place.start || claim.place.end <= known.place.start) {
            all.push(claim);
        }
    }
    all.extend(quotations(sentence));
    all.sort_by_key(|claim| claim.place.start);
    all
}
