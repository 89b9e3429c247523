//! The conditions that choose rows: a bound, a period, a mark, and how each joins the others.

use jiff::civil::Date;
use rust_decimal::Decimal;

use super::column::{Kind, are_one_unit, day_number};
use super::matching::Matching;
use super::periods;
use super::question::Word;
use super::vocabulary::{AGE, DENIALS, MONEY, PAST, PERSON};
use crate::numbers::CURRENCIES;
use crate::units::Unit;

const LINKS: &str = "and or , и или";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// The cell has words of the question.
    Value,
    /// It is in a period, says yes, or is filled.
    Choice,
    /// It is none of some values or choices.
    Denial,
    Bound,
    /// It marks its row as spending, which the question asks about.
    Spending,
    /// It does so by being below zero.
    Loss,
    /// It does so by lacking a mark of income.
    NoIncome,
}

pub(super) struct Condition {
    pub column: usize,
    pub form: Form,
    pub text: String,
    /// For each row.
    pub holds: Vec<bool>,
}

impl Form {
    /// Whether no word of the question states it.
    pub fn is_unspoken(self) -> bool {
        matches!(self, Self::Spending | Self::Loss | Self::NoIncome)
    }

    /// Whether a further value may be joined to it by "and".
    fn is_list(self) -> bool {
        matches!(self, Self::Value | Self::Choice | Self::Denial)
    }
}

impl Condition {
    pub fn describe(&self, name: &str) -> String {
        let sign = match self.form {
            Form::Value | Form::Choice | Form::Spending => ":",
            Form::Denial | Form::NoIncome => " ≠",
            Form::Bound | Form::Loss => "",
        };
        format!("{name}{sign} {}", self.text)
    }
}

impl Matching<'_> {
    pub fn is_free(&self, column: usize) -> bool {
        self.conditions.iter().all(|condition| condition.column != column || condition.form.is_unspoken())
    }

    /// Adds a condition that begins with the word `at`. Values of one column that "and" or "or" join make one.
    pub fn add(&mut self, at: usize, mut new: Condition) -> Option<()> {
        let start = self.words[..at].iter().rposition(|word| !word.is_filler()).map_or(0, |before| before + 1);
        let link = self.words[start..at].iter().find(|word| word.is(LINKS));
        let follows_value = start > 0 && !self.is_open[start - 1] && self.names[start - 1].is_none();
        let is_same = |old: &&mut Condition| old.column == new.column && old.form.is_list() && new.form.is_list();
        if let Some(old) = self.conditions.iter_mut().find(is_same) {
            old.text += &format!(", {}", new.text);
            old.holds
                .iter_mut()
                .zip(new.holds)
                .filter(|(_, new)| *new)
                .for_each(|(holds, _)| *holds = old.form != Form::Denial);
            return link.map(|_| ());
        }
        // "Food and the dentist" may be in two columns, and does not mean rows that have both.
        if link.is_some_and(|link| link.is("or или") || new.form == Form::Value && follows_value) {
            return None;
        }
        let denial = self.open_words().filter(|(before, word)| *before < at && !word.is_common()).last();
        if let Some((before, _)) = denial.filter(|(_, word)| word.is(DENIALS) && new.form.is_list()) {
            (self.is_open[before], new.form) = (false, Form::Denial);
            new.holds.iter_mut().for_each(|holds| *holds = !*holds);
        }
        self.conditions.push(new);
        Some(())
    }

    /// A column of yes and no chooses rows by being named, and so does any other after "has".
    pub fn take_mark(&mut self, at: usize, column: usize) -> Option<()> {
        let own = &self.sheet.columns[column];
        let is_had = own.kind == Kind::Words
            && self.words[at + 1..].iter().all(Word::is_filler)
            && self.after("has have with without есть без", at).is_some();
        let filled = || is_had.then(|| own.cells().map(|cell| !cell.is_empty()).collect());
        let Some(holds) = own.affirmations().or_else(filled).filter(|_| self.is_free(column)) else { return Some(()) };
        self.add(at, Condition { column, form: Form::Choice, text: "✓".into(), holds })
    }

    /// For each row, whether its figure stands so to the range. With no sign, it is within it.
    pub fn compared(&mut self, column: usize, sign: &str, [low, high]: [Decimal; 2]) -> Vec<bool> {
        let figures = self.sheet.columns[column].figures().as_deref();
        self.unclear = self.unclear.or(figures.err().map(String::as_str));
        let fits = |value| match sign {
            ">" => value > high,
            ">=" => value >= low,
            "<" => value < low,
            "<=" => value <= high,
            _ => low <= value && value <= high,
        };
        let value = |row: usize| Some(figures.ok()?[row].as_ref()?.value);
        (0..self.sheet.rows.len()).map(|row| value(row).is_some_and(fits)).collect()
    }

    fn bounded_column(&self, at: usize, figure: &Word, unit: Option<Unit>) -> Option<usize> {
        if let Some(&[only]) = unit.map(|unit| self.sheet.in_unit(unit)).as_deref() {
            return Some(only);
        }
        // "Employees over 40"
        if at > 0 && self.words[at - 1].signs() == Some(PERSON) {
            return self.sheet.called(AGE, Kind::Figures);
        }
        // "Over 2026" may mean that year.
        let may_be_year =
            periods::year_named(figure).is_some_and(|year| year % 100 != 0) && self.date_column(at).is_some();
        let usual = || self.implied(Kind::Figures).or_else(|| self.sheet.called(MONEY, Kind::Figures));
        // In "cost over 25 a bottle", the word before the bound tells its column.
        let before = self.words[..at].last().filter(|_| self.names[at - 1].is_none());
        let implied = before.and_then(|word| self.implied_by(word, Kind::Figures));
        let named = self.named_near(at, Kind::Figures);
        if may_be_year { named } else { implied.or(named).or_else(usual) }
    }

    /// "Over 50 euros"
    pub fn take_bound(&mut self, at: usize) -> Option<()> {
        let [sign, figure, rest @ ..] = &self.words[at..] else { return Some(()) };
        let digits = figure.text.trim_matches(|sign| CURRENCIES.contains(sign));
        let Some(bound) = Decimal::from_str_exact(digits).ok().filter(|_| sign.is("< <= > >=")) else {
            return Some(());
        };
        let unit_word = rest.first().map(|word| word.text.as_str()).filter(|word| Unit::named(word).is_some());
        let asked = figure.text.matches(|sign| CURRENCIES.contains(sign)).next().or(unit_word);
        let column = self.bounded_column(at, figure, asked.and_then(Unit::named))?;
        let own = &self.sheet.columns[column];
        let in_cells = own.readable().map(|figure| figure.unit.as_str());
        let in_name = own.unit().map(Unit::symbol);

        if !are_one_unit(in_cells.chain(in_name).chain(asked)) {
            return None;
        }
        self.is_open[at..at + 2 + usize::from(unit_word.is_some())].fill(false);
        // To spend over 50 is to have less than -50.
        let (sign, bound) = match self.losses().filter(|losses| losses.column == column && bound.is_sign_positive()) {
            Some(_) => (sign.text.chars().map(mirrored).collect(), -bound),
            None => (sign.text.clone(), bound),
        };
        let holds = self.compared(column, &sign, [bound; 2]);
        self.add(at, Condition { column, form: Form::Bound, text: format!("{sign} {bound}"), holds })
    }

    pub fn take_period(&mut self, at: usize, today: Date) -> Option<()> {
        let Some(column) = self.date_column(at).filter(|_| self.is_open[at]) else { return Some(()) };
        let period_at = |at: usize| {
            let (days, length) = periods::leading(self.words.get(at..)?, &self.sheet.columns[column], today)?;
            Some((days, at + length))
        };
        let Some(([first, mut last], mut end)) = period_at(at) else { return Some(()) };
        // "Spent from March" goes on to today, and "the bills from March" do not.
        let is_since = |from: &usize| {
            self.words[..*from].last().is_some_and(|word| word.is(PAST) || word.is("spend pay earn"))
                || self.words.get(end).is_some_and(|next| next.is("on onward*"))
        };
        let before = self.after("@> @>= @< с со to по", at).or(self.after("from", at).filter(is_since));
        let mut sign = match before.map(|before| self.words[before].text.as_str()) {
            Some("с" | "со" | "from") => ">=",
            Some("to" | "по") => "<=",
            sign => sign.unwrap_or_default().trim_start_matches('@'),
        };
        if self.words.get(end).is_some_and(|next| next.is("to until по @<"))
            && let Some(([_, until], after)) = period_at(end + 1)
        {
            (last, end, sign) = (until, after, (matches!(sign, "" | ">=") && first <= until).then_some("")?);
        }
        self.is_open[before.unwrap_or(at)..end].fill(false);
        let (form, text) = match sign {
            "" if first == last => (Form::Choice, first.to_string()),
            "" => (Form::Choice, format!("{first} – {last}")),
            ">" | "<=" => (Form::Bound, format!("{sign} {last}")),
            _ => (Form::Bound, format!("{sign} {first}")),
        };
        let holds = self.compared(column, sign, [first, last].map(day_number));
        self.add(at, Condition { column, form, text, holds })
    }
}

fn mirrored(sign: char) -> char {
    match sign {
        '<' => '>',
        '>' => '<',
        other => other,
    }
}
