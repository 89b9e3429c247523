//! A person's card: the document whose title or file name holds the name, in any order, letter
//! case or grammatical case, and in Cyrillic or Latin letters.

use std::sync::Arc;

use super::search::{search, show};
use super::{Tool, with_text_argument};
use crate::Result;
use crate::archive::{Archive, Snapshot, fold};
use crate::message::ToolOutput;

const CARDS_SHOWN: usize = 3;
const PASSAGES_SHOWN: usize = 16;

const CYRILLIC: &str = "абвгдежзийклмнопрстуфхцчшщъыьэюя";
const LATIN: &str = "a,b,v,g,d,e,zh,z,i,i,k,l,m,n,o,p,r,s,t,u,f,h,ts,ch,sh,shch,,i,,e,iu,ia";
/// Where the usual ways of writing Russian names in Latin letters differ.
const VARIANTS: [(&str, &str); 9] = [
    ("yo", "e"),
    ("y", "i"),
    ("j", "i"),
    ("kh", "h"),
    ("x", "ks"),
    ("w", "v"),
    ("tch", "ch"),
    ("ie", "e"),
    ("ii", "i"),
];
/// The endings of Russian names in all cases, spelled as [`spell`] leaves them.
const ENDINGS: [&str; 17] =
    ["", "a", "u", "e", "i", "om", "em", "im", "oi", "ei", "ia", "iu", "aia", "uiu", "ogo", "omu", "ih"];

pub fn get_person_card(archive: Arc<Archive>) -> Tool {
    let examples = [("Who was Maria Holm?", "Maria Holm"), ("Show me the card of Oleg Brandt.", "Oleg Brandt")];
    let names = ["get_person_card", "name", "The whole card of one person in the user's documents."];
    with_text_argument(names, &examples, move |name, context| card(&archive.refresh(&context.cancel)?, name))
}

/// The words of a name, in one Latin spelling.
fn spell(name: &str) -> Vec<String> {
    let latin = |letter: char| match CYRILLIC.chars().position(|known| known == letter) {
        Some(at) => LATIN.split(',').nth(at).unwrap_or_default().to_owned(),
        None => letter.to_string(),
    };
    let name: String = name.split_whitespace().map(fold).collect::<Vec<_>>().join(" ").chars().map(latin).collect();
    let name = VARIANTS.iter().fold(name, |name, (variant, usual)| name.replace(variant, usual));
    name.split(|sign: char| !sign.is_alphabetic()).filter(|word| word.len() > 1).map(String::from).collect()
}

fn are_forms_of_one_name(a: &str, b: &str) -> bool {
    let mut stems = ENDINGS.iter().filter_map(|ending| a.strip_suffix(ending)).filter(|stem| stem.len() > 2);
    a == b || stems.any(|stem| b.strip_prefix(stem).is_some_and(|ending| ENDINGS.contains(&ending)))
}

fn card(archive: &Snapshot, name: &str) -> Result<ToolOutput> {
    let wanted = spell(name);
    let mut cards = Vec::new();
    for document in archive.documents().filter(|_| !wanted.is_empty()) {
        let file = std::path::Path::new(&document.path).file_stem().unwrap_or_default().to_string_lossy();
        let words = spell(&format!("{} {file}", document.title));
        if wanted.iter().all(|part| words.iter().any(|word| are_forms_of_one_name(part, word))) {
            cards.push((wanted.iter().filter(|part| words.contains(part)).count(), document));
        }
    }
    // Иванова is Ivanova's own name before it is a case of Ivanov's.
    let Some(most_exact) = cards.iter().map(|(exact, _)| *exact).max() else { return search(archive, name) };
    cards.retain(|(exact, _)| *exact == most_exact);
    if cards.len() > CARDS_SHOWN {
        let titles: Vec<_> = cards.iter().map(|(_, document)| document.title.as_str()).collect();
        return Ok(ToolOutput::text(format!("{} cards fit this name: {}", cards.len(), titles.join("; "))));
    }
    let passages = cards.iter().map(|(_, document)| archive.passages(&document.key, PASSAGES_SHOWN));
    Ok(show(&passages.collect::<Result<Vec<_>>>()?.concat()))
}
