//! One cell as a figure or a date, as far as that can be told without its column.

use crate::units::Unit;
use crate::{dates, numbers};

/// A year of two digits from this one on is in the last century, as POSIX has it.
const PIVOT_YEAR: &str = "69";

/// A cell that is one figure.
pub(super) struct Written<'a> {
    pub digits: &'a str,
    pub plain: String,
    pub is_negative: bool,
    pub unit: &'a str,
}

impl<'a> Written<'a> {
    pub fn of(cell: &'a str) -> Option<Self> {
        // Accountants put a loss in brackets.
        let bracketed = cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let cell = bracketed.unwrap_or(cell);
        let numbers::Number { place, plain } = numbers::find(cell).next()?;
        let sides = [&cell[..place.start], &cell[place.end..]];
        let is_minus = |sign: char| "-−–".contains(sign);
        let [before, after] =
            sides.map(|side| side.trim_matches(|sign: char| is_minus(sign) || " \u{a0}+".contains(sign)));
        let is_alone = match before {
            "" => !after.contains(|sign: char| sign.is_ascii_digit() || sign == ' '),
            currency => after.is_empty() && Unit::named(&currency.to_lowercase()).is_some(),
        };
        let is_negative =
            bracketed.is_some() || sides[0].contains(is_minus) || sides[1].starts_with(is_minus) && sides[1].len() == 1;
        let unit = if before.is_empty() { after.trim_end_matches(['.', ',']) } else { before };
        is_alone.then_some(Self { digits: &cell[place], plain: plain?, is_negative, unit })
    }

    /// The mark of a figure such as 1.284, which may be a thousand and more or a fraction.
    pub fn doubtful_mark(&self) -> Option<char> {
        let (whole, rest) = self.digits.split_once(['.', ','])?;
        (whole.len() <= 3 && !whole.starts_with('0') && rest.len() == 3)
            .then(|| self.digits.as_bytes()[whole.len()].into())
    }

    /// The decimal mark that it shows its column to have.
    pub fn decimal_mark(&self) -> Option<char> {
        let last = self.digits.chars().rfind(|sign| ".,".contains(*sign)).filter(|_| self.doubtful_mark().is_none())?;
        Some(if (last == '.') == self.plain.contains('.') { '.' } else { ',' })
    }
}

pub(super) fn date_in(cell: &str) -> Option<dates::Written> {
    // "14-Jan-26", "3.4.26" and "2026/04/03" are spelled as prose has dates.
    let first = cell.split(' ').next().unwrap_or_default();
    let spelled = match Vec::from_iter(first.split(['-', '.', '/']))[..] {
        [year, month, day] if year.len() == 4 => format!("{year}-{month}-{day}"),
        [day, month, year] if [2, 4].contains(&year.len()) => {
            let century = if year.len() == 4 {
                ""
            } else if year < PIVOT_YEAR {
                "20"
            } else {
                "19"
            };
            let mark = if month.contains(char::is_alphabetic) { ' ' } else { '.' };
            format!("{day}{mark}{month}{mark}{century}{year}")
        }
        _ => cell.into(),
    };
    // A weekday may stand before it, and a time after it.
    dates::find(&spelled).into_iter().next().filter(|date| date.year.is_some() && date.place.len() * 3 >= cell.len())
}

/// Whether a date's first number may be its day or its month.
pub(super) fn has_doubtful_order(date: &str) -> bool {
    date.split_once(['/', '-']).is_some_and(|(first, rest)| first.len() <= 2 && rest.starts_with(char::is_numeric))
}
