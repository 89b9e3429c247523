//! A statement has income among its rows, which a sign or a column tells from spending.

use rust_decimal::Decimal;

use super::column::Kind;
use super::conditions::{Condition, Form};
use super::matching::Matching;
use super::question::Word;
use super::vocabulary::{CATEGORY, CREDIT, DEBIT, MONEY, REPAYMENT, SIZES, SPENDING};
use crate::prose;

impl Matching<'_> {
    /// "How much did Acme pay me?"
    pub fn asks_of_income(&self) -> bool {
        let is_to_me = |[a, b]: &[Word; 2]| a.is("pay paid") && b.is("me us") || a.is("мне нам") && b.is(SPENDING);
        self.words.array_windows().any(is_to_me) || matches!(self.words, [.., a, b] if a.is("paid") && b.is("in"))
    }

    /// "The biggest category" is the one that took the most money, if the table has any.
    pub fn asks_for_size_of_category(&self) -> bool {
        self.has(CATEGORY)
            && self.has(SIZES)
            && self.sheet.called(MONEY, Kind::Figures).is_some_and(|at| !self.is_price_of_one(at))
    }

    fn asks_of_spending(&self) -> bool {
        (self.has(SPENDING) || self.asks_for_size_of_category()) && !self.asks_of_income()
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
        [(DEBIT, Form::Spending), (CREDIT, Form::NoIncome)].into_iter().find_map(|(marks, form)| {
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

    /// If only some amounts have a plus.
    fn without_plus(&self) -> Option<Condition> {
        let column = self.sheet.called(MONEY, Kind::Figures)?;
        let holds = Vec::from_iter(self.sheet.columns[column].cells().map(|cell| !cell.contains('+')));
        let are_some = holds.contains(&true) && holds.contains(&false);
        are_some.then(|| Condition { column, form: Form::NoIncome, text: "+…".into(), holds })
    }

    /// If a column says that an amount below zero settles the card. A refund does lower what was spent.
    fn without_repayments(&self, column: usize) -> Option<Condition> {
        let amounts = self.sheet.columns[self.sheet.called(MONEY, Kind::Figures)?].figures().as_ref().ok()?;
        let own = &self.sheet.columns[column];
        let is_repaid = |row: usize| {
            amounts[row].as_ref().is_some_and(|amount| amount.value.is_sign_negative())
                && prose::any_among(REPAYMENT, &prose::word_list(own.cell(row)))
        };
        let holds = Vec::from_iter((0..amounts.len()).map(|row| !is_repaid(row)));
        let text = own.cell(holds.iter().position(|holds| !holds)?).into();
        Some(Condition { column, form: Form::NoIncome, text, holds })
    }

    pub fn take_spending(&mut self) {
        if self.asks_of_spending() {
            let spending = self.losses().or_else(|| self.debits()).or_else(|| {
                let free = || self.sheet.of_kind(Kind::Words).filter(|column| self.is_free(*column));
                let marked = free().find_map(|column| self.marked(column));
                marked.or_else(|| self.without_plus()).or_else(|| free().find_map(|at| self.without_repayments(at)))
            });
            self.conditions.extend(spending);
        }
    }
}
