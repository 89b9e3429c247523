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

/// Whether the value of a named field ends at this place.
pub(crate) fn ends_at(line: &str, at: usize) -> bool {
    let (before, after) = line.split_at(at);
    name_and_value(before).is_some() && (after.is_empty() || after.starts_with(BETWEEN))
}
