//! Parts of a sentence that can stand as an answer.

use std::ops::Range;

use crate::prose;

/// A clause that begins so limits the answer, and is never cut off.
const LIMITS: &str = "but except unless if provided only но кроме если только";
/// A clause that begins so says something else without the rest of its sentence.
const LEANING: &str =
    "if although though while whereas because when where which who is are was were has have had хотя когда пока";
/// `t` is what is left of "n't".
pub(super) const NEGATIONS: &str = "no not t cannot never none nor without не нет ни без";
const CONDITIONS: &str = "unless except if кроме если";
const RETRACTIONS: &str = "cancel* postpon* reschedul* отмен* перенес* отлож*";
const MARKS: [&str; 5] = [", ", "; ", ": ", " (", "—"];
/// So few words are taken for an item of a list.
const ITEM_WORDS: usize = 3;

fn begins_with(list: &str, text: &str) -> bool {
    prose::words(text).next().is_some_and(|(_, first)| prose::is_among(list, &first))
}

pub(super) fn leans(clause: &str) -> bool {
    begins_with(LEANING, clause)
}

fn has_any(list: &str, text: &str) -> bool {
    prose::words(text).any(|(_, word)| prose::is_among(list, &word))
}

/// Whether it says that a plan has been moved or called off.
pub(super) fn retracts(text: &str) -> bool {
    let is_phrase = |[first, second]: &[String; 2]| match second.as_str() {
        "moved" => prose::is_among("been was were is are", first),
        "off" => prose::is_among("called put", first),
        _ => false,
    };
    let words = prose::word_list(text);
    prose::any_among(RETRACTIONS, &words) || words.array_windows().any(is_phrase)
}

pub(super) fn denies(text: &str) -> bool {
    has_any(NEGATIONS, text) || has_any(CONDITIONS, text) || retracts(text)
}

/// What is left of a sentence, as far as its first mark.
pub(super) fn first(rest: &str) -> &str {
    let end = MARKS.iter().chain(&[")"]).filter_map(|mark| rest.find(mark)).min();
    end.map_or(rest.trim_end_matches(['.', '!', '?']), |end| &rest[..end]).trim_end()
}

/// Whether the `mark` between these parts of a sentence stands within a list or a name.
fn joins_items(before: &str, mark: &str, after: &str) -> bool {
    let start = MARKS.iter().filter_map(|mark| Some(before.rfind(mark)? + mark.len())).max().unwrap_or(0);
    let [follows_item, leads_item] = [&before[start..], first(after)].map(|part| count_words(part) <= ITEM_WORDS);
    let is_name = |word: Option<&str>| word.is_some_and(|word| word.starts_with(char::is_uppercase));
    match mark {
        " and " => follows_item || leads_item || is_name(before.rsplit(' ').next()) && is_name(Some(after)),
        ", " => before[..start].ends_with(", ") && follows_item && (leads_item || begins_with("and or", after)),
        _ => false,
    }
}

/// Where the clauses of `text` begin and end, as pairs around each mark between two.
fn breaks(text: &str) -> Vec<(usize, usize)> {
    let marks = MARKS.into_iter().chain([" while ", " and "]).flat_map(|mark| text.match_indices(mark));
    let parting = marks.filter_map(|(at, mark)| {
        let after = &text[at + mark.len()..];
        let next = after.trim_start_matches("and ");
        (!joins_items(&text[..at], mark, after) && !begins_with(LIMITS, next)).then(|| (at, text.len() - next.len()))
    });
    parting.collect()
}

pub(super) fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

/// Every run of whole clauses of `text` that has at most so many words.
pub(super) fn runs(text: &str, most_words: usize) -> Vec<Range<usize>> {
    let breaks = breaks(text);
    let starts = breaks.iter().filter(|(at, _)| !text[*at..].starts_with(' ')).map(|(_, after)| *after);
    let ends = || breaks.iter().map(|(at, _)| *at).chain([text.len()]);
    // A list has hundreds of breaks, so no run is read past the limit.
    let fits = |run: &str| {
        run.split_whitespace().nth(most_words).is_none() && run.matches('(').count() == run.matches(')').count()
    };
    let all = starts.chain([0]).flat_map(|start| ends().map(move |end| start..end));
    all.filter(|run| !run.is_empty() && fits(&text[run.clone()])).collect()
}

/// The [`runs`] that need no more of their sentence, and leave no denial or condition of it behind.
pub(super) fn standing_alone(text: &str, most_words: usize) -> impl Iterator<Item = Range<usize>> {
    runs(text, most_words).into_iter().filter(|run| {
        run.len() == text.len()
            || !(leans(&text[run.clone()]) || denies(&text[..run.start]) || denies(&text[run.end..]))
    })
}

/// `run` of `text`, widened to a condition outside it, and to a denial that introduces it: "It is not true: ...".
pub(super) fn with_what_governs(text: &str, run: Range<usize>) -> &str {
    let (before, after) = (&text[..run.start], &text[run.end..]);
    let is_governed =
        has_any(CONDITIONS, before) || before.rsplit_once(": ").is_some_and(|(lead, _)| has_any(NEGATIONS, lead));
    &text[if is_governed { 0 } else { run.start }..if has_any(CONDITIONS, after) { text.len() } else { run.end }]
}

pub(super) fn as_sentence(text: &str) -> String {
    // A source's line may be an item of a list, in Markdown.
    let text =
        ["- ", "* ", "• "].iter().find_map(|bullet| text.strip_prefix(bullet)).unwrap_or(text).replace(":**", ":");
    // A clause may be cut out of a quotation.
    let text = if text.matches('"').count() == 1 { text.trim_matches('"') } else { &text };
    let mut letters = text.trim_start_matches("**").trim_end_matches([',', ';', ':', ' ']).chars();
    let text: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    if text.ends_with(['.', '!', '?']) || text.ends_with(".\"") { text } else { text + "." }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn and_parts_clauses_and_no_pair_of_names_or_items() {
        let runs = |text: &'static str| Vec::from_iter(runs(text, 8).into_iter().map(|run| &text[run]));
        assert!(runs("Its two old chambers are the Senate and the House.").is_empty());
        assert!(runs("The rent covers the gas, the water and the light.").iter().all(|run| !run.ends_with("water")));
        assert!(runs("She was raised in North and West Africa by an aunt.").is_empty());
        assert_eq!(runs("The old roof leaked badly and the owner would not pay."), ["The old roof leaked badly"]);
        assert!(runs("The old roof leaked badly, and the owner would not pay.").contains(&"the owner would not pay."));
    }

    #[test]
    fn a_clause_does_not_stand_without_its_denial_or_condition() {
        let alone = |text: &'static str| Vec::from_iter(standing_alone(text, 6).map(|run| &text[run]));
        assert!(alone("The lease says this much: the deposit is 900 euros.").contains(&"the deposit is 900 euros."));
        assert!(!alone("This much is not true: the deposit is 900 euros.").contains(&"the deposit is 900 euros."));
        assert!(alone("If a dog is kept, the deposit is 900 euros.").is_empty());
    }
}
