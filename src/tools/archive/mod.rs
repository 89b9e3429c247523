//! The archive as tools: a look-up, a person's card, a whole document, a clause, a list and a question to a table.

mod clause;
mod countdown;
mod digest;
mod document;
mod entries;
mod excerpt;
mod fit;
mod intent;
mod items;
mod list;
mod person;
mod relative;
mod rows;
mod search;
mod sections;
mod table;
mod topics;

use std::sync::Arc;

use super::{Anticipation, Certainty, Context, Tool, with_text_argument};
use crate::Result;
use crate::archive::{Archive, Snapshot};
use crate::message::ToolOutput;

/// All of them. Where two know a question for their own, the earlier takes it.
pub fn archive_tools(archive: &Arc<Archive>) -> Vec<Tool> {
    [list::TOOL, clause::TOOL, person::TOOL, document::TOOL, table::TOOL, search::TOOL]
        .into_iter()
        .map(|tool| tool.over(archive))
        .collect()
}

/// Its arguments are the bare text of the only one.
type Recognised = Option<Anticipation>;

/// For a request that can only be meant for this tool.
fn sure(argument: &str, is_answer: bool) -> Recognised {
    Some(Anticipation { is_answer, ..Anticipation::new(Certainty::Sure, Some(argument.into())) })
}

struct ArchiveTool {
    /// Its own, its argument's, and its description.
    names: [&'static str; 3],
    examples: &'static [(&'static str, &'static str)],
    run: fn(&Snapshot, &str, &Context) -> Result<ToolOutput>,
    recognise: fn(&Snapshot, &str, &Context) -> Result<Recognised>,
}

impl ArchiveTool {
    fn over(self, archive: &Arc<Archive>) -> Tool {
        let archive = Arc::clone(archive);
        let snapshot = move |context: &Context| archive.as_of(context.since, &context.cancel);
        let (Self { names, examples, run, recognise }, same_snapshot) = (self, snapshot.clone());
        let tool = with_text_argument(names, examples, move |text, context| run(&*snapshot(context)?, text, context));
        Tool { gives_excerpts: true, ..tool }.anticipating(move |context| {
            // A text this long is material to work on, and no question about the archive.
            let question =
                Some(context.question.trim()).filter(|question| question.len() < 600 && !question.contains('\n'));
            let Some(question) = question else { return Ok(None) };
            let found = recognise(&*same_snapshot(context)?, question, context)?;
            let named = |text| serde_json::json!({names[1]: text});
            Ok(found.map(|found| Anticipation { arguments: found.arguments.map(named), ..found }))
        })
    }
}

fn nothing_matches() -> ToolOutput {
    ToolOutput::not_found("Nothing in the archive matches.")
}

/// So many of `items`, and "…" if there are more.
fn listed(items: impl IntoIterator<Item: ToString>, most: usize, between: &str) -> String {
    let shown = items.into_iter().take(most + 1).enumerate();
    Vec::from_iter(shown.map(|(at, item)| if at < most { item.to_string() } else { "…".into() })).join(between)
}

/// What follows the first of `openings` that the question begins with, in any letter case.
fn after_opening<'a>(question: &'a str, openings: &[&str]) -> Option<&'a str> {
    let strip = |text: &'a str, opening: &str| {
        let (start, rest) = text.split_at_checked(opening.len())?;
        (start.to_lowercase() == opening && rest.starts_with([' ', ',', ':'])).then(|| rest[1..].trim_start())
    };
    let polite = ["please", "can you", "could you", "пожалуйста"];
    let question = polite.iter().fold(question, |text, opening| strip(text, opening).unwrap_or(text));
    openings.iter().find_map(|opening| strip(question, opening)).map(|rest| rest.trim_end_matches(['?', '.', '!', ' ']))
}
