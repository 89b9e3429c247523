//! The archive as a tool.

use std::sync::Arc;

use super::{Tool, with_text_argument};
use crate::Result;
use crate::archive::{Archive, Passage, Snapshot};
use crate::message::ToolOutput;

const HITS_SHOWN: usize = 3;
/// A document this short is shown whole. A card says "height" where the question says "tall".
const CARD_BYTES: usize = 900;
const CARD_PASSAGES: usize = 16;

pub fn search_archive(archive: Arc<Archive>) -> Tool {
    let examples = [
        ("How heavy was Peter Lang?", "Peter Lang weight"),
        ("When does the lease on the garage end?", "garage lease end"),
        ("Which river flows through Tarvin?", "river flows through Tarvin"),
        ("How many ships did the Venetians lose in 1298?", "ships Venetians lose 1298"),
    ];
    let names = ["search_archive", "query", "Looks up any fact in the user's documents."];
    with_text_argument(names, &examples, move |query, context| search(&archive.refresh(&context.cancel)?, query))
}

pub(super) fn search(archive: &Snapshot, query: &str) -> Result<ToolOutput> {
    let found = archive.search(query, HITS_SHOWN)?;
    let Some(best) = found.hits.first() else { return Ok(ToolOutput::not_found("Nothing in the archive matches.")) };
    let whole = archive.passages(&best.document, CARD_PASSAGES + 1)?;
    let is_card =
        whole.len() <= CARD_PASSAGES && whole.iter().map(|passage| passage.text.len()).sum::<usize>() <= CARD_BYTES;
    Ok(show(if is_card { &whole } else { &found.hits }))
}

pub(super) fn show(passages: &[Passage]) -> ToolOutput {
    let mut text = Vec::new();
    for run in passages.chunk_by(|a, b| (&a.document, &a.heading) == (&b.document, &b.heading)) {
        let title = if run[0].heading.is_empty() { &run[0].path } else { &run[0].heading };
        text.push(run.iter().fold(title.clone(), |text, passage| text + "\n" + &passage.text));
    }
    ToolOutput { sources: passages.iter().map(Passage::source).collect(), ..ToolOutput::text(text.join("\n\n")) }
}
