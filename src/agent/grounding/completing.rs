//! A model may copy only a part of an answer, and a part can mislead: three heirs of four, or "2,000" for "over 2,000".

use std::ops::Range;

use super::clauses;
use crate::prose;

/// What changes the meaning of a figure that follows.
const BOUNDS: [&str; 13] = [
    "about",
    "around",
    "approximately",
    "roughly",
    "nearly",
    "almost",
    "over",
    "under",
    "at least",
    "at most",
    "up to",
    "more than",
    "less than",
];

const BEFORE_LAST_ITEM: [&str; 3] = [" and ", " or ", " as well as "];
/// More than this is no rest of an answer.
const MOST_CHARACTERS: usize = 90;

fn rest_of_clause(after: &str) -> Option<&str> {
    Some(clauses::first(after)).filter(|rest| rest.chars().count() <= MOST_CHARACTERS)
}

fn rest_of_list(copied: &str, after: &str) -> Option<usize> {
    let has_last = |items: &str| BEFORE_LAST_ITEM.iter().any(|joint| items.contains(joint));
    // "Portland, Oregon" and "May 3, 1990" are no lists.
    let is_open_list = copied.matches(", ").count() > 1 && !has_last(copied);
    if !is_open_list && !after.trim_start_matches(',').starts_with(" as well as ") {
        return None;
    }
    let mut end = 0;
    while !has_last(&after[..end]) {
        let rest = &after[end..];
        let item =
            if BEFORE_LAST_ITEM.iter().any(|joint| rest.starts_with(joint)) { rest } else { rest.strip_prefix(',')? };
        end = after.len() - item.len() + rest_of_clause(item)?.len();
    }
    Some(end)
}

/// "f(x)" and "clause 7(b)" are one term each.
fn rest_of_term(after: &str) -> Option<usize> {
    after.strip_prefix('(').and(after.find(')')).map(|close| close + 1)
}

/// Gives `span` the rest of each name that it splits.
fn with_whole_names(text: &str, span: Range<usize>) -> Range<usize> {
    // The first word has its capital in any case.
    let rest = prose::words(text).next().map_or(0, |(first, _)| first.end);
    let names = prose::names(&text[rest..]).into_iter().map(|name| rest + name.start..rest + name.end);
    let split = names.filter(|name| name.start < span.end && span.start < name.end);
    split.fold(span.clone(), |span, name| span.start.min(name.start)..span.end.max(name.end))
}

/// How many bytes at the end of `before` limit the words that follow.
fn qualifier(before: &str, copied: &str) -> Option<usize> {
    let is_figure =
        prose::words(copied).next().is_some_and(|(_, word)| prose::plain_form(&word).starts_with(char::is_numeric));
    let spaced = format!(" {}", before.to_ascii_lowercase());
    let mut known = BOUNDS.into_iter().filter(|_| is_figure).chain(["only"]);
    known.find(|words| spaced.ends_with(&format!(" {words} "))).map(|words| words.len() + 1)
}

/// The whole of which `span` is a part, in the sentence `text`. `is_cut` if the model would have copied on.
pub(super) fn complete(text: &str, span: Range<usize>, is_cut: bool) -> &str {
    let Range { start, mut end } = with_whole_names(text, span);
    end += rest_of_term(&text[end..]).unwrap_or(0);
    end += rest_of_clause(&text[end..]).filter(|_| is_cut).map_or(0, str::len);
    end += rest_of_list(&text[start..end], &text[end..]).unwrap_or(0);
    &text[start - qualifier(&text[..start], &text[start..end]).unwrap_or(0)..end]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Round brackets are the text's own, square ones hold what is copied, and curly ones the answer.
    fn check(marked: &str, is_cut: bool) {
        let without = |signs: &[char]| marked.replace(signs, "");
        let (copied, answer) = (without(&['{', '}']), without(&['[', ']']));
        let span = copied.find('[').unwrap()..copied.find(']').unwrap() - 1;
        assert_eq!(complete(&without(&['[', ']', '{', '}']), span, is_cut), answer.split(['{', '}']).nth(1).unwrap());
    }

    #[test]
    fn a_list_a_name_and_a_bound_are_given_whole() {
        for marked in [
            "The heirs are {[Ada, Boris, Clara], Dan and Eva}, in equal parts.",
            "It covers {[the roof], as well as the 1,200 tiles} (see below).",
            "It is named after {[M. Theo] Lang-Roth}, a miller.",
            "See {[clause 7](b)} of the lease.",
            "We met {Ada [Lang]} there.",
            "{Over [2,000]} guests came.",
            "It takes {at least [three days]}.",
            "By law {only [the owner]} may sell.",
        ] {
            check(marked, false);
        }
        check("It shut because {[the roof leaked, as well as] the old pipes did}, in May.", true);
    }

    #[test]
    fn what_only_follows_is_left_out() {
        for marked in [
            "She was born on {[May 3, 1990]}, and moved to Oslo.",
            "It was sold by {[Ada]} and Boris bought it.",
            "They spoke about {[the roof]} for an hour.",
            "Despite {[Lang]}'s protest, it was sold.",
        ] {
            check(marked, false);
        }
    }
}
