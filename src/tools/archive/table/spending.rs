//! A statement has income among its rows, which a sign or a column tells from spending.

use rust_decimal::Decimal;

use super::column::Kind;
use super::conditions::{Condition, Form};
use super::matching::Matching;
use super::question::Word;
use super::vocabulary::{CREDIT, DEBIT, MONEY, SPENDING};
use crate::prose;

impl Matching<'_> {
    /// "How much did Acme pay me?"
    pub fn asks_of_income(&self) -> bool {
        let is_to_me = |[a, b]: &[Word; 2]| a.is("pay paid") && b.is("me us") || a.is("мне нам") && b.is(SPENDING);
        self.words.array_windows().any(is_to_me) || matches!(self.words, [.., a, b] if a.is("paid") && b.is("in"))
    }

    fn asks_of_spending(&self) -> bool {
        self.has(SPENDING) && !self.asks_of_income()
    }

    /// If most amounts are below zero.
    pub fn losses(&mut self) -> Option<Condition> {
        let column = self.sheet.called(MONEY, Kind::Figures).filter(|_| self.asks_of_spending())?;
        let holds = self.compared(column, "<", [Decimal::ZERO; 2]);
        let are_most = 2 * holds.iter().filter(|holds| **holds).count() >= holds.len();
        are_most.then(|| Condition { column, form: Form::Loss, text: "< 0".into(), holds })
    }

    /// If spending has a column of its own.
    fn debits(&self) -> Option<Condition> {
        let column = self.sheet.called(DEBIT, Kind::Figures)?;
        let holds = Vec::from_iter(self.sheet.columns[column].cells().map(|cell| !cell.is_empty()));
        holds.contains(&false).then(|| Condition { column, form: Form::Spending, text: "✓".into(), holds })
    }

    /// If a column says "Expense" of some rows, or else "Income".
    fn marked(&self, column: usize) -> Option<Condition> {
        let own = &self.sheet.columns[column];
        [(DEBIT, Form::Spending), (CREDIT, Form::Denial)].into_iter().find_map(|(marks, form)| {
            let is_mark =
                |cell: &str| cell.chars().count() > "out".len() && prose::is_among(marks, &cell.to_lowercase());
            let text = own.cells().find(|cell| is_mark(cell))?.into();
            Some(Condition {
                column,
                form,
                text,
                holds: own.cells().map(|cell| is_mark(cell) == (marks == DEBIT)).collect(),
            })
        })
    }

    pub fn take_spending(&mut self) {
        if self.asks_of_spending() {
            let spending = self.losses().or_else(|| self.debits()).or_else(|| {
                self.sheet
                    .of_kind(Kind::Words)
                    .filter(|column| self.is_free(*column))
                    .find_map(|column| self.marked(column))
            });
            self.conditions.extend(spending);
        }
    }
}
