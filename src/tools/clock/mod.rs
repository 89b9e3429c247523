//! The date and time: here, elsewhere, and by the calendar.

mod calendar;
mod speech;
mod terms;
mod zones;

use jiff::ZonedDateTime;
use serde_json::{Value, json};

use self::calendar::Calendar;
use self::speech::Speech;
use super::{Anticipation, Context, Tool};
use crate::message::{ToolOutput, ToolSpec};
use crate::prose::{self, any_among};

const SUBJECTS: &str = "time date day weekday year month hour clock late monday tuesday wednesday thursday friday saturday sunday \
    час времени время число дата день год месяц";
/// The other words that a question about the present moment is made of.
const COMPANY: &str = "now right today current currently present exact exactly local week give know check show say got o \
    moment here calendar past yet still already сейчас сегодня который недели текущее текущая точное подскажи";
/// These are subjects too, in a question with one of [`OF_NOW`].
const DAYTIMES: &str = "morning noon midday afternoon evening night midnight";
const OF_NOW: &str = "it until till";
/// No longer question is only about the calendar.
const MAX_BYTES: usize = 300;

/// Whether the question has no telling words but these.
fn has_only(words: &[String], lists: &[&str]) -> bool {
    words.iter().all(|word| prose::is_little(word) || lists.iter().any(|list| prose::is_among(list, word)))
}

fn asks_of_now(words: &[String]) -> bool {
    (any_among(SUBJECTS, words) && has_only(words, &[SUBJECTS, COMPANY])
        || any_among(DAYTIMES, words)
            && any_among(OF_NOW, words)
            && has_only(words, &[DAYTIMES, OF_NOW, COMPANY, "long"]))
        && !any_among("was were did he she they that был было", words)
}

fn time_at(now: &ZonedDateTime, speech: Speech) -> String {
    format!("{} {} ({}).", speech.either("It is", "Сейчас"), speech.moment(now.datetime()), now.strftime("%Z"))
}

/// For "What time is it in Tokyo?"
fn time_elsewhere(question: &str, now: &ZonedDateTime, speech: Speech) -> Option<String> {
    let words = &prose::word_list(question);
    let (asked, place) = words.split_at(words.iter().rposition(|word| prose::is_among("in в во", word))?);
    let place =
        Vec::from_iter(place[1..].iter().filter(|word| !prose::is_among("the right now сейчас", word)).cloned());
    // "What day is it in London?", but not "Which day in London?" or "What year in Rome?"
    let is_asked = asks_of_now(asked) && any_among("it now current time сейчас сегодня час времени", words);
    let Some(zone) = is_asked.then(|| zones::named(&place))? else {
        // A model would give the time here as that place's.
        let name = prose::names(question)
            .into_iter()
            .map(|name| &question[name])
            .find(|name| prose::word_list(name) == place)?;
        return Some(speech.either(
            format!("No time zone is named {name}. Ask for a large city in the same zone."),
            format!("Не знаю, какой часовой пояс в {name}. Назовите крупный город в том же поясе."),
        ));
    };
    Some(format!("{}: {}", zone.iana_name()?, time_at(&now.with_time_zone(zone.clone()), speech)))
}

fn speech_of(question: &str) -> Speech {
    Speech { in_russian: prose::is_russian(question) }
}

/// The answer to a question about another place or day.
pub(super) fn reckoned(Context { now, question, .. }: &Context) -> Option<String> {
    let speech = (question.len() <= MAX_BYTES).then(|| speech_of(question))?;
    Calendar { now, speech }.answer(question).or_else(|| time_elsewhere(question, now, speech))
}

fn recognise(context: &Context) -> Option<Anticipation> {
    let words = prose::word_list(&context.question);
    // After another question, "Is it on Monday?" is about that one's subject.
    let points_back = context.is_follow_up && any_among("it", &words) && any_among("on in at", &words);
    let answer = reckoned(context).or_else(|| (!points_back && asks_of_now(&words)).then(|| time_here(context)))?;
    Some(Anticipation::answered(json!({}), ToolOutput::text(answer)))
}

fn time_here(context: &Context) -> String {
    time_at(&context.now, speech_of(&context.question))
}

pub fn get_time() -> Tool {
    let spec = ToolSpec::new("get_time", "The current time, date and day of the week.", Value::Null);
    Tool::new(spec, |_, context| reckoned(context).unwrap_or_else(|| time_here(context)))
        .read_only()
        .local()
        .example("Do you have the time?", json!({}))
        .anticipating(|context| Ok(recognise(context)))
}

#[cfg(test)]
mod tests;
