//! Which sections of a card a look-up may answer from. In an address book, a small model takes anyone's birthday.

use super::fit::GENERAL;
use super::topics::Signs;
use crate::message::Source;
use crate::prose;

/// A card with fewer is read whole.
const MANY_SECTIONS: usize = 4;

/// A card, less the sections that have no word of `question` where a few others do. What stands above all stays.
pub(super) fn concerning(question: &str, card: Vec<Source>) -> Vec<Source> {
    let sections = Vec::from_iter(card.chunk_by(Source::shares_section));
    if sections.len() < MANY_SECTIONS {
        return card;
    }
    let text = |section: &[Source]| {
        section.iter().fold(section[0].place.heading.clone(), |text, own| text + "\n" + &own.quote)
    };
    let signs = Vec::from_iter(sections.iter().map(|section| Signs::of(&text(section))));
    let parts_them = |word: &String| {
        let having = signs.iter().filter(|own| own.has_word(word)).count();
        !prose::is_among(GENERAL, word) && (1..=sections.len() / 2).contains(&having)
    };
    let asked = Vec::from_iter(prose::telling_words(question).map(|(_, word)| word).filter(parts_them));
    if asked.is_empty() {
        return card;
    }
    let is_above_all = |at: usize| at == 0 && sections[1][0].place.heading.starts_with(&sections[0][0].place.heading);
    let kept = (0..sections.len()).filter(|at| is_above_all(*at) || asked.iter().any(|word| signs[*at].speak_of(word)));
    kept.flat_map(|at| sections[at]).cloned().collect()
}
