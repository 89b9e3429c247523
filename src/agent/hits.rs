//! Excerpts for the user to read, where no model can. A card is cut to its paragraphs that speak of the question.

use crate::message::{Kind, Source, ToolOutput};
use crate::prose;

/// So little is read at a glance, and may have another word for what is asked.
const SHOWN_WHOLE_CHARACTERS: usize = 400;

/// How many of `asked` each paragraph of a `document` has. Its name and first line speak for all.
fn counts(asked: &[String], document: &[Source]) -> Vec<usize> {
    let first = &document[0];
    let title = first.quote.lines().next().filter(|_| first.place.heading.is_empty()).unwrap_or_default();
    let count = |Source { path, place, quote, .. }: &Source| {
        let own = prose::word_list(&format!("{path} {title} {} {quote}", place.heading));
        asked.iter().filter(|word| prose::has_form_of(&own, word)).count()
    };
    let mut counts = Vec::from_iter(document.iter().map(count));
    let is_short = document.iter().map(|own| own.quote.chars().count()).sum::<usize>() <= SHOWN_WHOLE_CHARACTERS;
    let most = counts.iter().copied().max().unwrap_or(0);
    for at in 0..counts.len() {
        // A lead or a title is nothing without what follows it.
        let is_led = |above: usize| {
            let quote = &document[above].quote;
            document[above].shares_section(&document[at])
                && (document[at].place.is_item || quote.ends_with(':') || !quote.contains(['\n', '.', ':']))
        };
        let inherited = at.checked_sub(1).filter(|above| is_led(*above)).map_or(0, |above| counts[above]);
        counts[at] = if is_short { most } else { counts[at].max(inherited) };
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
        let card = ["Дневник Анны.", "Купили насос.", "Саженцы:", "- груша\n- слива", &weather];
        assert_eq!(shown("Когда Анна купила насос?", &card), ["Купили насос."]);
        assert_eq!(shown("Какие саженцы на даче?", &card), card[2..4]);
        assert_eq!(shown("Когда родилась Анна?", &card), card);
        assert_eq!(shown("Когда Анна купила насос?", &card[..4]), card[..4]);
    }
}
