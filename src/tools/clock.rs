//! The date and time.

use serde_json::{Value, json};

use super::{Anticipation, Certainty, Tool};
use crate::message::ToolSpec;
use crate::prose;

const SUBJECTS: &str = "time date day weekday year month hour clock late monday tuesday wednesday thursday friday saturday sunday \
    час времени время число дата день год месяц";
/// The other words that a question about the present moment is made of.
const COMPANY: &str = "now right today current currently present exact exactly local week give know check show say got o \
    moment here calendar сейчас сегодня который недели текущее текущая точное подскажи";

fn recognise(question: &str) -> Option<Anticipation> {
    let words: Vec<_> = prose::words(question).map(|(_, word)| word).collect();
    let is_in = |list: &str, word: &String| list.split(' ').any(|known| known == word);
    let is_own = words.iter().any(|word| is_in(SUBJECTS, word))
        && words.iter().all(|word| is_in(SUBJECTS, word) || is_in(COMPANY, word) || prose::is_little(word))
        && !words.iter().any(|word| is_in("was were did he she they that был было", word));
    let is_answer = !prose::is_russian(question);
    is_own.then(|| Anticipation { is_answer, ..Anticipation::new(Certainty::Sure, Some(json!({}))) })
}

pub fn get_time() -> Tool {
    let spec = ToolSpec::new("get_time", "The current time, date and day of the week.", Value::Null);
    Tool::new(spec, |_, context| context.now.strftime("It is %H:%M on %A, %-d %B %Y (%Z).").to_string())
        .read_only()
        .local()
        .example("Do you have the time?", json!({}))
        .anticipating(|context| Ok(recognise(&context.question)))
}
