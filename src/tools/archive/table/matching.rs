//! Matches the words of a question to a table: which name its columns or its title, and which choose its rows.

use std::cmp::Reverse;
use std::collections::HashSet;

use jiff::civil::Date;

use super::column::Kind;
use super::conditions::Condition;
use super::question::Word;
use super::sheet::{Sheet, only_best};
use super::vocabulary::{CREDIT, PERSON, SPENDING, STAFF, SUMS};
use crate::prose;
use crate::units::Unit;

pub(super) struct Matching<'a> {
    pub words: &'a [Word],
    pub sheet: &'a Sheet<'a>,
    /// For each word: that nothing accounts for it yet, and the column that it names.
    pub is_open: Vec<bool>,
    pub names: Vec<Option<usize>>,
    pub conditions: Vec<Condition>,
    /// Some word is particular to this table.
    pub is_about_it: bool,
    /// A cell that a condition needs, and that has two readings.
    pub unclear: Option<&'a str>,
}

impl<'a> Matching<'a> {
    /// `None` where the words could be read in two ways.
    pub fn new(words: &'a [Word], sheet: &'a Sheet<'a>, today: Date) -> Option<Self> {
        let (is_open, names) = (vec![true; words.len()], vec![None; words.len()]);
        let mut this = Self { words, sheet, is_open, names, conditions: Vec::new(), is_about_it: false, unclear: None };
        this.name_columns()?;
        for (at, word) in words.iter().enumerate() {
            if let Some(column) = this.names[at] {
                this.take_mark(at, column)?;
            } else if this.is_open[at] && !word.is_filler() && !word.is_operation() {
                // The first of these to account for the word closes it.
                this.take_bound(at)?;
                this.take_value(at, true)?;
                this.take_period(at, today)?;
                this.take_title(at);
                this.take_kind(at);
                this.take_value(at, false)?;
            }
        }
        this.take_spending();
        Some(this)
    }

    pub fn has(&self, list: &str) -> bool {
        self.words.iter().any(|word| word.is(list))
    }

    pub fn open_words(&self) -> impl Iterator<Item = (usize, &'a Word)> {
        self.words.iter().enumerate().filter(|(at, _)| self.is_open[*at])
    }

    pub fn has_open(&self, list: &str) -> bool {
        self.open_words().any(|(_, word)| word.is(list))
    }

    /// The place of the word before `at`, articles aside, if it is in `list`.
    pub fn after(&self, list: &str, at: usize) -> Option<usize> {
        let before = self.words[..at].iter().rposition(|word| !word.is("the a an my our"));
        before.filter(|before| self.words[*before].is(list))
    }

    pub fn is_in_title(&self, word: &Word) -> bool {
        let is_there = |term: &String| self.sheet.title_terms.iter().any(|own| prose::differ_in_ending(own, term));
        !word.terms.is_empty() && word.terms.iter().all(is_there)
            || word.is(STAFF) && prose::any_among(STAFF, &prose::word_list(&self.sheet.title))
    }

    /// How many words name a column, or the title where any table might do. Of several tables, the highest are meant.
    pub fn closeness(&self) -> usize {
        let is_close = |(word, name): &(&Word, &Option<usize>)| {
            !word.is_filler()
                && !word.is(SUMS)
                && (name.is_some() || (word.is_common() || word.is(STAFF)) && self.is_in_title(word))
        };
        self.words.iter().zip(&self.names).filter(is_close).count()
    }

    /// Each word that names a column of this kind, and that column.
    pub fn named(&self, kind: Kind) -> impl Iterator<Item = (usize, usize)> {
        let all = self.names.iter().enumerate().filter_map(|(at, column)| Some((at, (*column)?)));
        all.filter(move |(_, column)| self.sheet.columns[*column].kind == kind)
    }

    pub fn named_near(&self, at: usize, kind: Kind) -> Option<usize> {
        self.named(kind).min_by_key(|(place, _)| place.abs_diff(at)).map(|(_, column)| column)
    }

    pub fn implied_by(&self, word: &Word, kind: Kind) -> Option<usize> {
        word.implied().find_map(|names| self.sheet.called(names, kind))
    }

    /// The column of this kind that a word such as "earn" asks about.
    pub fn implied(&self, kind: Kind) -> Option<usize> {
        self.words.iter().find_map(|word| self.implied_by(word, kind))
    }

    /// The column of dates that the word `at` is about.
    pub fn date_column(&self, at: usize) -> Option<usize> {
        let only = || only_best(self.sheet.of_kind(Kind::Dates).collect(), |_| ());
        let plain = || self.sheet.called("date дата", Kind::Dates);
        self.named_near(at, Kind::Dates).or_else(|| self.implied(Kind::Dates)).or_else(only).or_else(plain)
    }

    fn name_columns(&mut self) -> Option<()> {
        let (asked, columns) =
            (HashSet::<_>::from_iter(self.words.iter().flat_map(|word| &word.terms)), &self.sheet.columns);
        let lacking = |column: usize| columns[column].terms.iter().filter(|term| !asked.contains(term)).count();
        let rank = |&column: &usize| (columns[column].terms.len() - lacking(column), Reverse(lacking(column)));
        for (at, word) in self.words.iter().enumerate().filter(|(_, word)| !word.is_filler() && !word.terms.is_empty())
        {
            // "Who was hired first?" does not ask for the "First name".
            let fits = |column: &usize| {
                word.terms.iter().all(|term| columns[*column].terms.contains(term))
                    && (!word.is_operation() || lacking(*column) == 0)
                    && !(word.is(SPENDING) && columns[*column].is_called(CREDIT))
            };
            let mut fitting = Vec::from_iter((0..columns.len()).filter(fits));
            // "How many litres", but not "over 5 litres".
            let follows_figure = at > 0 && self.words[at - 1].text.contains(char::is_numeric);
            if let Some(unit) = Unit::named(&word.text).filter(|_| fitting.is_empty() && !follows_figure) {
                fitting = self.sheet.in_unit(unit);
            }
            if !fitting.is_empty() {
                // "Total" names a column and still asks for a sum.
                (self.names[at], self.is_open[at]) = (Some(only_best(fitting, rank)?), word.is(SUMS));
                self.is_about_it |= !word.is(SUMS);
            }
        }
        Some(())
    }

    /// "Books" are the rows of a table that has authors. Many tables have names, so "people" points to none.
    fn take_kind(&mut self, at: usize) {
        let signs = self.words[at].signs().filter(|signs| self.sheet.columns.iter().any(|own| own.is_called(signs)));
        if let Some(signs) = signs.filter(|_| self.is_open[at]) {
            self.is_open[at] = false;
            self.is_about_it |= signs != PERSON;
        }
    }

    fn take_title(&mut self, at: usize) {
        if self.is_open[at] && self.is_in_title(&self.words[at]) {
            (self.is_open[at], self.is_about_it) = (false, true);
        }
    }
}
