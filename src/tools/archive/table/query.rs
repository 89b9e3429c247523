//! What a question wants done with the rows that it chooses.

use std::collections::HashSet;

use jiff::civil::Date;

use super::column::Kind;
use super::conditions::Condition;
use super::matching::Matching;
use super::question::{Question, Word};
use super::sheet::{Sheet, only_best};
use super::vocabulary::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Low,
    High,
}

/// A number is that of a column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Sum(usize),
    Mean(usize),
    Count,
    CountValues(usize),
    /// The rows at one end of a column.
    Extreme(End, usize),
    /// The rows, or the values of the label.
    List,
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub operation: Operation,
    /// The column whose values are listed, or for each of whose values the operation is done.
    pub label: Option<usize>,
    /// Only the values at this end are wanted.
    pub end: Option<End>,
}

pub(super) struct Query<'a> {
    pub plan: Plan,
    pub conditions: Vec<Condition>,
    /// The rows that meet them.
    pub rows: Vec<usize>,
    /// See [`Matching::closeness`].
    pub closeness: usize,
    /// A cell that a condition needs, and that has two readings.
    pub unclear: Option<&'a str>,
}

impl Operation {
    fn by(self, label: Option<usize>) -> Plan {
        Plan { operation: self, label, end: None }
    }
}

impl Word {
    fn end(&self, high: &str, low: &str) -> Option<End> {
        self.is(high).then_some(End::High).or(self.is(low).then_some(End::Low))
    }
}

impl Matching<'_> {
    /// The named columns of this kind on which there is no condition, each after the place of its first word.
    pub fn free(&self, kind: Kind) -> Vec<(usize, usize)> {
        let mut all = Vec::from_iter(self.named(kind).filter(|(_, column)| self.is_free(*column)));
        all.dedup_by_key(|(_, column)| *column);
        all
    }

    /// The column of figures that the question names or implies. "Total" names one only if no other word does.
    pub fn asked_figures(&self) -> Option<usize> {
        match self.free(Kind::Figures) {
            free if free.is_empty() => {
                let money = || self.sheet.called(MONEY, Kind::Figures).filter(|_| self.has("money денег"));
                self.implied(Kind::Figures).or_else(|| self.named_near(0, Kind::Figures)).or_else(money)
            }
            free => only_best(free, |(at, _)| !self.words[*at].is(SUMS)).map(|(_, column)| column),
        }
    }

    /// That column, or the usual one where the question asks for none.
    fn figures(&self) -> Option<usize> {
        let asks_for_none =
            self.free(Kind::Figures).is_empty() && self.open_words().all(|(_, word)| word.implied().next().is_none());
        // "How much flour"
        let is_of_stuff = self.words.array_windows().any(|[word, next]| word.is("much") && !next.is_common());
        let usual = || self.sheet.called(if is_of_stuff { QUANTITY } else { MONEY }, Kind::Figures);
        self.asked_figures().or_else(|| usual().filter(|_| asks_for_none))
    }

    /// A price is for one piece, so beside a quantity it is not what was paid.
    pub fn is_price_of_one(&self, column: usize) -> bool {
        let own = &self.sheet.columns[column];
        own.is_called(PRICE) && !own.is_called(SUMS) && self.sheet.of_kind(Kind::Figures).count() > 1
    }

    fn sum(&self) -> Option<Operation> {
        let is_each_one = self.sheet.called(QUANTITY, Kind::Figures).is_none();
        let is_meant =
            |column: &usize| !self.is_price_of_one(*column) || is_each_one && self.names.contains(&Some(*column));
        let is_running = |column: &usize| self.sheet.columns[*column].is_called(RUNNING);
        self.figures().filter(|column| is_meant(column) && !is_running(column)).map(Operation::Sum)
    }

    /// The column that tells which one: the one named, or that of the people for "who".
    fn label(&self) -> Option<usize> {
        let asks_who = self.words[0].is(WHO) || self.words[0].is("which") && self.has(STAFF);
        let is_person =
            |column: &usize| asks_who && self.is_free(*column) && self.sheet.columns[*column].is_called(PERSON);
        let named = self.free(Kind::Words).first().map(|(_, column)| *column);
        named.or_else(|| self.sheet.of_kind(Kind::Words).find(is_person))
    }

    /// Takes the column after "by" or "per".
    fn take_grouping(&mut self) -> Option<usize> {
        let grouped = |(at, column)| Some((self.after(GROUPING, at)?, column));
        let (before, column) = self.free(Kind::Words).into_iter().find_map(grouped)?;
        self.is_open[before] = false;
        Some(column)
    }

    /// The place of what "how many" counts. Russian has one word for that and "how much".
    pub fn counted(&self) -> Option<usize> {
        let asking = self.words.iter().position(|word| word.is("many сколько") || word.is(COUNTS))?;
        let at = (asking + 1..self.words.len()).find(|at| !self.words[*at].is("the my different всего у меня нас"))?;
        let word = &self.words[at];
        let is_noun = word.is(ROWS)
            || word.signs().is_some()
            || self.names[at].is_some()
            || !word.is_filler() && self.implied(Kind::Figures).is_none();
        (is_noun || !self.words[asking].is("сколько")).then_some(at)
    }

    fn count(&self, at: usize, grouping: Option<usize>) -> Option<Operation> {
        let column = self.names[at].filter(|column| self.is_free(*column));
        let is_used =
            |(place, own): (usize, usize)| [column, grouping].contains(&Some(own)) || self.words[place].is(SUMS);
        let operation = match column {
            Some(column) if self.sheet.columns[column].kind == Kind::Figures => Operation::Sum(column),
            Some(column) if !self.is_in_title(&self.words[at]) => Operation::CountValues(column),
            _ => Operation::Count,
        };
        [Kind::Figures, Kind::Words].into_iter().flat_map(|kind| self.free(kind)).all(is_used).then_some(operation)
    }

    /// A label that several rows share, whose rows "Who sold the most?" adds up.
    fn shared_label(&self) -> Option<usize> {
        let category = || self.sheet.called(CATEGORY, Kind::Words).filter(|_| self.has("on на") && self.has(SPENDING));
        let repeats =
            |label: &usize| HashSet::<_>::from_iter(self.sheet.columns[*label].cells()).len() < self.sheet.rows.len();
        self.label().or_else(category).filter(|label| self.is_free(*label) && repeats(label))
    }

    fn most(&self, end: End) -> Option<Plan> {
        Some(match (self.shared_label(), self.asked_figures()) {
            (None, column) => Operation::Extreme(end, column?).by(None),
            (label, None) if !self.asks_for_size_of_category() => {
                Plan { operation: Operation::Count, label, end: Some(end) }
            }
            (label, _) => Plan { operation: self.sum()?, label, end: Some(end) },
        })
    }

    /// For a question with a word such as "highest", at `at`.
    fn extreme(&self, at: usize) -> Option<Plan> {
        let word = &self.words[at];
        let is_of_sums = self.has_open(SUMS)
            || self.shared_label().is_some() && (self.has("spending") || self.has(CATEGORY) || self.has(MONTHS));
        if let Some(end) = word.end(MOST, LEAST).or(word.end(HIGHEST, LOWEST).filter(|_| is_of_sums)) {
            return self.most(end);
        }
        let figures = if word.implied().next().is_some() && !word.is("наивысок* наинизк*") {
            self.implied_by(word, Kind::Figures)
        } else {
            self.named_near(at + 1, Kind::Figures).or_else(|| self.figures())
        };
        // The oldest employee is not the one who was hired first.
        let is_of_age = word.is("youngest наимолод*") || word.is(HIGHEST) && (self.has(WHO) || self.has(STAFF));
        let dates = if is_of_age { self.sheet.called(BIRTH, Kind::Dates) } else { self.date_column(at) };
        let (end, column) = word.end(HIGHEST, LOWEST).zip(figures).or(word.end(LATEST, EARLIEST).zip(dates))?;
        // "Where was a litre cheapest?" does not ask for the smallest bill.
        let is_other = |(_, named): &(usize, usize)| *named != column && figures == Some(column);
        (!self.free(Kind::Figures).iter().any(is_other)).then(|| Operation::Extreme(end, column).by(None))
    }

    pub fn asks_when_or_how_much(&self) -> bool {
        self.has(WHEN) || self.has(MUCH)
    }

    fn list(&self) -> Option<Plan> {
        let asks_for_more = self.free(Kind::Words).len() > 1
            || !self.free(Kind::Figures).is_empty()
            || !self.free(Kind::Dates).is_empty();
        let is_answered = match () {
            _ if self.has(WHEN) => self.date_column(0).is_some(),
            _ if self.has(MUCH) => self.figures().is_some(),
            _ => self.label().is_some() || !self.has(WHO),
        };
        let label = self.label().filter(|_| !asks_for_more && !self.asks_when_or_how_much());
        is_answered.then_some(Operation::List.by(label))
    }

    fn plan(&mut self) -> Option<Plan> {
        let is_extreme = |word: &Word| word.is_operation() && ![SUMS, MEANS, COUNTS].iter().any(|list| word.is(list));
        match Vec::from_iter(self.open_words().filter(|(_, word)| is_extreme(word)))[..] {
            [] => {}
            [(at, _)] if !self.has_open(MEANS) => return self.extreme(at),
            _ => return None,
        }
        let grouping = self.take_grouping();
        // "How much do I pay for rent?" asks for no sum, and "How much did I pay?" does.
        let adds_up = self.has(MUCH) && self.has(PAST) && self.figures().is_some() && !self.has("weigh cost");
        let operation = match self.counted() {
            // The average per month is one of sums, and not one for each month.
            _ if self.has_open(MEANS) && self.has(MONTHS) => return None,
            _ if self.has_open(MEANS) => Operation::Mean(self.figures()?),
            Some(at) => self.count(at, grouping)?,
            None if self.has_open(SUMS) || adds_up || grouping.is_some() && self.has(SPENDING) => self.sum()?,
            None => return self.list(),
        };
        Some(operation.by(grouping))
    }
}

impl<'a> Query<'a> {
    pub fn read(question: &'a Question, sheet: &'a Sheet<'a>, today: Date) -> Option<Self> {
        let mut matching = Matching::new(&question.words, sheet, today)?;
        let plan = matching.plan().filter(|plan| matching.accounts_for_all() && !matching.may_mislead(*plan))?;
        let rows =
            Vec::from_iter((0..sheet.rows.len()).filter(|row| matching.conditions.iter().all(|own| own.holds[*row])));
        let (closeness, unclear) = (matching.closeness(), matching.unclear);
        let is_taken = unclear.is_some() || !matching.is_for_look_up(plan, rows.len());
        is_taken.then_some(Self { plan, conditions: matching.conditions, rows, closeness, unclear })
    }
}
