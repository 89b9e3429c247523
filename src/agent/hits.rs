//! Excerpts for the user to read, where no model can. A card is cut to its paragraphs that speak of the question.

use crate::message::{Kind, Source, ToolOutput};
use crate::{fields, prose};

/// So little is read at a glance, and may have another word for what is asked.
const SHOWN_WHOLE_CHARACTERS: usize = 400;

/// How many of `asked` each paragraph of a `document` has. Its path and the names at its top speak for all.
fn counts(asked: &[String], document: &[Source]) -> Vec<usize> {
    let top = document.first().filter(|first| first.place.heading.is_empty()).map_or("", |first| &first.quote);
    let names = prose::words_of_names(top).join(" ");
    let count = |Source { path, place, quote, .. }: &Source| {
        let text = format!("{path} {names} {} {quote}", place.heading);
        let own = Vec::from_iter(prose::telling_words(&text).map(|(_, word)| word));
        asked.iter().filter(|word| prose::has_form_of(&own, word)).count()
    };
    let own = Vec::from_iter(document.iter().map(count));
    let is_short = Source::characters(document) <= SHOWN_WHOLE_CHARACTERS;
    let mut counts = own.clone();
    for (at, paragraph) in document.iter().enumerate() {
        // The answer may be in the next paragraph, further down a list, or in a field that has another word for it.
        let is_field = paragraph.quote.lines().all(|line| fields::name_and_value(line).is_some());
        let serves =
            |other: &usize| is_short || document[*other].shares_section(paragraph) && (is_field || other + 1 == at);
        let of_list = at.checked_sub(1).filter(|_| paragraph.place.is_item).map(|above| counts[above]);
        counts[at] = (0..own.len()).filter(serves).map(|other| own[other]).chain(of_list).fold(own[at], usize::max);
    }
    counts
}

/// Running text has been cut to its best sentences already.
pub(super) fn narrowed(question: &str, output: ToolOutput) -> ToolOutput {
    if output.kind != Kind::Excerpts || output.strength.is_some() || output.sources.is_empty() {
        return output;
    }
    let asked = Vec::from_iter(prose::telling_words(question).map(|(_, word)| word));
    let documents = output.sources.chunk_by(|a, b| (&a.folder, &a.path) == (&b.folder, &b.path));
    let counts = Vec::from_iter(documents.flat_map(|document| counts(&asked, document)));
    let best = output.sources.iter().zip(&counts).filter(|(_, count)| Some(*count) == counts.iter().max());
    ToolOutput::quoting(Kind::Excerpts, best.map(|(source, _)| source.clone()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(question: &str, paragraphs: &[&str]) -> Vec<String> {
        let source =
            |quote: &&str| Source { path: "дача.txt".into(), quote: quote.to_string(), ..Source::default() };
        let output = narrowed(question, ToolOutput::quoting(Kind::Excerpts, paragraphs.iter().map(source).collect()));
        output.sources.into_iter().map(|source| source.quote).collect()
    }

    #[test]
    fn a_long_card_is_cut_to_what_speaks_of_the_question_and_a_short_one_is_whole() {
        let weather = "Весь день шёл дождь. ".repeat(20);
        let card = [
            "Дневник Анны.",
            "Купили насос.",
            "Он в сарае, я про него помню.",
            "Саженцы:",
            "- груша\n- слива",
            &weather,
            "Город: Тверь",
        ];
        assert_eq!(shown("Когда Анна купила насос?", &card), [card[1], card[2], card[6]]);
        assert_eq!(shown("Какие саженцы на даче?", &card), [card[3], card[4], card[6]]);
        assert_eq!(shown("Когда родилась Анна?", &card), card);
        assert_eq!(shown("Что просил сын Анны?", &card), card);
        assert_eq!(shown("Когда Анна купила насос?", &card[..4]), card[..4]);
    }
}
