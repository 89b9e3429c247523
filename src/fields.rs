//! A table's row or a card's line as text: `Name: Ada; Salary: 900`.

const AFTER_NAME: &str = ": ";
pub(crate) const BETWEEN: &str = "; ";

#[cfg(feature = "archive")]
pub(crate) fn write(name: &str, value: &str) -> String {
    [name, AFTER_NAME, value].concat()
}

/// Each field of a line, with its name.
pub(crate) fn split(line: &str) -> impl Iterator<Item = &str> {
    line.split(BETWEEN)
}

pub(crate) fn name_and_value(field: &str) -> Option<(&str, &str)> {
    field.split_once(AFTER_NAME)
}

/// The name of each field of a row, and the bytes of its value. A first field may have no name.
#[cfg(feature = "archive")]
pub(crate) fn named(line: &str) -> Vec<(&str, std::ops::Range<usize>)> {
    let (mut all, mut start) = (Vec::<(_, std::ops::Range<_>)>::new(), 0);
    for field in split(line) {
        let end = start + field.len();
        match (name_and_value(field), all.last_mut()) {
            (Some((name, value)), _) => all.push((name, end - value.len()..end)),
            (None, Some((_, value))) => value.end = end,
            (None, None) => all.push(("", start..end)),
        }
        start = end + BETWEEN.len();
    }
    all
}

/// Whether a line has several fields, as no sentence does.
#[cfg(feature = "archive")]
pub(crate) fn is_row(line: &str) -> bool {
    split(line).skip(1).any(|field| name_and_value(field).is_some())
}

/// Whether the value of a named field ends at this place.
pub(crate) fn ends_at(line: &str, at: usize) -> bool {
    let (before, after) = line.split_at(at);
    name_and_value(before).is_some() && (after.is_empty() || after.starts_with(BETWEEN))
}
