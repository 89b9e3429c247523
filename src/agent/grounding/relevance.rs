//! Whether what a source holds is what the question asks for: a width is no height, and a bystander did not do it.

use super::claims::Claim;
use super::evidence::{Evidence, Statement};
use crate::units::Quantity;
use crate::{fields, prose};

impl Statement {
    fn names(&self, quantity: Quantity) -> bool {
        self.words.iter().any(|word| Quantity::named(word) == Some(quantity))
    }
}

impl Evidence {
    /// Whether `text` is only the name of a result's file, which the question does not ask for.
    pub fn is_stray_path(&self, text: &str) -> bool {
        let text = text.trim_end_matches('.').to_lowercase();
        let mut sources = self.current().iter().filter_map(|statement| statement.source.as_ref());
        text.contains('.')
            && sources.any(|source| source.path.to_lowercase().ends_with(&text))
            && !["file", "document", "note", "where"].iter().any(|word| self.question.has_word(word))
    }

    pub fn asked_quantity(&self) -> Option<Quantity> {
        self.question.words.iter().find_map(|word| Quantity::named(word))
    }

    /// Whether the current results speak of a quantity, as "Height" does.
    pub fn names(&self, quantity: Quantity) -> bool {
        self.current().iter().any(|statement| statement.names(quantity))
    }

    /// Whether a current result has a field such as "Phone: 555 0100", whose label the question holds.
    pub fn has_asked_field(&self) -> bool {
        let all = self.current().iter().flat_map(|statement| fields::split(&statement.text));
        let mut labels =
            all.filter_map(fields::name_and_value).map(|(name, _)| Vec::from_iter(prose::telling_words(name)));
        labels.any(|label| !label.is_empty() && label.iter().all(|(_, word)| self.question.has_word(word)))
    }

    /// Whether `words` stand only in sentences that have nothing of the question, and follow none that has.
    /// A field may just have another word for it.
    pub fn is_beside_the_point(&self, words: &str) -> bool {
        let asked = Vec::from_iter(prose::telling_words(&self.question.text));
        let bears = |statement: &Statement| asked.iter().any(|(_, word)| statement.has_word(word));
        let all = self.current();
        let mut holding = (0..all.len()).filter(|at| all[*at].text.contains(words)).peekable();
        let is_apart = |at: usize| {
            fields::name_and_value(&all[at].text).is_none() && !all[at.saturating_sub(1)..=at].iter().any(bears)
        };
        let has_any = |statement: &Statement, list| prose::any_among(list, &statement.words);
        let is_of_writer = has_any(&self.question, "writ* wrote sen* sign* author from")
            || all.iter().any(|statement| bears(statement) && has_any(statement, "i my me"));
        // A name on a line of its own is a title, or a signature if it follows "Yours,".
        let stands_for_all = |at: usize| {
            all[at].text.len() <= 3 * words.len() && (is_of_writer || at == 0 || !all[at - 1].text.ends_with(','))
        };
        holding.peek().is_some() && holding.all(|at| is_apart(at) && !stands_for_all(at))
    }

    /// Whether `sentence` says `words` of something that only another file speaks of, as one's rent of another's allotment.
    pub fn mixes_files(&self, words: &str, sentence: &str) -> bool {
        let holding = Vec::from_iter(self.current().iter().filter(|own| own.text.contains(words)).map(Statement::file));
        let (own, others): (Vec<_>, Vec<_>) = self.current().iter().partition(|own| holding.contains(&own.file()));
        let has = |all: &[&Statement], word: &str| all.iter().any(|statement| statement.has_word(word));
        let mut asked = prose::telling_words(sentence).filter(|(_, word)| self.question.has_word(word));
        !own.is_empty() && asked.any(|(_, word)| !has(&own, &word) && has(&others, &word))
    }

    /// Whether the sources give `figure` only as another quantity: "160 cm wide" or "Width: 160 cm" for a height.
    pub fn is_other_than(&self, asked: Quantity, figure: &Claim) -> bool {
        let is_other = |text: &str, own: &Claim| {
            let (before, after) =
                (prose::words(&text[..own.place.start]).last(), prose::words(&text[own.place.end..]).nth(1));
            let named = Vec::from_iter(before.into_iter().chain(after).filter_map(|(_, word)| Quantity::named(&word)));
            named.iter().any(|named| named.measure == asked.measure) && !named.contains(&asked)
        };
        let places = self.current().iter().flat_map(|statement| {
            let same = statement.written_figures().into_iter().filter(|own| own.value == figure.value);
            same.map(|own| is_other(&statement.text, &own))
        });
        places.reduce(|a, b| a && b).unwrap_or(false)
    }

    /// Whether a document that holds `figure` speaks of a quantity. Another card's "Height" makes no height of a weight.
    pub fn names_beside(&self, quantity: Quantity, figure: &Claim) -> bool {
        let mut holding = self.current().iter().filter(|statement| statement.holds(figure));
        holding.any(|own| self.current().iter().any(|other| other.file() == own.file() && other.names(quantity)))
    }
}
