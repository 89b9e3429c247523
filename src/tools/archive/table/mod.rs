//! A question about many rows of a table: their total, their number, the highest. A look-up reads only a few,
//! and a small model cannot add. So ruki reckons, if the table accounts for every word of the question.

mod cells;
mod column;
mod conditions;
mod doubts;
mod matching;
mod periods;
mod query;
mod question;
mod reckoning;
mod report;
mod sheet;
mod spending;
mod summaries;
mod values;
mod vocabulary;
mod wording;

use self::query::{Operation, Query};
use self::question::Question;
use self::report::{Report, SOURCES_SHOWN, report};
use self::sheet::Sheet;
use self::wording::{Wording, fill};
use super::search::search;
use super::{ArchiveTool, Recognised};
use crate::archive::{Snapshot, query_terms, terms};
use crate::message::ToolOutput;
use crate::tools::{Anticipation, Context};
use crate::{Result, fields};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["query_table", "question", "Adds up, counts, compares or lists the rows of a table."],
    examples: &[],
    run: |archive, question, context| answer(archive, question, context)?.map_or_else(|| search(archive, question), Ok),
    recognise,
};

const TABLES_SHOWN: usize = 12;

fn recognise(archive: &Snapshot, question: &str, context: &Context) -> Result<Recognised> {
    Ok(answer(archive, question, context)?.map(|output| Anticipation::answered(question.into(), output)))
}

/// Whether a line outside any table has all of `wanted`. A leaflet's "maximum dose" is no maximum of a column.
fn is_in_prose(archive: &Snapshot, question: &str, wanted: &[String]) -> Result<bool> {
    let passages = archive.candidates(question)?.best.into_iter().map(|ranked| ranked.passage);
    Ok(passages.filter(|passage| passage.place.row.is_none()).any(|passage| {
        let mut lines = passage.text.lines().filter(|line| !fields::is_row(line));
        lines.any(|line| {
            let own = terms(&format!("{line} {}", passage.place.heading));
            wanted.iter().all(|term| own.contains(term))
        })
    }))
}

/// `None` unless every part of the question has an answer.
fn answer(archive: &Snapshot, text: &str, context: &Context) -> Result<Option<ToolOutput>> {
    let Some(question) = archive.has_tables().then(|| Question::read(text)).flatten() else { return Ok(None) };
    let (mut texts, mut sources) = (Vec::new(), Vec::new());
    for part in question.parts() {
        let Some(report) = answer_part(archive, text, &part, context)? else { return Ok(None) };
        texts.push(report.text);
        sources.extend(Vec::from_iter(report.sources.into_iter().filter(|source| !sources.contains(source))));
    }
    Ok(Some(ToolOutput { sources, ..ToolOutput::text(texts.join("\n\n")) }))
}

/// Each table that fits best gets a paragraph. One may be a copy of another, so they are never added together.
fn answer_part(archive: &Snapshot, text: &str, question: &Question, context: &Context) -> Result<Option<Report>> {
    // This spares reading a whole table only to leave its one row to the look-up.
    if question.is_plain()
        && let [Ok(only)] = &Vec::from_iter(archive.passages_with(&query_terms(text))?.take(2))[..]
        && only.place.row.is_some()
    {
        return Ok(None);
    }
    let (subjects, wording) = (question.subjects(), Wording::of(text));
    let (mut reports, mut is_reckoned) = (Vec::new(), false);
    for key in archive.with_tables(&subjects)? {
        context.cancel.check()?;
        for sheet in archive.tables(key)?.iter_mut().filter_map(|table| Sheet::new(table, question.month_word())) {
            let Some(query) = Query::read(question, &sheet, context.now.date()) else { continue };
            is_reckoned |= query.plan.operation != Operation::List;
            let ranked = |own: Report| ((query.closeness, !own.sources.is_empty()), own);
            reports.extend(report(&query, &sheet, wording).map(ranked));
        }
    }
    let Some(best) = reports.iter().map(|(rank, _)| *rank).max() else { return Ok(None) };
    let wanted = if is_reckoned || subjects.is_empty() { query_terms(text) } else { subjects };
    if is_in_prose(archive, text, &wanted)? {
        return Ok(None);
    }
    let mut reports = Vec::from_iter(reports.into_iter().filter(|(rank, _)| *rank == best).map(|(_, own)| own));
    let more = (reports.len() > TABLES_SHOWN).then(|| fill(wording.more_tables, &[&(reports.len() - TABLES_SHOWN)]));
    reports.truncate(TABLES_SHOWN);
    let text = Vec::from_iter(reports.iter().map(|report| report.text.clone()).chain(more)).join("\n\n");
    let each = SOURCES_SHOWN / reports.len();
    let sources = reports.into_iter().flat_map(|report| report.sources.into_iter().take(each)).collect();
    Ok(Some(Report { text, sources }))
}
