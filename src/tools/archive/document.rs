//! A document by its name. The name is matched against the index, so no path is ever opened.

use super::{ArchiveTool, Recognised, after_opening, digest, sure};
use crate::archive::{Document, Passage, Snapshot, query_terms, terms};
use crate::message::{Kind, ToolOutput};
use crate::tools::Context;
use crate::{Result, prose};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["read_document", "name", "Opens one of the user's files by its name."],
    examples: &[],
    run: open,
    recognise,
};

const TO_SHOW: [&str; 8] = ["open", "show me", "show", "read", "print", "открой", "покажи", "прочитай"];
const TO_SUMMARISE: [&str; 7] =
    ["summarise", "summarize", "sum up", "give me a summary of", "перескажи", "кратко перескажи", "резюмируй"];
const WORDS_FOR_A_FILE: &str = "file document note card файл документ заметку карточку";
const NAMES_SHOWN: usize = 10;

/// The documents whose path or file name stands in `text`, with the longest such name.
fn named_in<'a>(archive: &'a Snapshot, text: &str) -> Vec<Document<'a>> {
    let text = text.to_lowercase();
    let is_in_name = |sign: char| sign.is_alphanumeric() || "-_/".contains(sign);
    let stands = |name: &&str| {
        let is_whole = |(at, _): (usize, &str)| {
            !text[..at].ends_with(is_in_name) && !text[at + name.len()..].starts_with(is_in_name)
        };
        name.contains('.') && text.match_indices(name).any(is_whole)
    };
    let length = |document: &Document| {
        let path = document.path.to_lowercase();
        [&path, path.rsplit('/').next().unwrap_or_default()].into_iter().find(stands).map(str::len)
    };
    let found: Vec<_> = archive.documents().filter_map(|document| Some((length(&document)?, document))).collect();
    let longest = found.iter().map(|(length, _)| *length).max();
    found.into_iter().filter(|(length, _)| Some(*length) == longest).map(|(_, document)| document).collect()
}

/// The words of a name, without those that only say that it is a file.
fn name_terms(name: &str) -> Vec<String> {
    let general = terms(WORDS_FOR_A_FILE);
    query_terms(name).into_iter().filter(|term| !general.contains(term)).collect()
}

/// By the exact name, or else by all the words of `name` in the path or the title.
fn find<'a>(archive: &'a Snapshot, name: &str) -> Vec<Document<'a>> {
    let (mut found, wanted) = (named_in(archive, name), name_terms(name));
    let has_words = |document: &Document| {
        let own = terms(&format!("{} {}", document.path, document.title));
        wanted.iter().all(|term| own.contains(term))
    };
    if found.is_empty() && !wanted.is_empty() {
        found.extend(archive.documents().filter(has_words));
    }
    found
}

fn recognise(archive: &Snapshot, question: &str, _: &Context) -> Result<Recognised> {
    let (to_show, mut found) = (after_opening(question, &TO_SHOW), named_in(archive, question));
    if let Some(name) = to_show.or(after_opening(question, &TO_SUMMARISE)).filter(|_| found.is_empty()) {
        // A file name that is not there deserves "not found", and no summary from memory.
        let is_file_name = prose::words(name).count() > 1 && !name.contains(' ') && name.contains('.');
        found = find(archive, name);
        if found.len() != 1 {
            return Ok(sure(name, true).filter(|_| is_file_name));
        }
    }
    Ok(match found[..] {
        [only] => {
            let own = terms(&format!("{} {}", only.path, only.title));
            sure(only.path, to_show.is_some_and(|name| name_terms(name).iter().all(|term| own.contains(term))))
        }
        [first, ..] => sure(first.path.rsplit('/').next().unwrap_or_default(), true),
        [] => None,
    })
}

fn open(archive: &Snapshot, name: &str, context: &Context) -> Result<ToolOutput> {
    let found = find(archive, name);
    let is_shown = recognise(archive, &context.question, context)?.is_some_and(|claim| claim.is_answer);
    match found[..] {
        [] => Ok(ToolOutput::not_found(format!("The archive has no readable file named {name}."))),
        [only] if is_shown => {
            let passages = archive.passages(only.key, 0..usize::MAX)?;
            let mut output = super::ToolOutput::quoting(Kind::Document, passages.iter().map(Passage::source).collect());
            output.sources.truncate(1);
            Ok(output)
        }
        [only] => {
            let question = context.question.trim();
            let is_to_retell =
                after_opening(question, &TO_SUMMARISE).is_some() || question.trim_end_matches('?').ends_with(" about");
            Ok(ToolOutput { is_to_retell, ..digest::read(archive, &[only], Kind::Document, context)? })
        }
        _ => {
            let paths: Vec<_> = found.iter().take(NAMES_SHOWN).map(|document| document.path).collect();
            Ok(ToolOutput::text(format!("{} files fit this name, among them: {}", found.len(), paths.join(", "))))
        }
    }
}
