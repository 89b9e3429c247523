//! Dates, times and lengths of time in words.

use jiff::civil::{Date, DateTime};
use jiff::{Span, Unit};

use crate::dates;

/// For each unit: English for one and for more, Russian for one, two and five, and forms that are only read.
pub(super) const UNITS: [(Unit, &str); 6] = [
    (Unit::Year, "year years год года лет году г"),
    (Unit::Month, "month months месяц месяца месяцев месяце"),
    (Unit::Week, "week weeks неделя недели недель неделю"),
    (Unit::Day, "day days день дня дней сутки суток"),
    (Unit::Hour, "hour hours час часа часов"),
    (Unit::Minute, "minute minutes минута минуты минут минуту"),
];
pub(super) const RUSSIAN_WEEKDAYS: [&str; 7] =
    ["понедельник", "вторник", "среда", "четверг", "пятница", "суббота", "воскресенье"];
const RUSSIAN_MONTHS: &str = "января февраля марта апреля мая июня июля августа сентября октября ноября декабря";
/// Before this year, many of the users' sources count by the Julian calendar.
const GREGORIAN_FROM: i16 = 1919;

#[derive(Clone, Copy)]
pub(super) struct Speech {
    pub in_russian: bool,
}

impl Speech {
    pub fn either<T>(self, english: T, russian: T) -> T {
        if self.in_russian { russian } else { english }
    }

    pub fn date(self, date: Date) -> String {
        let month = RUSSIAN_MONTHS.split(' ').nth(date.month() as usize - 1).expect("there are twelve");
        date.strftime(&self.either("%-d %B %Y".into(), format!("%-d {month} %Y года"))).to_string()
    }

    pub fn with_weekday(self, date: Date) -> String {
        let weekday = RUSSIAN_WEEKDAYS[date.weekday().to_monday_zero_offset() as usize];
        let calendar = self.either(", in the Gregorian calendar", " по новому стилю");
        self.either(date.strftime(dates::IN_FULL).to_string(), format!("{weekday}, {}", self.date(date)))
            + if date.year() < GREGORIAN_FROM { calendar } else { "" }
    }

    pub fn moment(self, moment: DateTime) -> String {
        format!("{} {}", moment.strftime(self.either("%H:%M on", "%H:%M,")), self.with_weekday(moment.date()))
    }

    pub fn count(self, count: i64, unit: Unit) -> String {
        let form = match (self.in_russian, count % 10, count % 100) {
            (false, ..) => usize::from(count != 1),
            (_, _, 11..=14) => 4,
            (_, 1, _) => 2,
            (_, 2..=4, _) => 3,
            _ => 4,
        };
        let name = UNITS.iter().find(|(known, _)| *known == unit).and_then(|(_, names)| names.split(' ').nth(form));
        format!("{count} {}", name.unwrap_or_default())
    }

    /// An empty span is none of `unit`.
    pub fn span(self, span: Span, unit: Unit) -> String {
        let counts = [span.get_years().into(), span.get_months(), span.get_weeks(), span.get_days(), span.get_hours()];
        let parts = counts.map(i64::from).into_iter().chain([span.get_minutes()]).zip(UNITS);
        let parts =
            Vec::from_iter(parts.filter(|(count, _)| *count != 0).map(|(count, (unit, _))| self.count(count, unit)));
        if parts.is_empty() { self.count(0, unit) } else { parts.join(" ") }
    }
}
