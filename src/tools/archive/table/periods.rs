//! The days that words of a question stand for: "in March", "last year", "since 3 May 2026".

use jiff::ToSpan;
use jiff::civil::Date;

use super::cells::has_doubtful_order;
use super::column::{Column, Figure};
use super::question::Word;
use super::vocabulary::AFTER_YEAR;
use crate::dates;

pub(super) fn year_named(word: &Word) -> Option<i16> {
    word.text.parse().ok().filter(|year| dates::YEARS.contains(year)).map(|year| year as i16)
}

fn names_year(word: &Word) -> bool {
    year_named(word).is_some() || word.is("@year*")
}

fn whole_month(day: Date) -> [Date; 2] {
    [day.first_of_month(), day.last_of_month()]
}

fn whole_year(day: Date) -> [Date; 2] {
    [day.first_of_year(), day.last_of_year()]
}

/// The first and last day of the period that `words` begin with, and how many of them it takes.
/// A month with no year is the last before the next period of the question, or else the last that `days` have.
pub(super) fn leading(words: &[Word], days: &Column, today: Date) -> Option<([Date; 2], usize)> {
    let day_of = |month: i8, day: i8, year: Option<i16>| {
        let all = days.readable().flat_map(Figure::day);
        let having = all.filter(|own| own.month() == month).map(|own| own.year());
        let before_next = || {
            let at = (1..words.len()).find(|at| names_year(&words[*at]) || words[*at].month().is_some())?;
            let ([_, next], _) = leading(&words[at..], days, today)?;
            Some(next.year() - i16::from(month > next.month()))
        };
        let year = year.or_else(before_next).or_else(|| having.max());
        Date::new(year.unwrap_or(today.year()), month, day).ok()
    };
    let (first, second) = (words.first()?, words.get(1));
    let (period, length) = if let Some(back) = first.text.strip_prefix("@month") {
        (whole_month(today.checked_add(back.parse::<i8>().ok()?.months()).ok()?), 1)
    } else if let Some(back) = first.text.strip_prefix("@year") {
        (whole_year(today.checked_add(back.parse::<i8>().ok()?.years()).ok()?), 1)
    } else if let Some(year) = year_named(first) {
        (whole_year(Date::new(year, 1, 1).ok()?), 1)
    } else if let Some(month) = first.month() {
        (whole_month(day_of(month, 1, None)?), 1 + usize::from(second.is_some_and(names_year)))
    } else {
        // 03/04/2027 may be either month.
        let date = dates::find(&first.text).pop().filter(|date| !has_doubtful_order(&first.text) || date.day > 12)?;
        ([day_of(date.month as i8, date.day as i8, date.year.map(|year| year as i16))?; 2], 1)
    };
    Some((period, length + usize::from(words.get(length).is_some_and(|next| next.is(AFTER_YEAR)))))
}
