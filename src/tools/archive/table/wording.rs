//! ruki's own words about a table.

use std::fmt::Display;

use crate::prose;

/// `#` stands for a name or a number.
pub(super) struct Wording {
    pub sum: &'static str,
    pub mean: &'static str,
    pub count: &'static str,
    pub values: &'static str,
    /// The low end, and the high.
    pub figure_ends: [&'static str; 2],
    pub date_ends: [&'static str; 2],
    pub share: &'static str,
    pub no_rows: &'static str,
    pub left_out: &'static str,
    pub summaries: &'static str,
    pub signs: &'static str,
    pub unclear: &'static str,
    pub too_long: &'static str,
    pub more_tables: &'static str,
}

const ENGLISH: Wording = Wording {
    sum: "Sum of #",
    mean: "Average #",
    count: "Count",
    values: "Different values of #",
    figure_ends: ["Lowest #", "Highest #"],
    date_ends: ["Earliest #", "Latest #"],
    share: "# of # rows",
    no_rows: "No row fits",
    left_out: "Rows left out, since they have no figure or date: #.",
    summaries: "Left out as totals: #",
    signs: "Of this, above zero: #; below zero: #.",
    unclear: "In #, \"#\" can be read in two ways. Write dates as 2027-04-03, and numbers with no mark between thousands.",
    too_long: "# has more than # rows, which is too many to reckon with.",
    more_tables: "Further tables that fit: #. Name the file.",
};

const RUSSIAN: Wording = Wording {
    sum: "Итог по столбцу «#»",
    mean: "Среднее по столбцу «#»",
    count: "Количество",
    values: "Разных значений в столбце «#»",
    figure_ends: ["Минимум по столбцу «#»", "Максимум по столбцу «#»"],
    date_ends: ["Самая ранняя дата в столбце «#»", "Самая поздняя дата в столбце «#»"],
    share: "строк: # из #",
    no_rows: "Подходящих строк нет",
    left_out: "Пропущено строк без числа или даты: #.",
    summaries: "Пропущены как итоговые: #",
    signs: "Из них больше нуля: #; меньше нуля: #.",
    unclear: "В # запись «#» читается двояко. Пишите даты как 2027-04-03, а числа без знака между тысячами.",
    too_long: "В # больше # строк: это слишком много для подсчёта.",
    more_tables: "Ещё подходящих таблиц: #. Назовите файл.",
};

impl Wording {
    pub fn of(question: &str) -> &'static Self {
        if prose::is_russian(question) { &RUSSIAN } else { &ENGLISH }
    }
}

/// In one pass, since a column's name may have the sign too.
pub(super) fn fill(pattern: &str, parts: &[&dyn Display]) -> String {
    pattern
        .split('#')
        .zip(parts.iter().copied().chain([&"" as _]))
        .map(|(text, part)| format!("{text}{part}"))
        .collect()
}
