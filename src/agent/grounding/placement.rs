//! How likely a span of the excerpts is to answer a question, by where it stands and before any model is asked.

use std::ops::Range;

use super::claims;
use super::evidence::Statement;
use crate::message::ToolOutput;
use crate::prose;

// Weights of a span's score, fitted together with those in `spans`.
/// For each nat by which the search thinks less of its sentence than of the best.
const LAG: f32 = -0.35;
/// For having all the question's words right beside it. Each word between leaves so much of that.
const NEAR_QUESTION: f32 = 3.2;
const NEARNESS_KEPT: f32 = 0.75;
/// For holding or touching the word that names what is wanted, as "year" does in "which year".
const NAMES_KIND: f32 = 0.7;
const ONLY_ECHOES: f32 = -2.2;
const SPLITS_NAME: f32 = -0.8;
const LACKS_FIGURE: f32 = -1.2;

const ASKS_FOR_FIGURE: [&str; 8] =
    ["how many", "how much", "how old", "how long", "what year", "what percent", "what amount", "^when"];

pub(super) struct Sentence {
    pub text: String,
    /// What every span of it scores for being there.
    pub prior: f32,
    /// Its telling words, each with its index among the question's, if it is one of those.
    words: Vec<(Range<usize>, Option<usize>)>,
    names: Vec<Range<usize>>,
}

pub(super) struct Placement {
    pub sentences: Vec<Sentence>,
    /// How many telling words the question has, and which of them names what is wanted.
    pub asked: usize,
    kind: Option<usize>,
    wants_figure: bool,
    /// Such a question holds its own answer.
    offers_choice: bool,
}

/// Whether a word or a number goes on across this place.
pub(super) fn is_inside_word(text: &str, at: usize) -> bool {
    let (Some(before), Some(after)) = (text.get(..at), text.get(at..)) else { return true };
    let is_figure = |sign: char| sign.is_ascii_digit();
    before.ends_with(prose::is_in_word) && after.starts_with(prose::is_in_word)
        || before.ends_with(is_figure) && after.strip_prefix(['.', ',']).is_some_and(|rest| rest.starts_with(is_figure))
        || after.starts_with(is_figure) && before.strip_suffix(['.', ',']).is_some_and(|rest| rest.ends_with(is_figure))
}

impl Sentence {
    /// Whether it goes on with the same name or term across this place, as in "M. Theo Kearney" and "SR-99".
    fn is_inside_name(&self, at: usize) -> bool {
        let (text, joints) = (&self.text, [' ', '.', '-', '–']);
        let (before, after) = (text[..at].trim_end_matches(joints), text[at..].trim_start_matches(joints));
        let gap = &text[before.len()..text.len() - after.len()];
        !after.is_empty() && !gap.is_empty() && (gap.contains('.') || !gap.contains(' '))
            || self.names.iter().any(|name| name.start < at && at < name.end)
    }
}

impl Placement {
    pub fn new(question: &Statement, outputs: &[ToolOutput]) -> Self {
        let mut asked = Vec::new();
        for (_, word) in prose::telling_words(&question.text) {
            asked.extend((!asked.contains(&word)).then_some(word));
        }
        let index = |word: &str| asked.iter().position(|own| prose::is_same_word(own, word));
        let mut sentences = Vec::new();
        for output in outputs.iter().filter(|output| output.is_found()) {
            for text in prose::sentences(&output.text).into_iter().map(|range| &output.text[range]) {
                let lag = output.sources.iter().zip(&output.lags).find(|(source, _)| source.quote.contains(text));
                let text = text.replace('\n', " ");
                sentences.push(Sentence {
                    prior: lag.map_or(0.0, |(_, lag)| LAG * lag),
                    words: prose::telling_words(&text).map(|(place, word)| (place, index(&word))).collect(),
                    names: prose::names(&text),
                    text,
                });
            }
        }
        let mut after_asking =
            question.words.iter().skip_while(|word| !prose::is_among("what which whose many much", word));
        let plain = format!("^{}", question.words.join(" "));
        Self {
            sentences,
            asked: asked.len(),
            kind: after_asking.nth(1).and_then(|word| index(word)),
            wants_figure: ASKS_FOR_FIGURE.iter().any(|words| plain.contains(words)),
            offers_choice: prose::any_among("or или", &question.words),
        }
    }

    pub fn prior(&self, sentence: &Sentence, span: Range<usize>) -> f32 {
        let Sentence { text, prior, words, .. } = sentence;
        let (before, rest) = words.split_at(words.partition_point(|(place, _)| place.start < span.start));
        let (inside, after) = rest.split_at(rest.partition_point(|(place, _)| place.start < span.end));
        let nearness = |wanted: usize| {
            let is_wanted = |(_, index): &(_, Option<usize>)| *index == Some(wanted);
            let between =
                before.iter().rev().position(is_wanted).into_iter().chain(after.iter().position(is_wanted)).min();
            between.map_or(0.0, |between| NEARNESS_KEPT.powi(between as i32))
        };
        let mut touched = inside.iter().chain(before.last()).chain(after.first());
        let has_figure =
            || text[span.clone()].contains(char::is_numeric) || claims::spelled(&text[span.clone()]).next().is_some();
        prior
            + NEAR_QUESTION * (0..self.asked).map(nearness).sum::<f32>() / self.asked.max(1) as f32
            + NAMES_KIND * f32::from(self.kind.is_some() && touched.any(|(_, index)| *index == self.kind))
            + ONLY_ECHOES * f32::from(!self.offers_choice && inside.iter().all(|(_, index)| index.is_some()))
            + SPLITS_NAME * f32::from(sentence.is_inside_name(span.start) || sentence.is_inside_name(span.end))
            + LACKS_FIGURE * f32::from(self.wants_figure && !has_figure())
    }
}

#[cfg(test)]
mod tests {
    use super::super::evidence::Evidence;
    use super::*;
    use crate::message::Message;

    #[test]
    fn a_span_is_favoured_for_standing_whole_beside_the_question() {
        let text = "In 1971 heating cost 310 euros, and Dr. Ada Lang put up the antenna for 24 euros in that year.";
        for (question, better, worse) in [
            ("How much was the antenna?", "24 euros", "310 euros"),
            ("How much was the antenna?", "24 euros", "put up"),
            ("Who put up the antenna?", "Dr. Ada Lang", "Lang"),
            ("Who put up the antenna?", "Dr. Ada Lang", "the antenna"),
        ] {
            let evidence = Evidence::new(&[Message::user(question)]);
            let placement = Placement::new(&evidence.question, &[ToolOutput::text(text)]);
            let prior =
                |span: &str| text.find(span).map(|at| placement.prior(&placement.sentences[0], at..at + span.len()));
            assert!(prior(better) > prior(worse), "{question} {better} {worse}");
        }
    }
}
