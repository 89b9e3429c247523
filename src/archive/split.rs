//! Cuts text into passages: paragraphs, each with its lines and the headings above it.

use serde::{Deserialize, Serialize};

use crate::message::Place;

/// A longer paragraph is cut between lines, and a longer line between sentences or words.
const MAX_BYTES: usize = 2400;
const MAX_HEADING_BYTES: usize = 200;
/// Begins one of [`paragraphs`] that is an item of a list. Unicode keeps it for a program's own use.
pub(super) const ITEM: &str = "\u{fdd0}";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Block {
    pub place: Place,
    pub text: String,
}

fn heading(line: &str) -> Option<(usize, &str)> {
    let title = line.trim_start_matches('#');
    let level = line.len() - title.len();
    ((1..=6).contains(&level) && title.starts_with(' ') && title.len() <= MAX_HEADING_BYTES)
        .then(|| (level, title.trim()))
}

pub(super) fn one_line(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

pub(super) fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let head = &line[..line.floor_char_boundary(MAX_BYTES)];
        let cut =
            [". ", " "].into_iter().find_map(|gap| Some(head.rfind(gap).filter(|at| *at > MAX_BYTES / 2)? + gap.len()));
        let piece;
        (piece, line) = line.split_at(cut.filter(|_| head.len() < line.len()).unwrap_or(head.len()));
        (!piece.is_empty()).then_some(piece)
    })
}

pub(super) fn blocks(text: &str, markdown: bool) -> Vec<Block> {
    let (mut blocks, mut headings) = (Vec::<Block>::new(), Vec::<(usize, &str)>::new());
    // Whether the last block may go on, and whether it is a heading with nothing under it yet.
    let (mut open, mut bare_heading, mut in_code) = (false, false, false);
    for (line, text) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        in_code ^= text.starts_with("```");
        let title = heading(text).filter(|_| markdown && !in_code);
        if text.trim().is_empty() {
            open = false;
            continue;
        }
        if bare_heading && title.is_none_or(|(level, _)| headings.last().is_some_and(|last| level > last.0)) {
            blocks.pop();
        }
        headings.retain(|outer| title.is_none_or(|(level, _)| outer.0 < level));
        for piece in pieces(text.trim_end()) {
            match blocks.last_mut().filter(|last| open && title.is_none() && last.text.len() + text.len() < MAX_BYTES) {
                Some(last) => {
                    last.text.extend(["\n", piece]);
                    last.place.end_line = line;
                }
                None => {
                    let heading = headings.iter().map(|(_, title)| *title).collect::<Vec<_>>().join(" / ");
                    blocks.push(Block { place: Place { heading, ..Place::at(line) }, text: piece.into() });
                }
            }
        }
        headings.extend(title);
        (open, bare_heading) = (title.is_none(), title.is_some());
    }
    blocks
}

/// For text that was taken out of another format, whose lines the user cannot see.
pub(super) fn paragraphs(text: &str) -> Vec<Block> {
    let number = |(number, Block { place, text })| Block {
        place: Place {
            paragraph: Some(number),
            is_item: text.starts_with(ITEM),
            heading: place.heading.replace(ITEM, ""),
            ..Place::at(number)
        },
        text: text.replace(ITEM, ""),
    };
    (1..).zip(blocks(text, true)).map(number).collect()
}

pub(super) fn pages<'a>(pages: impl Iterator<Item = &'a str>) -> Vec<Block> {
    let on_page = |(page, text)| {
        let blocks = blocks(text, true).into_iter();
        blocks.map(move |Block { place, text }| Block { place: Place { page: Some(page), ..place }, text })
    };
    (1..).zip(pages).flat_map(on_page).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paragraphs_keep_their_lines_and_headings() {
        let found = blocks("# A\r\n\r\none\r\ntwo\r\n\r\n## B\nthree\n## Empty\n# C\n```\n# code\n```", true);
        let found: Vec<_> =
            found.iter().map(|block| (block.place.line, block.place.heading.as_str(), block.text.as_str())).collect();
        assert_eq!(
            found,
            [(3, "A", "one\ntwo"), (7, "A / B", "three"), (8, "A", "## Empty"), (10, "C", "```\n# code\n```")]
        );
    }

    #[test]
    fn a_long_line_is_cut_and_nothing_is_lost() {
        let line = "Щука плывёт. ".repeat(500) + &"я".repeat(3000);
        let found = blocks(&line, false);
        assert!(found.iter().all(|block| block.place.line == 1 && block.text.len() <= MAX_BYTES));
        assert_eq!(found.into_iter().map(|block| block.text).collect::<String>(), line);
    }
}
