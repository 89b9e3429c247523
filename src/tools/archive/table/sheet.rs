//! A table as a question sees it: its title, its columns, and its rows less those that sum up the others.

use super::column::{Column, Kind};
use super::summaries;
use super::vocabulary::{MONTHS, QUANTITY};
use crate::archive::{Row, Table, terms};
use crate::message::Source;
use crate::prose;
use crate::units::Unit;

pub(super) struct Sheet<'a> {
    /// Its file, and its sheet or heading.
    pub title: String,
    pub title_terms: Vec<String>,
    pub columns: Vec<Column<'a>>,
    pub rows: &'a [Row],
    pub summaries: Vec<Source>,
    pub is_cut: bool,
}

impl<'a> Sheet<'a> {
    /// `None` if its first row of data has been taken for the names of its columns.
    /// It gets a column of months by the name of `months`, if it has only dates.
    pub fn new(table: &'a mut Table, months: Option<&'a str>) -> Option<Self> {
        let summaries = summaries::take(table);
        let Table { columns, rows, is_cut } = &*table;
        let Source { path, place, .. } = &rows.first()?.source;
        let part = place.sheet.as_deref().unwrap_or(&place.heading);
        let title = if part.is_empty() { path.clone() } else { format!("{path}, {part}") };
        let mut columns =
            Vec::from_iter(columns.iter().enumerate().map(|(index, name)| Column::new(name, index, rows)));
        let is_data = |column: &Column| {
            column.name.parse::<f64>().is_ok_and(|figure| figure.fract() != 0.0 || !column.is_called("19* 20*"))
                || column.kind == Kind::Dates && !column.name.contains(char::is_alphabetic)
                || column.cells().any(|cell| !cell.is_empty() && cell == column.name)
        };
        if columns.iter().any(is_data) {
            return None;
        }
        let called = |list| columns.iter().position(|column| column.kind == Kind::Words && column.is_called(list));
        let (currencies, units) = (called("currency ccy валюта"), called("unit uom ед единица"));
        for column in &mut columns {
            column.units = if column.is_called(QUANTITY) { units } else { currencies };
        }
        let dated = only_best(Vec::from_iter(columns.iter().filter(|column| column.kind == Kind::Dates)), |_| ());
        let dated = dated.filter(|_| !columns.iter().any(|column| column.is_called(MONTHS)));
        let months = dated.zip(months).and_then(|(dated, name)| dated.months(name));
        columns.extend(months);
        Some(Self { title_terms: terms(&title), title, columns, rows, summaries, is_cut: *is_cut })
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(move |at| self.columns[*at].kind == kind)
    }

    /// The columns of figures in `unit`.
    pub fn in_unit(&self, unit: Unit) -> Vec<usize> {
        self.of_kind(Kind::Figures).filter(|at| self.columns[*at].unit() == Some(unit)).collect()
    }

    /// The column of a kind that has the earliest of `names`. Of "Total" and "Net total", it is the first.
    pub fn called(&self, names: &str, kind: Kind) -> Option<usize> {
        let having = |name| Vec::from_iter(self.of_kind(kind).filter(|at| self.columns[*at].is_called(name)));
        let all = names.split(' ').map(having).find(|all| !all.is_empty())?;
        only_best(all, |at| std::cmp::Reverse(prose::runs(self.columns[*at].name).count()))
    }
}

/// The one of `items` that ranks above all others.
pub(super) fn only_best<T, R: Ord>(items: Vec<T>, rank: impl Fn(&T) -> R) -> Option<T> {
    let best = items.iter().map(&rank).max()?;
    let mut tied = items.into_iter().filter(|item| rank(item) == best);
    tied.next().filter(|_| tied.next().is_none())
}
