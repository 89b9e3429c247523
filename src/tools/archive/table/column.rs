//! What the cells of one column hold: figures, dates or words. The whole column decides how each is read.

use std::cell::OnceCell;
use std::collections::HashSet;

use jiff::civil::Date;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;

use super::cells::{Written, date_in, has_doubtful_order};
use super::vocabulary::{MONEY, PAY, PRICE, QUANTITY, RUNNING, SHORT_FORMS, TIME};
use crate::archive::{Row, terms};
use crate::numbers::CURRENCIES;
use crate::units::{Measure, Unit};
use crate::{dates, prose};

/// So many filled cells tell what kind a column is.
const SAMPLE: usize = 50;
/// The figures of such a column only name things.
const IDENTIFIERS: &str = "id no nr code phone zip year номер код телефон год";
const YES: &str = "yes y true x да истина";
const NO: &str = "no n false нет ложь";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Words,
    Figures,
    Dates,
}

#[derive(Clone)]
pub(super) struct Figure {
    /// For a date, its [`day_number`].
    pub value: Decimal,
    pub unit: String,
}

impl Figure {
    pub fn day(&self) -> Option<Date> {
        let number = self.value.to_i32()?;
        Date::new((number / 10_000) as i16, (number / 100 % 100) as i8, (number % 100) as i8).ok()
    }

    pub fn bare(value: Decimal) -> Self {
        Self { value, unit: String::new() }
    }
}

impl std::fmt::Display for Figure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.unit.as_str() {
            unit @ ("" | "$" | "£" | "¥") => write!(out, "{unit}{}", self.value),
            unit => write!(out, "{} {unit}", self.value),
        }
    }
}

/// For each row, or else a cell that has two readings.
pub(super) type Figures = Result<Vec<Option<Figure>>, String>;

pub(super) struct Column<'a> {
    pub name: &'a str,
    /// Those of its name, spelled out, and "money" for a plain amount of that.
    words: Vec<String>,
    /// Those of its name that say something.
    pub terms: Vec<String>,
    pub kind: Kind,
    /// The column that gives the unit of this one's figures.
    pub units: Option<usize>,
    index: usize,
    rows: &'a [Row],
    /// The cells of a column that the table does not have.
    derived: Vec<String>,
    figures: OnceCell<Figures>,
    cell_terms: OnceCell<Vec<Vec<String>>>,
}

/// Later days have higher ones.
pub(super) fn day_number(date: Date) -> Decimal {
    (i32::from(date.year()) * 10_000 + i32::from(date.month()) * 100 + i32::from(date.day())).into()
}

/// One name for all spellings of a unit.
pub(super) fn unit_key(unit: &str) -> String {
    let unit = unit.to_lowercase();
    Unit::named(&unit).map_or(unit, |known| known.symbol().into())
}

/// Grams are not compared with kilograms. A bare figure goes with any unit.
pub(super) fn are_one_unit<'a>(units: impl Iterator<Item = &'a str>) -> bool {
    let spellings = HashSet::<_>::from_iter(units.filter(|unit| !unit.is_empty()));
    HashSet::<_>::from_iter(spellings.into_iter().map(unit_key)).len() < 2
}

impl<'a> Column<'a> {
    fn of_words(name: &'a str, index: usize, rows: &'a [Row]) -> Self {
        let in_full = |word: String| {
            SHORT_FORMS.iter().find(|(short, _)| *short == word).map_or(word, |(_, full)| full.to_string())
        };
        let words = Vec::from_iter(prose::word_list(name).into_iter().map(in_full));
        let terms = words.iter().filter(|word| !prose::is_little(word)).flat_map(|word| terms(word)).collect();
        let (derived, figures, cell_terms) = (Vec::new(), OnceCell::new(), OnceCell::new());
        Self { name, words, terms, kind: Kind::Words, units: None, index, rows, derived, figures, cell_terms }
    }

    pub fn new(name: &'a str, index: usize, rows: &'a [Row]) -> Self {
        let mut this = Self::of_words(name, index, rows);
        let is_money = this.unit().is_some_and(|unit| unit.measure == Measure::Money);
        if is_money && ![PRICE, PAY, RUNNING].iter().any(|names| this.is_called(names)) {
            this.words.push("money".into());
        }
        let sample = Vec::from_iter(this.cells().filter(|cell| !cell.is_empty()).take(SAMPLE));
        let are_most = |test: fn(&str) -> bool| 2 * sample.iter().filter(|cell| test(cell)).count() > sample.len();
        let is_measure = [MONEY, QUANTITY, TIME].iter().any(|names| this.is_called(names));
        let are_serial = index == 0 && !is_measure && sample.iter().all(|cell| cell.parse::<u64>().is_ok());
        let kind = match () {
            _ if are_most(|cell| date_in(cell).is_some()) => Kind::Dates,
            _ if are_serial || name.contains(['№', '#']) || this.is_called(IDENTIFIERS) => Kind::Words,
            _ if are_most(|cell| Written::of(cell).is_some()) => Kind::Figures,
            _ => Kind::Words,
        };
        Self { kind, ..this }
    }

    /// A column with the month of each of this one's dates, such as 2027-03.
    pub fn months(&self, name: &'a str) -> Option<Self> {
        let month = |day: &Option<Figure>| {
            day.as_ref().and_then(Figure::day).map_or(String::new(), |day| day.strftime("%Y-%m").to_string())
        };
        let derived = self.figures().as_ref().ok()?.iter().map(month).collect();
        Some(Self { derived, ..Self::of_words(name, self.index, self.rows) })
    }

    /// The one in its name, or else in its first figure. A price per litre is not in litres.
    pub fn unit(&self) -> Option<Unit> {
        let words = self.words.iter().map(String::as_str).take_while(|word| !prose::is_among("per за", word));
        let mut in_name = self.name.matches(|sign| CURRENCIES.contains(sign)).chain(words);
        let in_cell = || Unit::named(&self.cells().take(SAMPLE).find_map(Written::of)?.unit.to_lowercase());
        in_name.find_map(Unit::named).or_else(in_cell)
    }

    pub fn is_called(&self, list: &str) -> bool {
        prose::any_among(list, &self.words)
    }

    pub fn cell(&self, row: usize) -> &str {
        self.derived.get(row).map_or_else(|| self.rows[row].cell(self.index), String::as_str)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.rows.len()).map(|row| self.cell(row))
    }

    /// For each row, if every cell says yes, no or nothing.
    pub fn affirmations(&self) -> Option<Vec<bool>> {
        let read = |cell: &str| match cell.to_lowercase() {
            cell if prose::is_among(YES, &cell) => Some(true),
            cell => (cell.is_empty() || prose::is_among(NO, &cell)).then_some(false),
        };
        self.cells().map(read).collect()
    }

    pub fn cell_terms(&self) -> &[Vec<String>] {
        self.cell_terms.get_or_init(|| self.cells().map(terms).collect())
    }

    pub fn figures(&self) -> &Figures {
        self.figures.get_or_init(|| if self.kind == Kind::Dates { self.read_dates() } else { self.read_numbers() })
    }

    /// Those of its [figures](Self::figures) that there are.
    pub fn readable(&self) -> impl Iterator<Item = &Figure> {
        self.figures().iter().flatten().flatten()
    }

    fn read_dates(&self) -> Figures {
        let all = Vec::from_iter(self.cells().map(|cell| Some((cell, date_in(cell)?))));
        let slashed = || all.iter().flatten().filter(|(cell, _)| has_doubtful_order(cell));
        let is_month_first = slashed().any(|(_, date)| date.month > 12);
        if is_month_first == slashed().any(|(_, date)| date.day > 12)
            && let Some((cell, _)) = slashed().find(|(_, date)| date.day != date.month)
        {
            return Err(cell.to_string());
        }
        let read = |(cell, date): &(&str, dates::Written)| {
            let (month, day) = if is_month_first && has_doubtful_order(cell) {
                (date.day, date.month)
            } else {
                (date.month, date.day)
            };
            Some(Figure::bare(day_number(Date::new(date.year? as i16, month as i8, day as i8).ok()?)))
        };
        Ok(all.iter().map(|date| read(date.as_ref()?)).collect())
    }

    /// Whether its table shows signs of a country where the comma is a decimal mark.
    fn is_continental(&self) -> bool {
        let is_sign = |cell: &str| {
            Written::of(cell).is_some_and(|own| own.decimal_mark() == Some(','))
                || cell.matches('.').count() == 2 && date_in(cell).is_some()
        };
        prose::is_russian(self.name)
            || self.rows.iter().take(SAMPLE).flat_map(Row::cells).any(|(_, cell)| is_sign(cell))
    }

    pub fn has_both_signs(&self) -> bool {
        let has = |is_negative| self.readable().any(|own| own.value.is_sign_negative() == is_negative);
        has(true) && has(false)
    }

    fn read_numbers(&self) -> Figures {
        let all = Vec::from_iter(self.cells().map(Written::of));
        let written = || all.iter().flatten();
        let decimal_mark = written().find_map(Written::decimal_mark);
        // The sum of 1.200 and 2.400 is written alike in both readings, but not that of 1.200 and 950.
        let has_whole = written().any(|own| own.digits == own.plain && !own.plain.contains('.'));
        let is_continental = self.is_continental();
        let is_unclear = |mark| if mark == '.' { has_whole } else { is_continental };
        if let Some(other) = written().find(|own| own.decimal_mark().is_some_and(|mark| Some(mark) != decimal_mark)) {
            return Err(other.digits.into());
        }
        if decimal_mark.is_none()
            && let Some(unclear) = written().find(|own| own.doubtful_mark().is_some_and(is_unclear))
        {
            return Err(unclear.digits.into());
        }
        let read = |row: &Row, own: &Written| {
            let is_foreign = decimal_mark == Some(',') && own.doubtful_mark().is_some();
            let plain = if is_foreign { &own.digits.replace('.', "").replace(',', ".") } else { &own.plain };
            let value = Decimal::from_str_exact(plain).ok()?;
            let unit = self.units.filter(|_| own.unit.is_empty()).map_or(own.unit, |units| row.cell(units));
            Some(Figure { value: if own.is_negative { -value } else { value }, unit: unit.into() })
        };
        Ok(self.rows.iter().zip(&all).map(|(row, own)| read(row, own.as_ref()?)).collect())
    }
}
