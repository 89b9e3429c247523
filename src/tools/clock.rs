//! The date and time.

use jiff::Span;
use jiff::civil::Date;
use serde_json::{Value, json};

use super::{Anticipation, Certainty, Context, Tool};
use crate::message::ToolSpec;
use crate::prose::{self, any_among};

const SUBJECTS: &str = "time date day weekday year month hour clock late monday tuesday wednesday thursday friday saturday sunday \
    час времени время число дата день год месяц";
/// The other words that a question about the present moment is made of.
const COMPANY: &str = "now right today current currently present exact exactly local week give know check show say got o \
    moment here calendar past yet still already сейчас сегодня который недели текущее текущая точное подскажи";
/// These are subjects too, in a question with one of [`OF_NOW`].
const DAYTIMES: &str = "morning noon midday afternoon evening night midnight";
const OF_NOW: &str = "it until till";
const DAYS: &str = "date day weekday число дата день";
/// For each neighbour of today: its names, its distance, and how a sentence gives its date in English and in Russian.
const NEIGHBOURS: [(&str, i64, [&str; 2]); 2] =
    [("tomorrow завтра", 1, ["Tomorrow is", "Завтра"]), ("yesterday вчера", -1, ["Yesterday was", "Вчера"])];
const RUSSIAN_WEEKDAYS: [&str; 7] = ["понедельник", "вторник", "среда", "четверг", "пятница", "суббота", "воскресенье"];
const RUSSIAN_MONTHS: [&str; 12] = [
    "января",
    "февраля",
    "марта",
    "апреля",
    "мая",
    "июня",
    "июля",
    "августа",
    "сентября",
    "октября",
    "ноября",
    "декабря",
];

/// Whether the question has no telling words but these.
fn has_only(words: &[String], lists: &[&str]) -> bool {
    words.iter().all(|word| prose::is_little(word) || lists.iter().any(|list| prose::is_among(list, word)))
}

/// The one of [`NEIGHBOURS`] whose date is all that is asked for.
fn neighbour(words: &[String]) -> Option<(i64, [&'static str; 2])> {
    let (names, days, openings) = NEIGHBOURS.into_iter().find(|(names, ..)| any_among(names, words))?;
    let is_asked =
        any_among(DAYS, words) && has_only(words, &[names, DAYS, COMPANY]) && !any_among("i my our я меня мой", words);
    is_asked.then_some((days, openings))
}

fn recognise(Context { question, is_follow_up, .. }: &Context) -> Option<Anticipation> {
    let words = prose::word_list(question);
    // After another question, "Is it on Monday?" is about that one's subject.
    let points_back = *is_follow_up && any_among("it", &words) && any_among("on in at", &words);
    let is_own = (any_among(SUBJECTS, &words) && has_only(&words, &[SUBJECTS, COMPANY])
        || any_among(DAYTIMES, &words)
            && any_among(OF_NOW, &words)
            && has_only(&words, &[DAYTIMES, OF_NOW, COMPANY, "long"]))
        && !any_among("was were did he she they that был было", &words);
    (!points_back && (is_own || neighbour(&words).is_some()))
        .then(|| Anticipation { is_answer: true, ..Anticipation::new(Certainty::Sure, Some(json!({}))) })
}

fn spell(date: Date, in_russian: bool) -> String {
    if !in_russian {
        return date.strftime("%A, %-d %B %Y").to_string();
    }
    let weekday = RUSSIAN_WEEKDAYS[date.weekday().to_monday_zero_offset() as usize];
    format!("{weekday}, {} {} {} года", date.day(), RUSSIAN_MONTHS[date.month() as usize - 1], date.year())
}

fn tell(Context { now, question, .. }: &Context) -> String {
    let in_russian = prose::is_russian(question);
    if let Some((days, openings)) = neighbour(&prose::word_list(question)) {
        let date = now.date().saturating_add(Span::new().days(days));
        return format!("{} {}.", openings[usize::from(in_russian)], spell(date, in_russian));
    }
    let time = if in_russian { "Сейчас %H:%M," } else { "It is %H:%M on" };
    now.strftime(&format!("{time} {} (%Z).", spell(now.date(), in_russian))).to_string()
}

pub fn get_time() -> Tool {
    let spec = ToolSpec::new("get_time", "The current time, date and day of the week.", Value::Null);
    Tool::new(spec, |_, context| tell(context))
        .read_only()
        .local()
        .example("Do you have the time?", json!({}))
        .anticipating(|context| Ok(recognise(context)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_answers_only_for_the_present_and_the_days_beside_it() {
        let answer = |question: &str, is_follow_up| {
            let now = "2026-12-31T15:20[UTC]".parse().unwrap();
            let context = Context { question: question.into(), is_follow_up, now, ..Context::default() };
            recognise(&context).map(|_| tell(&context))
        };
        for (question, expected) in [
            ("Is it past noon yet?", "It is 15:20 on Thursday, 31 December 2026 (UTC)."),
            ("What is tomorrow's date?", "Tomorrow is Friday, 1 January 2027."),
            ("What day was it yesterday?", "Yesterday was Wednesday, 30 December 2026."),
            ("Какое завтра число?", "Завтра пятница, 1 января 2027 года."),
        ] {
            assert_eq!(answer(question, true).as_deref(), Some(expected));
        }
        for question in ["Morning!", "Is it on Monday?", "Is it in the evening?", "Do I have a date tomorrow?"] {
            assert_eq!(answer(question, true), None, "{question}");
        }
    }
}
