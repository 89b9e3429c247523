//! The date and time.

use serde_json::{Value, json};

use super::{Anticipation, Certainty, Context, Tool};
use crate::message::ToolSpec;
use crate::prose;

const SUBJECTS: &str = "time date day weekday year month hour clock late monday tuesday wednesday thursday friday saturday sunday \
    час времени время число дата день год месяц";
/// The other words that a question about the present moment is made of.
const COMPANY: &str = "now right today current currently present exact exactly local week give know check show say got o \
    moment here calendar сейчас сегодня который недели текущее текущая точное подскажи";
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

fn recognise(question: &str) -> Option<Anticipation> {
    let words = prose::word_list(question);
    let is_own = words.iter().any(|word| prose::is_among(SUBJECTS, word))
        && words
            .iter()
            .all(|word| prose::is_among(SUBJECTS, word) || prose::is_among(COMPANY, word) || prose::is_little(word))
        && !words.iter().any(|word| prose::is_among("was were did he she they that был было", word));
    is_own.then(|| Anticipation { is_answer: true, ..Anticipation::new(Certainty::Sure, Some(json!({}))) })
}

fn tell(Context { now, question, .. }: &Context) -> String {
    if !prose::is_russian(question) {
        return now.strftime("It is %H:%M on %A, %-d %B %Y (%Z).").to_string();
    }
    let weekday = RUSSIAN_WEEKDAYS[now.weekday().to_monday_zero_offset() as usize];
    let month = RUSSIAN_MONTHS[now.month() as usize - 1];
    now.strftime(&format!("Сейчас %H:%M, {weekday}, %-d {month} %Y года (%Z).")).to_string()
}

pub fn get_time() -> Tool {
    let spec = ToolSpec::new("get_time", "The current time, date and day of the week.", Value::Null);
    Tool::new(spec, |_, context| tell(context))
        .read_only()
        .local()
        .example("Do you have the time?", json!({}))
        .anticipating(|context| Ok(recognise(&context.question)))
}
