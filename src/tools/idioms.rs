//! Expressions that people mean one way and fend would work out another.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::numbers;

type Meaning = fn(&Captures) -> String;

/// Each comment says what fend makes of it.
const IDIOMS: [(&str, Meaning); 5] = [
    // An angle times a temperature.
    ("(?:(?i-u:degrees?|deg)|°) +(?i-u:(c)(?:elsius)?|f(?:ahrenheit)?)(?-u:\\b)", |found| {
        if found.get(1).is_some() { "°C" } else { "°F" }.into()
    }),
    // The speed of light, and a prefix.
    ("^([^a-zA-Z°]+)°?([cf]) to °?([cf])$", |found| {
        format!("{}°{} to °{}", &found[1], found[2].to_uppercase(), found[3].to_uppercase())
    }),
    // "mb" is a thousandth of a bit.
    ("(?:^|[^a-zA-Z])[kmgt]b(?-u:\\b)", |found| found[0].to_uppercase()),
    // Two divisions.
    (" / ([0-9]+/[0-9.]+)", |found| format!(" / ({})", &found[1])),
    // A complex root.
    ("cbrt\\(-([0-9.]+)\\)", |found| format!("(-cbrt({}))", &found[1])),
];

/// Where the bracket that is open at the end of `text` begins its content.
fn scope_start(text: &str) -> usize {
    let mut depth = 0;
    let opening = text.rfind(|sign| {
        depth += i32::from(sign == ')') - i32::from(sign == '(');
        depth < 0
    });
    opening.map_or(0, |at| at + 1)
}

fn has_only_percentages(text: &str) -> bool {
    numbers::find(text).all(|number| text[number.place.end..].starts_with('%'))
}

/// To fend, 200 + 15% is 200.15, and 200 * 15% is 3000%.
fn without_percentages(expression: &str) -> String {
    if has_only_percentages(expression) {
        return expression.into();
    }
    let (mut meant, mut done) = (String::new(), 0);
    for numbers::Number { place, .. } in numbers::find(expression) {
        // "15% of" is right as it stands, and 10%3 is a remainder.
        let Some(after) = expression[place.end..].strip_prefix('%').map(str::trim_start) else { continue };
        let ends_term = after.is_empty() || after.starts_with(['+', '-', ')']);
        if !ends_term && !after.starts_with(['*', '/']) {
            continue;
        }
        let (before, share) = (&expression[..place.start], &expression[place.clone()]);
        meant += &before[done..];
        done = place.end + 1;
        let start = scope_start(&meant);
        let scope = meant[start..].trim();
        let base = scope.strip_suffix(['+', '-']).filter(|base| !base.trim_end().ends_with(['*', '/', '^']));
        match base.filter(|_| ends_term && !has_only_percentages(&before[scope_start(before)..])) {
            Some(base) => {
                let changed = format!("({}) * (1 {} {share}/100)", base.trim_end(), &scope[base.len()..]);
                meant.replace_range(start.., &changed);
            }
            None => meant += &format!("({share}/100)"),
        }
    }
    meant + &expression[done..]
}

/// `expression`, whose numbers are plain, as fend must see it.
pub(super) fn as_meant(expression: &str) -> String {
    static PATTERNS: LazyLock<[(Regex, Meaning); IDIOMS.len()]> =
        LazyLock::new(|| IDIOMS.map(|(pattern, meaning)| (Regex::new(pattern).expect("a constant"), meaning)));
    let rewrite = |text: String, (idiom, meaning): &(Regex, Meaning)| idiom.replace_all(&text, *meaning).into();
    PATTERNS.iter().fold(without_percentages(expression), rewrite)
}

/// The first thing that looks like 14:30. In Russian a colon also divides.
pub(super) fn time_of_day(expression: &str) -> Option<&str> {
    let is_time = |(hours, minutes): (&str, &str)| {
        let minutes = minutes.split(':').next().unwrap_or_default();
        hours.parse().is_ok_and(|hours: u8| hours <= 24) && minutes.len() == 2 && minutes < "60"
    };
    expression
        .split(|sign: char| !sign.is_ascii_digit() && sign != ':')
        .find(|run| run.split_once(':').is_some_and(is_time))
}
