//! Parts of a sentence that can stand as an answer.

use std::ops::Range;

use crate::prose;

/// A clause that begins so limits the answer, and is never cut off.
const LIMITS: &str = "but except unless if provided only но кроме если только";

/// Where the clauses of `text` begin and end, as pairs around each mark between two.
fn breaks(text: &str) -> Vec<(usize, usize)> {
    let marks = [", ", "; ", ": ", " (", "—", " and ", " while "].into_iter().flat_map(|mark| text.match_indices(mark));
    let limits =
        |after: usize| prose::words(&text[after..]).next().is_some_and(|(_, word)| prose::is_among(LIMITS, &word));
    marks.map(|(at, mark)| (at, at + mark.len())).filter(|(_, after)| !limits(*after)).collect()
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

pub(super) fn as_sentence(text: &str) -> String {
    // A source's line may be an item of a list, in Markdown.
    let text =
        ["- ", "* ", "• "].iter().find_map(|bullet| text.strip_prefix(bullet)).unwrap_or(text).replace(":**", ":");
    let mut letters = text.trim_start_matches("**").trim_end_matches([',', ';', ':', ' ']).chars();
    let text: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    if text.ends_with(['.', '!', '?']) || text.ends_with(".\"") { text } else { text + "." }
}
