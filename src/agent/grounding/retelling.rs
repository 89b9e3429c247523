//! A summary says only what its document does. A sentence that strays or comes again gives way to the document's own.

use std::ops::Range;

use super::Grounding;
use super::evidence::Statement;
use crate::chat::Verdict;
use crate::prose;

/// A model that has strayed so often will go on straying, and the summary ends.
const MAX_STAND_INS: usize = 3;
/// Words with which a summary speaks of its document.
const REPORTING: &str = "document text file letter note result summary author describes discusses contains mentions covers \
    explains states says includes including information various several topics also \
    документ документе текст тексте файл письмо письме автор описывает содержит говорится упоминается также";
/// A sentence that begins so, or with "he" or "she", needs the one before it.
const POINTERS: &str = "it its they their these those such оно они их это";

impl Grounding {
    /// What becomes of a sentence of a summary, unless it can stay.
    pub(super) fn replace_if_astray(&mut self, text: &str, place: Range<usize>) -> Option<Verdict> {
        let (stand_ins, sentence, before) = (self.stand_ins?, &text[place.clone()], &text[..place.start]);
        let words = Vec::from_iter(self.evidence.new_words(sentence).filter(|word| !prose::is_among(REPORTING, word)));
        if !before.contains(sentence.trim()) && self.evidence.has_most_of(&words) && self.is_sound(sentence) {
            return None;
        }
        let likeness = |statement: &&Statement| {
            let shared = words.iter().filter(|word| statement.has_word(word)).count();
            // A summary opens best as its document does.
            if before.trim().is_empty() { 0 } else { 1000 * shared * shared / statement.words.len().max(1) }
        };
        let stands_alone = |statement: &&Statement| {
            !statement
                .words
                .first()
                .is_some_and(|first| prose::is_among(POINTERS, first) || prose::stands_for_person(first))
        };
        let unsaid = self.evidence.current().iter().rev().filter(|statement| !before.contains(&statement.text));
        self.stand_ins = Some(stand_ins + 1);
        Some(match unsaid.filter(stands_alone).max_by_key(likeness).filter(|_| stand_ins < MAX_STAND_INS) {
            Some(nearest) => Verdict::Rewrite { from: place.start, text: nearest.text.clone() },
            None => Verdict::Conclude(text[..self.checked].into()),
        })
    }
}
