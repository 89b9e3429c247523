//! A clause word for word, with the items and exceptions that belong to it.

use super::{ArchiveTool, Recognised, after_opening, nothing_matches, sure};
use crate::archive::{Passage, Snapshot, query_terms, terms};
use crate::message::{Kind, ToolOutput};
use crate::tools::Context;
use crate::{Result, prose};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["quote_clause", "subject", "A whole clause or paragraph of a document, word for word."],
    examples: &[],
    run: quote,
    recognise,
};

const OPENINGS: [&str; 4] = ["quote", "cite", "процитируй", "приведи дословно"];
/// They say how to quote, and not what.
const MANNER: &str = "whole full entire complete exact clause section paragraph passage exception including all verbatim word \
    весь всю полностью целиком дословно пункт раздел абзац исключениями всеми";
const QUALIFIERS: [&str; 16] = [
    "except",
    "however",
    "unless",
    "provided",
    "notwithstanding",
    "but ",
    "this does not",
    "this clause",
    "this rule",
    "the above",
    "за исключением",
    "исключени",
    "кроме",
    "однако",
    "при этом",
    "это правило",
];
/// No clause is looked for further than so many passages from its match.
const REACH: usize = 24;

fn recognise(_: &Snapshot, question: &str, _: &Context) -> Result<Recognised> {
    Ok(after_opening(question, &OPENINGS).and_then(|subject| sure(subject, true)))
}

/// The `7.2` of a passage that begins with `7.2.`.
fn numbering(passage: &Passage) -> Option<&str> {
    let number = passage.text.trim_start().split(|sign: char| !sign.is_ascii_digit() && sign != '.').next()?;
    number.contains('.').then(|| number.trim_end_matches('.')).filter(|number| !number.is_empty())
}

/// Whether `next` only goes on with `previous`.
fn continues(previous: &Passage, next: &Passage) -> bool {
    let text = next.text.trim_start();
    previous.place.heading == next.place.heading
        && next.place.row.is_none()
        && (previous.text.ends_with([':', ';', ','])
            || text.starts_with(|first: char| first.is_lowercase() || "(-–—•*".contains(first))
            || QUALIFIERS.iter().any(|opening| text.to_lowercase().starts_with(opening)))
}

fn quote(archive: &Snapshot, subject: &str, _: &Context) -> Result<ToolOutput> {
    let manner = terms(MANNER);
    let words = prose::words(subject).filter(|(_, word)| terms(word).iter().all(|term| !manner.contains(term)));
    let subject = words.map(|(place, _)| &subject[place]).collect::<Vec<_>>().join(" ");
    let Some(best) = archive.candidates(&subject)?.best.into_iter().next().filter(|best| best.coverage >= 0.5) else {
        return Ok(nothing_matches());
    };
    let Passage { document, number, place, .. } = &best.passage;
    let around = archive.passages(document, number.saturating_sub(REACH)..number + REACH)?;
    let at = around.iter().position(|passage| passage.number == *number).unwrap_or(0);
    // Under an inner heading that names the subject, the clause is the whole section.
    let inner = terms(place.heading.rsplit_once(" / ").map_or("", |(_, inner)| inner));
    let is_section = query_terms(&subject).iter().any(|term| inner.contains(term));
    let joins = |next: usize| {
        is_section && around[next - 1..=next].iter().all(|passage| passage.place.heading.starts_with(&place.heading))
            || continues(&around[next - 1], &around[next])
    };
    let first = (1..=at).rev().find(|next| !joins(*next)).unwrap_or(0);
    let is_item = |next: usize| {
        numbering(&around[first])
            .zip(numbering(&around[next]))
            .is_some_and(|(own, other)| other.starts_with(&format!("{own}.")))
    };
    let end = (at + 1..around.len()).find(|next| !joins(*next) && !is_item(*next)).unwrap_or(around.len());
    let text = around[first..end].iter().map(|passage| passage.text.as_str()).collect::<Vec<_>>().join("\n\n");
    Ok(ToolOutput {
        kind: Kind::Document,
        sources: around[first..end].iter().map(Passage::source).collect(),
        ..ToolOutput::text(text)
    })
}
