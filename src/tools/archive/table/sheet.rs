//! A table as a question sees it: its title, its columns, and its rows less those that sum up the others.

use super::column::{Column, Kind};
use super::vocabulary::{MONTHS, QUANTITY};
use crate::archive::{Row, Table, terms};
use crate::message::Source;
use crate::prose;

const TOTALS: &str = "total totals subtotal sub grand sum average итого итог всего подытог среднее";

pub(super) struct Sheet<'a> {
    /// Its file, and its sheet or heading.
    pub title: String,
    pub title_terms: Vec<String>,
    pub columns: Vec<Column<'a>>,
    pub rows: &'a [Row],
    /// The last row, if it gives a total.
    pub own_total: Option<Source>,
    pub is_cut: bool,
}

/// Takes out the rows of totals, and any header that comes again. Returns the last row if it is a total.
fn drop_summaries(Table { columns, rows, .. }: &mut Table) -> Option<Source> {
    let width = rows.iter().map(|row| row.cells().len()).max().unwrap_or(0);
    let names_total =
        |cell: &str| prose::runs(cell).next().is_some_and(|first| prose::is_among(TOTALS, &first.to_lowercase()));
    let mut last = None;
    rows.retain(|row| {
        // A payee may be called Total, in a row like any other. Tax stands in a short row under a subtotal.
        let is_short = row.cells().len() < width;
        let is_bare_figure =
            width > 1 && row.cells().len() == 1 && !row.cells().any(|(_, cell)| cell.contains(char::is_alphabetic));
        let is_total = is_bare_figure
            || is_short && last.is_some() && 2 * row.cells().len() <= width + 1
            || row.cells().take(if is_short { width } else { 1 }).any(|(_, cell)| names_total(cell));
        last = is_total.then(|| row.source.clone());
        !is_total && !row.cells().all(|(column, cell)| cell == columns[column])
    });
    last
}

impl<'a> Sheet<'a> {
    /// `None` if its first row of data has been taken for the names of its columns.
    /// It gets a column of months by the name of `months`, if it has only dates.
    pub fn new(table: &'a mut Table, months: Option<&'a str>) -> Option<Self> {
        let own_total = drop_summaries(table);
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
        Some(Self { title_terms: terms(&title), title, columns, rows, own_total, is_cut: *is_cut })
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = usize> {
        (0..self.columns.len()).filter(move |at| self.columns[*at].kind == kind)
    }

    /// The column of a kind that has the earliest of `names`. Of "Total" and "Net total", it is the first.
    pub fn called(&self, names: &str, kind: Kind) -> Option<usize> {
        let having = |name| Vec::from_iter(self.of_kind(kind).filter(|at| self.columns[*at].is_called(name)));
        let all = names.split(' ').map(having).find(|all| !all.is_empty())?;
        only_best(all, |at| std::cmp::Reverse(self.columns[*at].terms.len()))
    }
}

/// The one of `items` that ranks above all others.
pub(super) fn only_best<T, R: Ord>(items: Vec<T>, rank: impl Fn(&T) -> R) -> Option<T> {
    let best = items.iter().map(&rank).max()?;
    let mut tied = items.into_iter().filter(|item| rank(item) == best);
    tied.next().filter(|_| tied.next().is_none())
}
