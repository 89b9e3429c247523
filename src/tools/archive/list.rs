//! All the documents that name something. The index counts them; no model does.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::{ArchiveTool, Recognised, listed, sure};
use crate::archive::{Snapshot, names, query_terms, terms};
use crate::message::ToolOutput;
use crate::tools::Context;
use crate::{Result, prose};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["list_documents", "mentioning", "Counts and lists the user's files that mention a name."],
    examples: &[],
    run: list,
    recognise,
};

const PATHS_SHOWN: usize = 50;
/// So many other words may stand among those of a name, as a patronymic does.
const GAP: usize = 1;
const FILES: [&str; 10] =
    ["files", "documents", "docs", "notes", "cards", "letters", "emails", "файл", "документ", "замет"];

static REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    let asks = "how many|which|what|list|count|name|show|find|сколько|какие|каких|перечисли|найди|покажи";
    let naming = "mention(?:s|ed|ing)?|nam(?:e|ing)|contain(?:ing)?|refer(?:ring)? to|(?:talk )?about\
        |упомина[а-я]*|упомянут[а-я]*|встреча[а-я]*|содерж[а-я]*|говорится (?:о|об|про)";
    let all = "(?: are there| do i have)?(?: (?:are )?in (?:the|my) archive| в архиве)?";
    Regex::new(&format!(
        "(?i)(?:^| )(?:{asks}) (?:.* )?(?:{})[а-я]*(?:,?(?: .*)? (?:{naming}) (.+?)|{all})[?.!]*$",
        FILES.join("|")
    ))
    .expect("a constant")
});

fn recognise(_: &Snapshot, question: &str, _: &Context) -> Result<Recognised> {
    // Most questions need not wait for the pattern to compile.
    let lower = question.to_lowercase();
    let may_fit = FILES.iter().any(|noun| lower.contains(noun));
    let Some(found) = may_fit.then(|| REQUEST.captures(question)).flatten() else { return Ok(None) };
    let is_about_all =
        ["how many", "list", "count", "сколько", "перечисли"].iter().any(|start| lower.starts_with(start));
    let subject = found.get(1).map(|subject| subject.as_str().trim_matches(['"', '«', '»']));
    let subject = subject.or((is_about_all && prose::telling_words(question).count() <= 3).then_some(""));
    Ok(subject.filter(|subject| query_terms(subject).len() <= 4).and_then(|subject| sure(subject, true)))
}

fn list(archive: &Snapshot, subject: &str, context: &Context) -> Result<ToolOutput> {
    let (wanted, spelled, mut sources) = (query_terms(subject), names::spell(subject), BTreeMap::new());
    // Иван and Иванов have one stem, so a name is compared as a name.
    let is_name =
        subject.split(' ').all(|word| word.starts_with(char::is_uppercase) && word.chars().all(char::is_alphabetic));
    let length = terms(subject).len() + GAP;
    let mentions = |text: &str| {
        let words = if is_name { names::spell(text) } else { terms(text) };
        let holds = |run: &[String]| {
            if is_name { names::holds(run, &spelled) } else { wanted.iter().all(|term| run.contains(term)) }
        };
        words.windows(length.min(words.len()).max(1)).any(holds)
    };
    for passage in archive.passages_with(&wanted)? {
        let passage = passage?;
        context.cancel.check()?;
        if sources.contains_key(&passage.document) {
            continue;
        }
        let mut sentences = prose::sentences(&passage.text).into_iter();
        let in_title = || (mentions(&passage.place.heading) || mentions(&passage.text)).then(|| passage.source());
        let source =
            sentences.find(|range| mentions(&passage.text[range.clone()])).map(|range| passage.source().part(range));
        sources.extend(source.or_else(in_title).map(|source| (passage.document.clone(), source)));
    }
    let is_listed = |key: &str| wanted.is_empty() || sources.contains_key(key);
    let paths: Vec<_> =
        archive.documents().filter(|document| is_listed(document.key)).map(|document| document.path).collect();
    let (count, all) = (paths.len(), archive.documents().count());
    let lead = match (wanted.is_empty(), prose::is_russian(&context.question)) {
        _ if count == 0 => {
            return Ok(ToolOutput::not_found(format!("None of the {all} documents mentions {subject}.")));
        }
        (true, false) => format!("The archive holds {all} documents"),
        (true, true) => format!("Документов в архиве: {all}"),
        (false, false) => format!("{count} of the {all} documents mention {subject}"),
        (false, true) => format!("«{subject}» упоминается в {count} из {all} документов"),
    };
    let text = format!("{lead}: {}{}", listed(paths, PATHS_SHOWN, ", "), if count > PATHS_SHOWN { "" } else { "." });
    Ok(ToolOutput { sources: sources.into_values().collect(), ..ToolOutput::text(text) })
}
