//! Lists of things to do, with a box before each.

use super::{after_mark, indent};
use crate::message::Source;
use crate::prose;

/// The one term for "to do", whose own words are too common to search for.
pub(crate) const TO_DO: &str = "todo";
const UNDONE: &str = "not t still yet left remain* не остал*";
const DONE: &str = "done finished completed already сделан* выполнен* уже";

/// `None` for a line with no box.
pub(crate) fn is_ticked(line: &str) -> Option<bool> {
    let starts = [line.trim_start(), after_mark(line).unwrap_or_default()];
    let has = |boxes: &[&str]| starts.iter().any(|start| boxes.iter().any(|own| start.starts_with(own)));
    has(&["[x]", "[X]", "☑"]).then_some(true).or(has(&["[ ]", "☐"]).then_some(false))
}

/// Whether a paragraph or a heading has an empty box, or a title such as "Things to do".
pub(crate) fn has_things_to_do(text: &str) -> bool {
    let is_title = |line: &str| {
        let line = line.to_ascii_lowercase().replace('-', " ");
        let line = line.trim_end_matches(':').trim_end_matches(" list");
        line == "to do" || line.ends_with(" to do")
    };
    text.lines().any(|line| is_ticked(line) == Some(false) || line.len() <= super::SHORT_CHARACTERS && is_title(line))
}

/// `lines` less those whose boxes are not as `asked`. An item stays above any of its own that do.
/// Where no box is as asked, all stay to show that.
pub(crate) fn with_boxes_as_asked(asked: &[String], lines: Vec<Source>) -> Vec<Source> {
    let wanted = prose::any_among(UNDONE, asked).then_some(false).or(prose::any_among(DONE, asked).then_some(true));
    if wanted.is_none() || lines.iter().all(|line| is_ticked(&line.quote) != wanted) {
        return lines;
    }
    let mut below = 0;
    let is_kept = |line: &Source| {
        let is_kept = is_ticked(&line.quote).is_none_or(|own| Some(own) == wanted) || indent(line) < below;
        below = if is_kept { indent(line) } else { below };
        is_kept
    };
    let mut kept = Vec::from_iter(lines.into_iter().rev().filter(is_kept));
    kept.reverse();
    kept
}
