//! Numbers as people write them: `1,284.50`, `1284.5` and `1 284,50` are one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub(crate) const CURRENCIES: &str = "$€£¥₽";
/// Names in order from zero, and the step between them.
const SPELLED: [(&str, u32); 5] = [
    (
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
        1,
    ),
    (
        "ноль один два три четыре пять шесть семь восемь девять десять одиннадцать двенадцать тринадцать четырнадцать \
        пятнадцать шестнадцать семнадцать восемнадцать девятнадцать",
        1,
    ),
    ("zero ten twenty thirty forty fifty sixty seventy eighty ninety hundred", 10),
    ("ноль десять двадцать тридцать сорок пятьдесят шестьдесят семьдесят восемьдесят девяносто", 10),
    ("ноль сто двести триста четыреста пятьсот шестьсот семьсот восемьсот девятьсот", 100),
];
/// The other words that a number of several is made of.
const PARTS: [(&str, u64); 5] = [
    ("одна одну", 1),
    ("две", 2),
    ("thousand тысяча тысячу тысячи тысяч", 1_000),
    ("million миллион миллиона миллионов", 1_000_000),
    ("billion миллиард миллиарда миллиардов", 1_000_000_000),
];

/// Digits with their separators. A space joins only whole groups of three.
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[0-9]{1,3}(?:[ \u{a0}\u{202f}\u{2009}'][0-9]{3})+(?:[.,][0-9]+)?(?-u:\\b)|[0-9]+(?:[.,][0-9]+)*")
        .expect("a constant")
});

pub(crate) struct Number {
    pub place: Range<usize>,
    /// With a decimal point and no groups. `None` for digits that are no one number, such as a date.
    pub plain: Option<String>,
}

pub(crate) fn find(text: &str) -> impl Iterator<Item = Number> {
    WRITTEN.find_iter(text).map(|found| Number { place: found.range(), plain: read(found.as_str()) })
}

/// `text` with each number [plain](Number::plain), or else the first digits that are no one number.
pub(crate) fn plain(text: &str) -> Result<String, &str> {
    let (mut plain, mut done) = (String::new(), 0);
    for number in find(text) {
        plain += &text[done..number.place.start];
        done = number.place.end;
        plain += &number.plain.ok_or(&text[number.place])?;
    }
    Ok(plain + &text[done..])
}

/// A [plain](Number::plain) number without the zeros that pad it.
pub(crate) fn canonical(plain: &str) -> String {
    let plain = if plain.contains('.') { plain.trim_end_matches('0').trim_end_matches('.') } else { plain };
    let zeros =
        plain.as_bytes().array_windows().take_while(|[zero, next]| *zero == b'0' && next.is_ascii_digit()).count();
    plain[zeros..].into()
}

/// The numbers that one word names.
pub(crate) fn spelled() -> impl Iterator<Item = (&'static str, u32)> {
    SPELLED.into_iter().flat_map(|(names, step)| names.split(' ').zip((0..).map(move |count| count * step)))
}

/// The number that `words` begin with, such as "two hundred and five", and how many of them it takes.
pub(crate) fn leading(words: &[&str]) -> Option<(u64, usize)> {
    // The next word must name less than `room`, or a scale below the last.
    let (mut total, mut group, mut room, mut last_scale, mut taken) = (0, 0, 1000, u64::MAX, 0);
    let mut before_and = None;
    for (at, &word) in words.iter().enumerate() {
        let mut names = spelled().map(|(name, number)| (name, number.into())).chain(PARTS);
        match names.find(|(names, _)| names.split(' ').any(|name| name == word)).map(|(_, number)| number) {
            None if word == "and" && at > 0 && room >= 100 => {
                before_and = Some((total + group, taken));
                continue;
            }
            Some(_) if word == "hundred" && group < 100 => (group, room) = (group.max(1) * 100, 100),
            Some(scale @ 1000..) if scale < last_scale => {
                (total, group, room, last_scale) = (total + group.max(1) * scale, 0, 1000, scale);
            }
            Some(number) if number < room => {
                group += number;
                room = if number < 20 { 0 } else { 10u64.pow(number.ilog10()) };
            }
            // "One hundred and two hundred" are two numbers.
            Some(100..) if before_and.is_some() => return before_and,
            _ => break,
        }
        taken = at + 1;
    }
    (taken > 0).then_some((total + group, taken))
}

/// `1,284` is read as a thousand and more, and `1.284` as a fraction, as English has them.
fn read(written: &str) -> Option<String> {
    let parts: Vec<_> = written.split(|character: char| !character.is_ascii_digit()).collect();
    let marks: Vec<_> = written.chars().filter(|character| !character.is_ascii_digit()).collect();
    let are_groups = |parts: &[&str], marks: &[char]| {
        let is_group = |(part, mark): (&&str, &char)| part.len() == 3 && *mark == marks[0];
        marks.is_empty()
            || parts[0].len() <= 3 && !parts[0].starts_with('0') && parts[1..].iter().zip(marks).all(is_group)
    };
    if marks != ['.'] && are_groups(&parts, &marks) {
        return Some(parts.concat());
    }
    let ((fraction, whole), (point, marks)) = (parts.split_last()?, marks.split_last()?);
    let is_fraction = matches!(point, '.' | ',') && !marks.contains(point) && are_groups(whole, marks);
    is_fraction.then(|| format!("{}.{fraction}", whole.concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn separators_are_read_by_their_places() {
        let text = "1,284.50; 1 284,50; 1.284,50; 1,5; 0,125; 1,284; 1.284; 1.284.000; 1234,567; 03.01.2027; 12 3456";
        let read: Vec<_> = find(text).map(|number| number.plain.unwrap_or("?".into())).collect();
        assert_eq!(read.join(" "), "1284.50 1284.50 1284.50 1.5 0.125 1284 1.284 1284000 1234.567 ? 12 3456");
    }

    #[test]
    fn a_number_in_words_ends_where_the_next_begins() {
        for (text, expected) in [
            ("two million three hundred and five thousand and twelve apples", Some((2_305_012, 9))),
            ("nineteen hundred and eighty four", Some((1984, 5))),
            ("две тысячи сто сорок два", Some((2142, 5))),
            ("forty five and sixty", Some((45, 2))),
            ("one hundred and two hundred", Some((100, 2))),
            ("nine eleven", Some((9, 1))),
            ("one hundred and then", Some((100, 2))),
            ("and one", None),
        ] {
            assert_eq!(leading(&Vec::from_iter(text.split(' '))), expected, "{text}");
        }
    }
}
