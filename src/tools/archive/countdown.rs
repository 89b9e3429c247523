//! "How many days until my flight?" The archive has the date, and the calendar counts.

use super::Recognised;
use crate::archive::{Snapshot, query_terms, terms};
use crate::message::{Source, ToolOutput};
use crate::tools::{Anticipation, Context, clock};
use crate::{Result, dates, prose};

const AHEAD: &str = "until till до";
const BACK: &str = "since ago с со";
/// A source is likely to have other words for these.
const IDLE: &str = "go went see last next";
const REWORDED: [(&str, &str); 4] = [
    (" left on ", " left until "),
    ("Через сколько дней ", "Сколько дней до "),
    ("через сколько дней ", "сколько дней до "),
    (" с тех пор", " с"),
];
const SENTENCES_SHOWN: usize = 3;

/// The sentences that have a date and all of `subject`, as little of it as may be in their titles.
fn dated_sentences(archive: &Snapshot, subject: &str) -> Result<Vec<Source>> {
    let (wanted, mut found) = (query_terms(subject), Vec::new());
    for ranked in archive.candidates(subject)?.best {
        let whole = ranked.passage.source();
        let title = terms(&format!("{} {}", whole.path, whole.place.heading));
        for sentence in ranked.sentences.into_iter().map(|sentence| whole.part(sentence.place)) {
            let own = terms(&sentence.quote);
            let lacking = Vec::from_iter(wanted.iter().filter(|term| !own.contains(term)));
            if lacking.iter().all(|term| title.contains(term)) && !dates::find(&sentence.quote).is_empty() {
                found.push((lacking.len(), sentence));
            }
        }
    }
    let least = found.iter().map(|(lacking, _)| *lacking).min();
    Ok(found.into_iter().filter(|(lacking, _)| Some(*lacking) == least).map(|(_, sentence)| sentence).collect())
}

pub(super) fn recognise(archive: &Snapshot, question: &str, context: &Context) -> Result<Recognised> {
    let question = &REWORDED.iter().fold(question.to_owned(), |text, (phrase, plain)| text.replacen(phrase, plain, 1));
    let mut words = prose::words(question);
    let link = words
        .next()
        .filter(|(_, first)| prose::is_among("how сколько", first))
        .and_then(|_| words.find(|(_, word)| prose::is_among(AHEAD, word) || prose::is_among(BACK, word)));
    let Some((place, link)) = link else { return Ok(None) };
    let (opening, subject) = question.split_at(place.end);
    let count = |date: &str| clock::reckoned(&Context { question: format!("{opening} {date}"), ..context.clone() });
    // The calendar knows Christmas by itself, whatever the archive says of a party.
    let needs_date = count("1 May").is_some() && count(subject).is_none();
    if !needs_date || prose::telling_words(subject).next().is_none() {
        return Ok(None);
    }
    // Of a lease's two dates, one has passed.
    let today = (context.now.year() as u32, context.now.month() as u32, context.now.day() as u32);
    let is_that_way = |date: &dates::Written| {
        date.year
            .map(|year| (year, date.month, date.day))
            .is_none_or(|day| day == today || (day > today) == prose::is_among(AHEAD, &link))
    };
    let counted = |sentence: Source| {
        let dates = dates::find(&sentence.quote).into_iter().filter(is_that_way);
        let counts = Vec::from_iter(dates.filter_map(|date| count(&sentence.quote[date.place])));
        (!counts.is_empty()).then(|| (format!("{}\n{}", sentence.quote, counts.join("\n")), sentence))
    };
    let subject = Vec::from_iter(subject.split_whitespace().filter(|word| !prose::is_among(IDLE, word))).join(" ");
    let all = dated_sentences(archive, &subject)?.into_iter().filter_map(counted);
    let (texts, sources): (Vec<_>, Vec<_>) = all.take(SENTENCES_SHOWN + 1).unzip();
    // Of many, such as a table's rows, the few shown would seem to be all.
    let is_answer = (1..=SENTENCES_SHOWN).contains(&texts.len());
    Ok(is_answer.then(|| {
        Anticipation::answered(
            subject.trim_end_matches('?').into(),
            ToolOutput { sources, ..ToolOutput::text(texts.join("\n\n")) },
        )
    }))
}
