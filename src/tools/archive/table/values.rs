//! Words of a question that stand in the cells of a column: "groceries", "at Lidl".

use std::collections::BTreeSet;
use std::ops::Range;

use super::super::listed;
use super::super::topics::is_person;
use super::column::Kind;
use super::conditions::{Condition, Form};
use super::matching::Matching;
use super::sheet::only_best;
use super::vocabulary::{DENIALS, WHO};
use crate::prose;

/// So many of the values that a word fits are named.
const FITS_SHOWN: usize = 3;

impl Matching<'_> {
    /// Whether the question says that these words are in `column`: "from Berlin", "the Sales department".
    fn are_placed_in(&self, column: usize, words: Range<usize>) -> bool {
        let (before, name) = (&self.words[..words.start], self.sheet.columns[column].name.to_lowercase());
        before.iter().rposition(|word| !word.is("to is the a")).is_some_and(|at| self.names[at] == Some(column))
            || self.names.get(words.end) == Some(&Some(column))
            || before.last().is_some_and(|word| word.text == name)
    }

    /// "Reports to Eva" and "with manager Eva", but not "the manager of Eva".
    fn is_governed(&self, at: usize) -> bool {
        self.after("to", at).is_some() || at > 0 && self.after("with has have whose", at - 1).is_some()
    }

    fn may_be_in(&self, column: usize, words: Range<usize>) -> bool {
        let own = &self.sheet.columns[column];
        // A manager's name in a row says nothing of her own salary.
        let is_of_kin = prose::words(own.name).any(|(_, word)| is_person(&word) || word == "reports");
        match own.kind {
            Kind::Dates => false,
            Kind::Figures => self.are_placed_in(column, words),
            Kind::Words => !is_of_kin || self.is_governed(words.start) && self.are_placed_in(column, words),
        }
    }

    /// The rows whose cell in `column` is these words, or has them unless `is_whole`.
    fn rows_with(&self, column: usize, words: Range<usize>, is_whole: bool) -> Option<Vec<bool>> {
        let (own, asked) = (&self.sheet.columns[column], &self.words[words]);
        let wanted = Vec::from_iter(asked.iter().flat_map(|word| &word.terms));
        let fits = |cell: &Vec<String>| {
            wanted.iter().all(|term| cell.contains(term))
                && if is_whole { cell.len() == wanted.len() } else { !prose::any_among(DENIALS, cell) }
        };
        let holds = Vec::from_iter(own.cell_terms().iter().map(fits));
        // Иванова is one person's name before it is a case of another's.
        let is_exact =
            |cell: &str| asked.iter().all(|word| word.is_name && prose::word_list(cell).contains(&word.text));
        let exact = Vec::from_iter(holds.iter().zip(own.cells()).map(|(holds, cell)| *holds && is_exact(cell)));
        [exact, holds].into_iter().find(|holds| holds.contains(&true))
    }

    /// Takes the longest run of words from `at` that is a cell's value, or a part of one unless `is_whole`.
    pub fn take_value(&mut self, at: usize, is_whole: bool) -> Option<()> {
        if !self.is_open[at] || !is_whole && self.words[at].is_common() {
            return Some(());
        }
        let longest = self.words[at..].iter().take_while(|word| !word.terms.is_empty()).count();
        for end in (at + 1..=at + longest).rev().filter(|end| !self.words[end - 1].is_filler()) {
            let columns = (0..self.sheet.columns.len()).filter(|column| self.may_be_in(*column, at..end));
            let fitting =
                Vec::from_iter(columns.filter_map(|column| Some((column, self.rows_with(column, at..end, is_whole)?))));
            if !fitting.is_empty() {
                let (column, holds) = only_best(fitting, |(column, _)| self.are_placed_in(*column, at..end))?;
                // "Amazon" is "Amazon Marketplace" too, but "read" is not "to read".
                let is_widened =
                    is_whole && !self.words[at].is_common() && self.sheet.columns[column].kind == Kind::Words;
                let wider = is_widened.then(|| self.rows_with(column, at..end, false)).flatten();
                return self.take_cells(at..end, column, wider.unwrap_or(holds));
            }
        }
        Some(())
    }

    fn take_cells(&mut self, words: Range<usize>, column: usize, holds: Vec<bool>) -> Option<()> {
        // "Who is Eva's doctor?" does not ask whose doctor she is.
        let is_place =
            self.after("in at on from with в во из на", words.start).is_some() || self.is_governed(words.start);
        if self.words[0].is(WHO) && self.words[words.start].is_name && !is_place {
            return None;
        }
        self.is_open[words.clone()].fill(false);
        self.names[words.clone()].fill(None);
        self.is_about_it = true;
        let cells = self.sheet.columns[column].cells().zip(&holds).filter(|(_, holds)| **holds);
        let text = listed(BTreeSet::from_iter(cells.map(|(cell, _)| cell)), FITS_SHOWN, ", ");
        self.add(words.start, Condition { column, form: Form::Value, text, holds })
    }
}
