//! Which rows of a table a look-up may answer from. A small model takes any row that has the right column.

use super::fit::{Fit, fit};
use super::topics::Signs;
use crate::archive::Ranked;
use crate::message::Source;
use crate::{fields, prose};

/// These, and most words that end in "est", ask about a whole column.
const OF_ALL_ROWS: &str = "most least maximum minimum average";
/// So do these, after "which" or "who".
const COMPARISONS: &str = "over above below than";
const TOTALS: &str = "total altogether overall combined";
/// A card with fewer rows is read whole.
const MANY_ROWS: usize = 4;

/// "Which Italian wines" of a column "Wine", where no cell has a word of the question.
fn asks_for_unnamed_rows(asked: &[String], rows: &str) -> bool {
    let cells = || {
        rows.lines()
            .filter(|line| fields::is_row(line))
            .flat_map(|line| fields::named(line).into_iter().map(move |(name, value)| (name, &line[value])))
    };
    let is_plural = |word: &String| {
        word.strip_suffix('s').is_some_and(|one| cells().any(|(name, _)| name.eq_ignore_ascii_case(one)))
    };
    let is_named = |word: &String| {
        !prose::is_little(word) && cells().any(|(_, cell)| prose::has_form_of(&prose::word_list(cell), word))
    };
    asked.iter().any(is_plural) && !asked.iter().any(is_named)
}

/// One row cannot show which is the highest, and a small model says that it is.
pub(super) fn fit_row(question: &str, row: &str) -> Fit {
    let words = prose::word_list(question);
    let asks_which = prose::any_among("which who", &words[..words.len().min(1)]);
    let compares = |word: &str| {
        word.len() > 5 && word.ends_with("est")
            || prose::is_among(OF_ALL_ROWS, word)
            || asks_which && prose::is_among(COMPARISONS, word)
    };
    if words.iter().any(|word| compares(word) && !Signs::of(row).has_word(word)) || asks_for_unnamed_rows(&words, row) {
        Fit::None
    } else {
        fit(question, row)
    }
}

/// Whether `question` asks for a total of which the `best` row is only a part, since the `next` fits as well.
pub(super) fn are_parts_of_total(question: &str, best: &Ranked, next: &Ranked) -> bool {
    let are_rows = [best, next].iter().all(|ranked| ranked.passage.place.row.is_some());
    let has_total = |text: &str| prose::any_among(TOTALS, &prose::word_list(text));
    are_rows
        && best.passage.document == next.passage.document
        && next.coverage >= best.coverage
        && has_total(question)
        && !has_total(&best.passage.text)
}

/// A card, less the rows of its table that have no value of `question` where others do.
pub(super) fn concerning(question: &str, card: Vec<Source>) -> Vec<Source> {
    let values = |line: &Source| {
        Vec::from_iter(
            fields::named(&line.quote).into_iter().flat_map(|(_, value)| prose::word_list(&line.quote[value])),
        )
    };
    let mut lines = Vec::from_iter(card.iter().flat_map(Source::lines));
    if asks_for_unnamed_rows(
        &prose::word_list(question),
        &Vec::from_iter(card.iter().map(|part| &*part.quote)).join("\n"),
    ) {
        lines.retain(|line| !fields::is_row(&line.quote));
        return lines;
    }

    let rows = Vec::from_iter(lines.iter().filter(|line| fields::is_row(&line.quote)).map(values));
    if rows.len() < MANY_ROWS {
        return card;
    }

    let parts_rows =
        |word: &String| (1..rows.len()).contains(&rows.iter().filter(|row| prose::has_form_of(row, word)).count());
    let asked = Vec::from_iter(prose::telling_words(question).map(|(_, word)| word).filter(parts_rows));
    if asked.is_empty() {
        return card;
    }
    lines.retain(|line| {
        !fields::is_row(&line.quote) || asked.iter().any(|word| prose::has_form_of(&values(line), word))
    });
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_does_not_answer_for_its_column() {
        let row = "Name: Ada; Salary: 900; Interest: 3";
        assert_eq!(
            ["Who has the highest salary?", "Who has a salary above 500?", "What is Ada's interest?"]
                .map(|asked| fit_row(asked, row)),
            [Fit::None, Fit::None, Fit::Close]
        );
    }
}
