//! Reduces a question in English or Russian to the terms that the calendar reckons with.

use jiff::civil::{Date, Time, Weekday};
use jiff::{Span, Unit};

use super::speech::{RUSSIAN_WEEKDAYS, UNITS};
use crate::{dates, numbers, prose};

const FILLER: &str = "what which how is are will would be been it its the of on at a an there do does have has fall falls \
    please can could you tell me give show know check say calendar here exactly exact right current currently local this coming passed gone more \
    какой какое какая каким какого который на будет это этот эту этом этого эти прошло выпадает приходится за скажи подскажи \
    пожалуйста ли ближайш*";
const PAST: &str = "was were did fell был была было были";
/// Each word of the calendar's, and then those that mean the same.
const WORDS: [&str; 19] = [
    "count many long much сколько",
    "date weekday число дата дату",
    "time время времени",
    "to until till and до по и",
    "from since between с со от между",
    "in through через в во",
    "after plus + после плюс",
    "before",
    "minus - – минус",
    "ago назад",
    "next следующ*",
    "last прошл*",
    "left remain remaining осталось остается",
    "end конца конец",
    "leap високосн*",
    "age old",
    "born родил* родивш* рожденн*",
    "someone somebody person i am if я мне если человеку",
    "number номер",
];
/// Phrases, and what stands for them.
const PHRASES: [(&str, &str); 9] = [
    ("day of the week", "date"),
    ("day of week", "date"),
    ("день недели", "date"),
    ("when is next", "date next"),
    ("when was last", "date last"),
    ("today date", "today"),
    ("to go", "left"),
    ("the day after tomorrow", "послезавтра"),
    ("the day before yesterday", "позавчера"),
];
/// A longer name comes before one that it holds.
const HOLIDAYS: [(&str, &str); 11] = [
    ("christmas eve", "24 december"),
    ("new year eve", "31 december"),
    ("new year day", "1 january"),
    ("christmas day", "25 december"),
    ("christmas", "25 december"),
    ("halloween", "31 october"),
    ("new year", "1 january"),
    ("новый год", "1 january"),
    ("нового года", "1 january"),
    ("рождество", "7 january"),
    ("рождества", "7 january"),
];
const NEAR_DAYS: [(&str, i64); 5] = [
    ("позавчера", -2),
    ("yesterday вчера", -1),
    ("today now сегодня сейчас", 0),
    ("tomorrow завтра", 1),
    ("послезавтра", 2),
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A place in time, which may come round again.
#[derive(Clone, Copy)]
pub(super) enum When {
    Now,
    Day(Date),
    Yearly { month: i8, day: i8 },
    Weekly(Weekday),
    Daily(Time),
}

#[derive(Clone, Copy)]
pub(super) enum Term {
    When(When),
    /// With the smallest unit that it was given in.
    Span(Span, Unit),
    Unit(Unit),
    Year(i16),
    Month(i8),
    /// The first of one of [`WORDS`].
    Word(&'static str),
}

pub(super) struct Reading {
    pub terms: Vec<Term>,
    pub is_past: bool,
    /// A date that no calendar has, or that has two readings. A stand-in is among the terms.
    pub unclear: Option<String>,
    today: Date,
}

fn unit_named(word: &str) -> Option<Unit> {
    UNITS.iter().find(|(_, names)| prose::is_among(names, word)).map(|(unit, _)| *unit)
}

fn weekday_named(word: &str) -> Option<Weekday> {
    // A Russian name takes one letter for its case, or changes its last.
    let is_form = |name: &str| {
        let stem = name.trim_end_matches(['а', 'е']);
        word.strip_prefix(stem).is_some_and(|ending| ending.chars().count() <= 1)
    };
    let at = (0..7).find(|&at| WEEKDAYS[at] == word || is_form(RUSSIAN_WEEKDAYS[at]))?;
    Weekday::from_monday_zero_offset(at as i8).ok()
}

/// The time of day that `words` begin with, and how many of them it takes.
fn leading_time(words: &[&str]) -> Option<(Time, usize)> {
    let named = [("noon midday полудня полдень", 12), ("midnight полуночи полночь", 0)];
    if let Some((_, hour)) = named.into_iter().find(|(names, _)| prose::is_among(names, words[0])) {
        return Some((Time::constant(hour, 0, 0, 0), 1));
    }
    let read = |text: &str, formats: &[&str]| formats.iter().find_map(|format| Time::strptime(format, text).ok());
    let of_twelve =
        |length| Some((read(&words.get(..length)?.concat().replace('.', ""), &["%I:%M%p", "%I%p"])?, length));
    let has_minutes = words[0].split_once(':').is_some_and(|(_, minutes)| minutes.len() == 2);
    of_twelve(1).or_else(|| of_twelve(2)).or_else(|| Some((read(words[0], &["%H:%M"]).filter(|_| has_minutes)?, 1)))
}

/// The whole number that `words` begin with, and how many of them it takes.
fn leading_number(words: &[&str]) -> Option<(i64, usize)> {
    let in_digits = numbers::plain(words[0]).ok().and_then(|plain| plain.parse::<u32>().ok());
    let is_one = prose::is_among("a an", words[0]) && words.get(1).is_some_and(|next| unit_named(next).is_some());
    let one_word = in_digits.or(is_one.then_some(1)).map(|number| (number.into(), 1));
    one_word.or_else(|| numbers::leading(words).and_then(|(number, length)| Some((number.try_into().ok()?, length))))
}

impl Reading {
    /// `None` if the question has a word that the calendar does not know.
    pub fn of(question: &str, today: Date) -> Option<Self> {
        let text = prose::as_typed(question).replace('’', "'").replace("'s", "");
        let text = PHRASES.iter().chain(&HOLIDAYS).fold(text, |text, (phrase, word)| text.replace(phrase, word));
        let (mut this, mut done) = (Self { terms: Vec::new(), is_past: false, unclear: None, today }, 0);
        for date in dates::find(&text) {
            this.read_words(&text[done..date.place.start])?;
            done = date.place.end;
            this.read_date(&text[date.place.clone()], &date);
        }
        this.read_words(&text[done..])?;
        Some(this)
    }

    fn read_date(&mut self, text: &str, &dates::Written { day, month, year, .. }: &dates::Written) {
        let is_slashed = text.contains('/');
        let (day, month) = if is_slashed && month > 12 { (month as i8, day as i8) } else { (day as i8, month as i8) };
        // In a leap year, every yearly date exists.
        let date = Date::new(year.map_or(2000, |year| year as i16), month, day).ok();
        let date = date.filter(|_| !is_slashed || day > 12 || day == month);
        self.unclear = self.unclear.take().or(date.is_none().then(|| text.into()));
        let when = |date| if year.is_some() { When::Day(date) } else { When::Yearly { month, day } };
        self.push(Term::When(date.map_or(When::Day(self.today), when)));
    }

    fn read_words(&mut self, text: &str) -> Option<()> {
        let words = text.split_whitespace().map(|word| word.trim_matches(['?', '!', ',', '.']));
        let (words, mut at) = (Vec::from_iter(words.filter(|word| !word.is_empty())), 0);
        while at < words.len() {
            // In Russian, "in a week" and "a week ago" have no numeral.
            let counts_one = at > 0 && words[at - 1] == "через" || words.get(at + 1) == Some(&"назад");
            at += self.read_leading(&words[at..], counts_one)?;
        }
        Some(())
    }

    /// Returns how many of `words` it has taken.
    fn read_leading(&mut self, words: &[&str], counts_one: bool) -> Option<usize> {
        let word = words[0];
        self.is_past |= prose::is_among(PAST, word);
        let (term, length) = if let Some((time, length)) = leading_time(words) {
            (Term::When(When::Daily(time)), length)
        } else if let Some((number, length)) = leading_number(words) {
            match (number, words.get(length).and_then(|word| unit_named(word))) {
                (1000..10_000, unit @ (None | Some(Unit::Year))) => {
                    (Term::Year(number as i16), length + usize::from(unit.is_some()))
                }
                (_, unit) => (self.span(number, unit?)?, length + 1),
            }
        } else if let Some(unit) = unit_named(word) {
            (if counts_one { self.span(1, unit)? } else { Term::Unit(unit) }, 1)
        } else if prose::is_among(FILLER, word) || prose::is_among(PAST, word) {
            return Some(1);
        } else {
            (self.term_named(word)?, 1)
        };
        self.push(term);
        Some(length)
    }

    fn term_named(&self, word: &str) -> Option<Term> {
        if let Some(same) = WORDS.iter().find(|same| prose::is_among(same, word)) {
            return same.split(' ').next().map(Term::Word);
        }
        let when = match NEAR_DAYS.into_iter().find(|(names, _)| prose::is_among(names, word)) {
            Some((_, 0)) => Some(When::Now),
            Some((_, days)) => self.today.checked_add(Span::new().days(days)).ok().map(When::Day),
            None => weekday_named(word).map(When::Weekly),
        };
        // The pattern of months takes time to compile, and most questions need not wait for it.
        let month = || {
            matches!(self.terms.last(), Some(Term::Word("in") | Term::Unit(Unit::Day)))
                .then(|| dates::month_named(word))?
        };
        when.map(Term::When).or_else(|| Some(Term::Month(month()? as i8)))
    }

    /// So many of `unit`, together with larger units just before, as in "2 hours and 5 minutes".
    fn span(&mut self, count: i64, unit: Unit) -> Option<Term> {
        let (earlier, kept) = match self.terms[..] {
            [ref kept @ .., Term::Span(span, last)] | [ref kept @ .., Term::Span(span, last), Term::Word("to")]
                if last > unit =>
            {
                (span, kept.len())
            }
            _ => (Span::new(), self.terms.len()),
        };
        self.terms.truncate(kept);
        let span = match unit {
            Unit::Year => earlier.try_years(count),
            Unit::Month => earlier.try_months(count),
            Unit::Week => earlier.try_weeks(count),
            Unit::Day => earlier.try_days(count),
            Unit::Hour => earlier.try_hours(count),
            _ => earlier.try_minutes(count),
        };
        Some(Term::Span(span.ok()?, unit))
    }

    /// Adds a term, or makes one of it and those before it.
    fn push(&mut self, term: Term) {
        self.terms.push(term);
        if let Some((kept, joined)) = self.joined_end() {
            self.terms.truncate(kept);
            self.push(joined);
        }
    }

    /// How many terms stay as they are, and what the rest come to.
    fn joined_end(&self) -> Option<(usize, Term)> {
        use Term::{Word, Year};
        let (today, on) = (self.today, |date: Date| Term::When(When::Day(date)));
        let step = |word: &str| if word == "next" { 1 } else { -1 };
        let (kept, joined) = match self.terms[..] {
            [ref kept @ .., Word(word @ ("next" | "last")), Term::When(When::Weekly(weekday))] => {
                (kept, on(today.nth_weekday(step(word).into(), weekday).ok()?))
            }
            [ref kept @ .., Word(word @ ("next" | "last")), Term::Unit(Unit::Year)] => {
                (kept, Year(today.year() + step(word)))
            }
            [ref kept @ .., Word("end"), Term::Unit(Unit::Year)] => (kept, on(today.last_of_year())),
            [ref kept @ .., Word("end"), Term::Unit(Unit::Month)] => (kept, on(today.last_of_month())),
            [ref kept @ .., Term::When(When::Yearly { month, day }), year]
            | [ref kept @ .., Term::When(When::Yearly { month, day }), Word("in"), year] => {
                (kept, on(Date::new(year.as_year(today)?, month, day).ok()?))
            }
            // "9 мая 1945 года"
            [ref kept @ .., day @ Term::When(When::Day(_)), Term::Unit(Unit::Year)] => (kept, day),
            _ => return None,
        };
        Some((kept.len(), joined))
    }
}

impl Term {
    /// "The year" is the current one.
    pub fn as_year(self, today: Date) -> Option<i16> {
        match self {
            Self::Year(year) => Some(year),
            Self::Unit(Unit::Year) => Some(today.year()),
            _ => None,
        }
    }
}
