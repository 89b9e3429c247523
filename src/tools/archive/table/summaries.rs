//! Rows that sum up others, and would be counted twice.

use crate::archive::{Row, Table};
use crate::message::Source;
use crate::{dates, prose};

const TOTALS: &str = "total totals subtotal итого итог всего подытог";
/// These name a summary only when they stand alone, unlike "Dim sum".
const ALONE: &str = "sum average mean сумма среднее";
const AFTER_SUBTOTAL: &str = "tax vat discount ндс скидка";

fn is_summary(row: &Row, is_short: bool, is_last: bool, follows_summary: bool) -> bool {
    let is_dated = || row.cells().any(|(_, cell)| !dates::find(cell).is_empty());
    let names_one = |cell: &str| match &prose::word_list(cell)[..] {
        [only] if prose::is_among(ALONE, only) => !is_dated(),
        [first, ..] if follows_summary && prose::is_among(AFTER_SUBTOTAL, first) => true,
        // A shop may be called Total.
        [first, rest @ ..] if first == "total" && !is_last => {
            !is_dated() && rest.first().is_none_or(|next| is_short || prose::is_little(next))
        }
        words => [words.first(), words.last()].into_iter().flatten().any(|word| prose::is_among(TOTALS, word)),
    };
    let is_bare_figure =
        is_short && row.cells().len() == 1 && !row.cells().any(|(_, cell)| cell.contains(char::is_alphabetic));
    is_bare_figure || row.cells().any(|(_, cell)| names_one(cell))
}

/// Takes them out of `table`, and returns them. A header that comes again goes too.
pub(super) fn take(Table { columns, rows, .. }: &mut Table) -> Vec<Source> {
    rows.retain(|row| !row.cells().all(|(column, cell)| cell == columns[column]));
    let width = rows.iter().map(|row| row.cells().len()).max().unwrap_or(0);
    let (mut left, mut was_summary) = (rows.len(), false);
    let taken = rows.extract_if(.., |row| {
        left -= 1;
        was_summary = is_summary(row, row.cells().len() < width, left == 0, was_summary);
        was_summary
    });
    taken.map(|row| row.source).collect()
}
