//! A person's card: the document whose title or file name holds the name.

use super::search::search;
use super::{ArchiveTool, Recognised, after_opening, digest, sure};
use crate::archive::{Document, Passage, Snapshot, names};
use crate::message::{Kind, ToolOutput};
use crate::tools::{Anticipation, Context};
use crate::{Result, prose};

pub(super) const TOOL: ArchiveTool = ArchiveTool {
    names: ["get_person_card", "name", "The whole card of one person in the user's documents."],
    examples: &[],
    run: card,
    recognise,
};

const CARDS_SHOWN: usize = 3;
const EITHER: [&str; 2] = [" or ", " или "];
const BOTH: [&str; 2] = [" and ", " и "];
const OPENINGS: [&str; 9] = [
    "who was",
    "who is",
    "tell me about",
    "what do you know about",
    "кто такой",
    "кто такая",
    "расскажи о",
    "расскажи об",
    "расскажи про",
];

pub(super) fn cards<'a>(archive: &'a Snapshot, name: &str) -> Vec<Document<'a>> {
    let (wanted, mut cards) = (names::spell(name), Vec::new());
    for document in archive.documents().filter(|_| !wanted.is_empty()) {
        let file = std::path::Path::new(document.path).file_stem().unwrap_or_default().to_string_lossy();
        let words = names::spell(&format!("{} {file}", document.title));
        if names::holds(&words, &wanted) {
            cards.push((wanted.iter().filter(|part| words.contains(part)).count(), document));
        }
    }
    // Иванова is Ivanova's own name before it is a case of Ivanov's.
    let most_exact = cards.iter().map(|(exact, _)| *exact).max();
    cards.into_iter().filter(|(exact, _)| Some(*exact) == most_exact).map(|(_, document)| document).collect()
}

/// For "Ada Lang or Tom Roth".
fn two_cards(archive: &Snapshot, pair: &str) -> Result<Option<ToolOutput>> {
    let Some((first, second)) = [EITHER, BOTH].as_flattened().iter().find_map(|link| pair.split_once(link)) else {
        return Ok(None);
    };
    let (&[first], &[second]) = (&cards(archive, first)[..], &cards(archive, second)[..]) else { return Ok(None) };
    let mut passages = archive.passages(first.key, 0..usize::MAX)?;
    passages.extend(archive.passages(second.key, 0..usize::MAX)?);
    let are_cards = first.key != second.key && passages.iter().all(|passage| archive.is_on_card(passage));
    Ok(are_cards.then(|| ToolOutput::quoting(Kind::Plain, passages.iter().map(Passage::source).collect())))
}

/// The two names in "Who is taller, Ada or Tom?", with the word between them.
fn compared(question: &str) -> Option<&str> {
    let choice = after_opening(question, &["who", "which", "кто"]).map(|rest| (rest, EITHER));
    let (rest, links) = choice.or(after_opening(question, &["compare", "сравни"]).map(|rest| (rest, BOTH)))?;
    let [first, second] = &prose::names(rest)[..] else { return None };
    links.contains(&&rest[first.end..second.start]).then(|| &rest[first.start..second.end])
}

fn recognise(archive: &Snapshot, question: &str, _: &Context) -> Result<Recognised> {
    // No one passage has the answer, and a small model cannot be trusted to compare. So both cards are shown.
    if let Some(pair) = compared(question)
        && let Some(both) = two_cards(archive, pair)?
    {
        return Ok(Some(Anticipation::answered(pair.into(), both)));
    }
    // "Who is Gumilev's son?" is about someone else.
    let is_name = |name: &&str| {
        !name.contains(['\'', '’'])
            && matches!(cards(archive, name)[..], [_, ..])
            && name.split(' ').all(|word| !prose::is_little(word))
    };
    let plain = question.trim_end_matches(['.', '?', '!']);
    let owner = after_opening(plain, &["show me", "show", "open", "get"]).and_then(|rest| rest.strip_suffix("'s card"));
    let owner =
        owner.or([" card of ", " card for ", " card on "].iter().find_map(|link| Some(plain.split_once(link)?.1)));
    Ok(after_opening(question, &OPENINGS).or(owner).filter(is_name).and_then(|name| sure(name, false)))
}

fn card(archive: &Snapshot, name: &str, context: &Context) -> Result<ToolOutput> {
    if let Some(both) = two_cards(archive, name)? {
        return Ok(both);
    }
    match &cards(archive, name)[..] {
        [] => {
            search(archive, if context.is_follow_up || context.question.is_empty() { name } else { &context.question })
        }
        cards if cards.len() > CARDS_SHOWN => {
            let titles: Vec<_> = cards.iter().map(|document| document.title).collect();
            Ok(ToolOutput::text(format!("{} cards fit this name: {}", cards.len(), titles.join("; "))))
        }
        cards => {
            let wants_all = recognise(archive, &context.question, context)?.is_some();
            digest::read(archive, cards, if wants_all { Kind::Plain } else { Kind::Excerpts }, context)
        }
    }
}
