//! Answers a question that is only a reckoning with dates or times. Each answer names the dates that it took.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Unit, ZonedDateTime};

use super::speech::Speech;
use super::terms::Term::{self, Word};
use super::terms::{Reading, When};

#[derive(Clone, Copy)]
enum Direction {
    Back = -1,
    Ahead = 1,
}

/// The first such moment in `direction` from `base`. A day counts from the one that `base` is in.
fn nearest(when: When, base: DateTime, direction: Direction) -> Option<DateTime> {
    let (today, step) = (base.date(), direction as i8);
    let is_beyond = |date: &Date| date.cmp(&today) as i8 != -step;
    let date = match when {
        When::Now => return Some(base),
        When::Day(date) => date,
        // Two 29ths of February are at most eight years apart.
        When::Yearly { month, day } => {
            (0..=8).flat_map(|years| Date::new(today.year() + i16::from(step * years), month, day)).find(is_beyond)?
        }
        When::Weekly(weekday) => today.series(Span::new().days(step)).find(|date| date.weekday() == weekday)?,
        When::Daily(time) => {
            let days = if time.cmp(&base.time()) as i8 == -step { step } else { 0 };
            return today.to_datetime(time).checked_add(Span::new().days(days)).ok();
        }
    };
    Some(date.into())
}

pub(super) struct Calendar<'a> {
    pub now: &'a ZonedDateTime,
    pub speech: Speech,
}

impl Calendar<'_> {
    pub fn answer(&self, question: &str) -> Option<String> {
        let Reading { mut terms, is_past, unclear, .. } = Reading::of(question, self.now.date())?;
        if terms.iter().any(|term| matches!(term, Word("born"))) {
            terms.retain(|term| !matches!(term, Word("someone" | "in")));
        }
        let answer = self.reckon(&terms, if is_past { Direction::Back } else { Direction::Ahead })?;
        Some(unclear.map_or(answer, |date| {
            self.speech.either(
                format!("\"{date}\" is no date, or may be either of two. Write one such as 3 April 2027."),
                format!("Даты «{date}» нет, или её можно прочесть двояко. Напишите, например: 3 апреля 2027."),
            )
        }))
    }

    fn reckon(&self, terms: &[Term], tense: Direction) -> Option<String> {
        let today = self.now.date();
        match *terms {
            [Word("age"), Word("born"), Term::When(born @ When::Day(_))]
            | [Word("count"), Term::Unit(Unit::Year), Word("born"), Term::When(born @ When::Day(_))]
            | [Word("born"), Term::When(born @ When::Day(_)), Word("age")]
            | [Word("born"), Term::When(born @ When::Day(_)), Word("count"), Term::Unit(Unit::Year)] => {
                self.distance(born, When::Now, Some(Unit::Year))
            }
            [year, Word("leap"), Term::Unit(Unit::Year)] | [year, Word("leap")] | [Word("leap"), year] => {
                self.length_of(year.as_year(today)?, None)
            }
            [Term::Unit(Unit::Week), ref rest @ ..]
            | [Word("number"), Term::Unit(Unit::Week), ref rest @ ..]
            | [Term::When(When::Now), Term::Unit(Unit::Week), ref rest @ ..] => {
                let is_idle = |term: &Term| {
                    matches!(term, Word("number" | "in") | Term::Unit(Unit::Year) | Term::When(When::Now))
                };
                let (date, week) = (self.speech.date(today), today.iso_week_date().week());
                (matches!(tense, Direction::Ahead) && rest.iter().all(is_idle)).then(|| {
                    self.speech.either(
                        format!("{date} is in week {week} (ISO 8601)."),
                        format!("{date}: неделя {week} (ISO 8601)."),
                    )
                })
            }
            [Word("count"), Word("time"), ref rest @ ..] => {
                self.count(None, rest).or_else(|| self.moment(rest, tense, true))
            }
            [Word("count"), Term::Unit(unit), ref rest @ ..] => self.count(Some(unit), rest),
            [Word("count"), ref rest @ ..] => self.count(None, rest),
            [Word("time") | Term::Unit(Unit::Hour), ref rest @ ..] => self.moment(rest, tense, true),
            [Word("date") | Term::Unit(Unit::Day), ref rest @ ..]
            | [Word("in"), Word("date") | Term::Unit(Unit::Day), ref rest @ ..]
            | [ref rest @ .., Word("date") | Term::Unit(Unit::Day)] => self.moment(rest, tense, false),
            [Term::Unit(Unit::Month | Unit::Year), ref rest @ ..] if rest.len() > 1 => self.moment(rest, tense, false),
            // "Is 15 March a Monday?"
            [day @ Term::When(When::Day(_) | When::Yearly { .. }), Term::When(When::Weekly(_))] => {
                self.moment(&[day], tense, false)
            }
            [Term::When(to), Word("minus"), Term::When(from)] => self.distance(from, to, None),
            // With less, as in "What was a week ago?", it asks for no date.
            [_, _, _, ..] => self.moment(terms, tense, false),
            _ => None,
        }
    }

    /// For what follows "how many days", or "how long" with no `unit`.
    fn count(&self, unit: Option<Unit>, terms: &[Term]) -> Option<String> {
        let today = self.now.date();
        let until = |date| self.distance(When::Now, When::Day(date), unit);
        match (unit, terms) {
            (_, [Word("left"), Word("in"), Term::Unit(Unit::Year)]) => until(today.last_of_year()),
            (_, [Word("left"), Word("in"), Term::Unit(Unit::Month)]) => until(today.last_of_month()),
            (_, [Word("left"), rest @ ..]) => self.count(unit, rest),
            (_, &[Word("to" | "before"), Term::When(to)]) => self.distance(When::Now, to, unit),
            (_, &[Word("from" | "ago"), Term::When(from)]) => self.distance(from, When::Now, unit),
            (_, &[Word("from"), Term::When(from), Word("to"), Term::When(to)]) => self.distance(from, to, unit),
            (Some(Unit::Day), &[Word("in"), Term::Year(year)]) => self.length_of(year, None),
            (Some(Unit::Day), [Word("in"), rest @ ..]) if matches!(rest, [Term::Month(_), ..]) => {
                self.count(unit, rest)
            }
            (Some(Unit::Day), &[Term::Month(month)]) => self.length_of(today.year(), Some(month)),
            (Some(Unit::Day), &[Term::Month(month), year]) => self.length_of(year.as_year(today)?, Some(month)),
            _ => None,
        }
    }

    fn length_of(&self, year: i16, month: Option<i8>) -> Option<String> {
        let (speech, first) = (self.speech, Date::new(year, month.unwrap_or(1), 1).ok()?);
        if month.is_some() {
            let days = speech.count(first.days_in_month().into(), Unit::Day);
            return Some(
                first.strftime(&speech.either(format!("%B %Y has {days}."), format!("%m.%Y: {days}."))).to_string(),
            );
        }
        let (days, not) = (speech.count(first.days_in_year().into(), Unit::Day), speech.either("not ", "не"));
        let not = if first.in_leap_year() { "" } else { not };
        Some(
            speech
                .either(format!("{year} is {not}a leap year: {days}."), format!("{year} год {not}високосный: {days}.")),
        )
    }

    /// Clocks change for summer only in a reckoning from now. Other times are nobody's.
    fn zoned(&self, moment: DateTime, is_from_now: bool) -> Option<ZonedDateTime> {
        moment.to_zoned_datetime(if is_from_now { self.now.time_zone().clone() } else { TimeZone::UTC }).ok()
    }

    fn distance(&self, from: When, to: When, unit: Option<Unit>) -> Option<String> {
        let (speech, now) = (self.speech, self.now.datetime().with().second(0).subsec_nanosecond(0).build().ok()?);
        // What comes round again is counted from the other end.
        let mut ends = if matches!(to, When::Now | When::Day(_)) {
            let end = nearest(to, now, Direction::Ahead)?;
            [nearest(from, if matches!(from, When::Now) { now } else { end }, Direction::Back)?, end]
        } else {
            let start = nearest(from, now, Direction::Ahead)?;
            [start, nearest(to, start, Direction::Ahead)?]
        };
        ends.sort();
        let is_either = |test: fn(When) -> bool| test(from) || test(to);
        let has_time = is_either(|when| matches!(when, When::Daily(_)));
        let [start, end] = ends;
        let unit = unit.unwrap_or(match end.year() - start.year() {
            _ if has_time => Unit::Hour,
            ..3 => Unit::Day,
            _ => Unit::Year,
        });
        let (span, [start, end]) = if unit >= Unit::Day {
            (start.date().until((unit, end.date())).ok()?, ends.map(|end| speech.date(end.date())))
        } else {
            let is_from_now = is_either(|when| matches!(when, When::Now));
            let span = self.zoned(start, is_from_now)?.until((unit, &self.zoned(end, is_from_now)?)).ok()?;
            let date = |end: DateTime| if has_time { String::new() } else { format!(" {}", speech.date(end.date())) };
            (span, ends.map(|end| format!("{}{}", end.strftime("%H:%M"), date(end))))
        };
        let span = speech.span(span, unit);
        Some(speech.either(format!("From {start} to {end} is {span}."), format!("С {start} до {end}: {span}.")))
    }

    fn moment(&self, terms: &[Term], tense: Direction, wants_time: bool) -> Option<String> {
        let (when, span, unit) = match *terms {
            [Term::When(when)] | [Word("in"), Term::When(when)]
                if !wants_time && !matches!(when, When::Now | When::Daily(_)) =>
            {
                (when, Span::new(), Unit::Day)
            }
            [Word("in" | "after"), Term::Span(span, unit)] => (When::Now, span, unit),
            [Term::Span(span, unit), Word("ago")] => (When::Now, -span, unit),
            [Term::Span(span, unit), Word("from" | "after"), Term::When(when)]
            | [Word("in"), Term::Span(span, unit), Word("from" | "after"), Term::When(when)]
            | [Term::When(when), Word("after"), Term::Span(span, unit)] => (when, span, unit),
            [Term::Span(span, unit), Word("before" | "to"), Term::When(when)]
            | [Term::When(when), Word("minus"), Term::Span(span, unit)] => (when, -span, unit),
            _ => return None,
        };
        let (speech, start) = (self.speech, nearest(when, self.now.datetime(), tense)?);
        let end = self.zoned(start, matches!(when, When::Now))?.checked_add(span).ok()?.datetime();
        let lead = speech.either("That is", "Это");
        Some(match (when, self.now.date().until(end.date()).ok()?.get_days()) {
            (When::Daily(_), _) if unit < Unit::Day => format!("{lead} {}.", end.strftime("%H:%M")),
            _ if wants_time || unit < Unit::Day => format!("{lead} {}.", speech.moment(end)),
            (_, 1) => format!("{} {}.", speech.either("Tomorrow is", "Завтра"), speech.with_weekday(end.date())),
            (_, -1) => format!("{} {}.", speech.either("Yesterday was", "Вчера"), speech.with_weekday(end.date())),
            _ => format!("{lead} {}.", speech.with_weekday(end.date())),
        })
    }
}
