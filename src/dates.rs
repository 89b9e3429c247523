//! Dates as people write them: `3 March 2027`, `March 3rd`, `3 марта`, `2027-03-03` and `03.03.2027`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const MONTHS: [&str; 12] = [
    "jan(?:uary)?|январ[ьяе]",
    "feb(?:ruary)?|феврал[ьяе]",
    "mar(?:ch)?|март[ае]?",
    "apr(?:il)?|апрел[ьяе]",
    "may|ма[йяе]",
    "june?|июн[ьяе]",
    "july?|июл[ьяе]",
    "aug(?:ust)?|август[ае]?",
    "sep(?:t|tember)?|сентябр[ьяе]",
    "oct(?:ober)?|октябр[ьяе]",
    "nov(?:ember)?|ноябр[ьяе]",
    "dec(?:ember)?|декабр[ьяе]",
];
/// A bare number among these is taken for a year.
pub(crate) const YEARS: Range<u32> = 1800..2100;
/// How ruki writes a date in English.
pub(crate) const IN_FULL: &str = "%A, %-d %B %Y";

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let (month, day, year) = (MONTHS.join("|"), "[0-9]{1,2}", "[0-9]{4}");
    let (nth, end) = ("(?:st|nd|rd|th)?", "(?-u:\\b)");
    let forms = [
        format!("(?<d0>{day}){nth} (?:of )?(?<m0>{month})\\b(?:,? (?<y0>{year}))?"),
        format!("\\b(?<m1>{month})\\.? (?<d1>{day}){nth}{end}(?:,? (?<y1>{year}))?"),
        format!("(?<y2>{year})-(?<m2>{day})-(?<d2>{day})"),
        format!("(?<d3>{day})[./](?<m3>{day})[./](?<y3>{year})"),
    ];
    Regex::new(&format!("(?i){}", forms.join("|"))).expect("a constant")
});
static MONTH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!("(?i)^(?:({}))$", MONTHS.join(")|("))).expect("a constant"));

/// No calendar need have it. In digits, the day is taken to come before the month.
pub(crate) struct Written {
    pub place: Range<usize>,
    pub day: u32,
    pub month: u32,
    pub year: Option<u32>,
}

/// 1 for January.
pub(crate) fn month_named(name: &str) -> Option<u32> {
    MONTH.captures(name)?.iter().skip(1).position(|month| month.is_some()).map(|at| at as u32 + 1)
}

pub(crate) fn find(text: &str) -> Vec<Written> {
    let read = |found: Captures| {
        let part = |name: char| (0..4).find_map(|form| found.name(&format!("{name}{form}"))).map(|part| part.as_str());
        let month = part('m')?.parse().ok().or_else(|| month_named(part('m')?))?;
        let (day, year) = (part('d')?.parse().ok()?, part('y').and_then(|year| year.parse().ok()));
        let is_inside_number = text[..found.get_match().start()].ends_with(|sign: char| sign.is_ascii_digit());
        (!is_inside_number).then(|| Written { place: found.get_match().range(), day, month, year })
    };
    // Most sentences have no digit, and then the pattern need not even be compiled.
    let has_day = text.split(|sign: char| !sign.is_ascii_digit()).any(|digits| (1..=2).contains(&digits.len()));
    if has_day { DATE.captures_iter(text).filter_map(read).collect() } else { Vec::new() }
}
