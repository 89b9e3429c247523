//! When a question is not answered from a table, though it could be read as a query.

use super::column::Kind;
use super::conditions::Form;
use super::matching::Matching;
use super::query::{Operation, Plan};
use super::question::Word;
use super::vocabulary::{BIRTH, COMPLETING, HIRED, MONTHS, ROWS, TIME, VISITING};

impl Matching<'_> {
    /// Whether the table has a counterpart for each word that needs one.
    pub fn accounts_for_all(&self) -> bool {
        let is_met = |word: &Word| {
            word.implied().next().is_none()
                || word.is_operation()
                || word.is(ROWS)
                || word.is("spend spent потра*")
                    && self.asked_figures().is_some_and(|at| self.sheet.columns[at].is_called(TIME))
                || [Kind::Figures, Kind::Dates].into_iter().any(|kind| self.implied_by(word, kind).is_some())
        };
        let is_implied = self.implied(Kind::Figures).is_some_and(|column| !self.is_price_of_one(column));
        (self.is_about_it || is_implied) && self.open_words().all(|(_, word)| word.is_common() && is_met(word))
    }

    /// Whether `plan` would pass over something that the question says.
    pub fn may_mislead(&self, Plan { operation, label, .. }: Plan) -> bool {
        let columns = &self.sheet.columns;
        let has_form = |form| self.conditions.iter().any(|own| own.form == form);
        // "How much do I spend a month?"
        let is_unused = |(at, column): (usize, usize)| {
            self.words[at].is(MONTHS) && label != Some(column) && operation != Operation::CountValues(column)
        };
        let has_status = |column| self.is_free(column) && columns[column].is_called("status state статус");
        let is_of_event = |column: usize| !columns[column].is_called(BIRTH) && !columns[column].is_called(HIRED);
        // The smallest of -900, 40 and 3000 is any of two.
        let bounded = self.conditions.iter().filter(|own| own.form == Form::Bound).map(|own| own.column);
        let mut compared =
            bounded.chain(if let Operation::Extreme(_, column) = operation { Some(column) } else { None });
        let is_signed = |column: usize| !self.names.contains(&Some(column)) && columns[column].has_both_signs();
        self.free(Kind::Words).into_iter().any(is_unused)
            || self.has_open(COMPLETING) && self.sheet.of_kind(Kind::Words).any(has_status)
            || self.has_open(VISITING) && !self.sheet.of_kind(Kind::Dates).any(is_of_event)
            || !has_form(Form::Loss) && compared.any(is_signed)
            || self.asks_of_income() && self.conditions.is_empty()
    }

    /// A look-up reads one row well, if the question names its values and the column.
    pub fn is_for_look_up(&self, Plan { operation, label, .. }: Plan, rows: usize) -> bool {
        let is_by_values = self.conditions.iter().all(|own| own.form == Form::Value || own.form.is_unspoken());
        let names_column = self.names.iter().any(Option::is_some) || self.has("cost");
        match operation {
            Operation::List if self.conditions.is_empty() => label.is_none() || self.has("is was"),
            _ if !is_by_values || rows > 1 => false,
            Operation::List => rows == 0 || names_column || !self.asks_when_or_how_much(),
            Operation::Sum(_) => rows == 1 && names_column,
            // "How many apples" may ask for a figure in their row.
            Operation::Count => {
                let is_value = |word: &Word| !word.is_common() && word.signs().is_none() && !self.is_in_title(word);
                self.counted().is_some_and(|at| is_value(&self.words[at]))
            }
            _ => false,
        }
    }
}
