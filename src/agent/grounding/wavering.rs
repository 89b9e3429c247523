//! A sentence made of one span states it as a fact: "It was written in German". Where the model wavered between
//! spans, the source's own words are the safer answer: "It was in Latin, apart from a line in German".

use std::ops::Range;

use super::clauses;
use super::evidence::Statement;
use crate::prose;

/// By so much a clause must be likelier to hold the answer than the model's sentence, to take its place.
const LEAD: f32 = 0.1;
/// Spans that are less likely than this make no difference together.
const NEGLIGIBLE: f32 = 0.002;
/// Among clauses with the same spans, the longest is the least likely to mislead.
const PER_BYTE: f32 = 1e-4;

/// A sentence of the excerpts, with the chance that each of its spans is the answer.
pub(super) struct Chances {
    text: String,
    spans: Vec<(Range<usize>, f32)>,
}

impl Chances {
    pub fn new(text: &str, spans: impl Iterator<Item = (Range<usize>, f32)>) -> Self {
        Self { text: text.into(), spans: spans.filter(|(_, chance)| *chance > NEGLIGIBLE).collect() }
    }

    /// Each span from the first to the last word that it adds to the question.
    fn cores(&self, question: &Statement) -> Vec<(Range<usize>, f32)> {
        let core = |(span, chance): &(Range<usize>, f32)| {
            let new = prose::telling_words(&self.text[span.clone()]).filter(|(_, word)| !question.has_word(word));
            let core = new.map(|(place, _)| place).reduce(|first, last| first.start..last.end)?;
            Some((span.start + core.start..span.start + core.end, *chance))
        };
        self.spans.iter().filter_map(core).collect()
    }
}

fn spaced(text: &str) -> String {
    let words = prose::word_list(text).into_iter().filter(|word| !prose::is_among("a an the", word));
    format!(" {} ", Vec::from_iter(words).join(" "))
}

/// The run of clauses, of at most so many words, that is to stand in for `answer`.
pub(super) fn surer_than(
    answer: &str,
    question: &Statement,
    sentences: &[Chances],
    most_words: usize,
) -> Option<String> {
    let (answer, mut own, mut rivals) = (spaced(answer), 0.0, Vec::new());
    for sentence @ Chances { text, .. } in sentences.iter().filter(|sentence| !sentence.spans.is_empty()) {
        let cores = sentence.cores(question);
        let chance = |holds: &dyn Fn(&Range<usize>) -> bool| -> f32 {
            cores.iter().filter(|(core, _)| holds(core)).map(|(_, chance)| chance).sum()
        };
        own += chance(&|core| answer.contains(&spaced(&text[core.clone()])));
        let runs = clauses::standing_alone(text, most_words);
        rivals.extend(runs.map(|run| (chance(&|core| run.start <= core.start && core.end <= run.end), &text[run])));
    }
    let worth = |(chance, run): &(f32, &str)| chance + PER_BYTE * run.len() as f32;
    let (chance, best) = rivals.into_iter().max_by(|a, b| worth(a).total_cmp(&worth(b)))?;
    (chance > own + LEAD).then(|| clauses::as_sentence(best))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_models_sentence_gives_way_only_to_a_clause_with_a_likely_rival() {
        let text =
            "The will was in Latin, apart from one line in German, and nobody in the family could read a word of it.";
        let stand_in = |latin: f32, answer| {
            let span = |words: &str, chance| text.find(words).map(|at| (at..at + words.len(), chance));
            let spans = [span("Latin", latin), span("German", 1.0 - latin)].into_iter().flatten();
            surer_than(
                answer,
                &Statement::new("In what language was the will?", "", None),
                &[Chances::new(text, spans)],
                14,
            )
        };
        let both = "The will was in Latin, apart from one line in German.";
        assert_eq!(stand_in(0.4, "It was written in German.").as_deref(), Some(both));
        assert_eq!(stand_in(0.03, "It was written in German."), None);
        assert_eq!(stand_in(0.4, "It was written in Latin and German."), None);
    }
}
