//! Tells a question that wants the calculator, and reads off its expression where that is plain.

use super::{Anticipation, Certainty};
use crate::{numbers, prose};

const OPENINGS: [&str; 12] = [
    "please ",
    "what is ",
    "what's ",
    "how much is ",
    "calculate ",
    "compute ",
    "work out ",
    "convert ",
    "the ",
    "сколько будет ",
    "посчитай ",
    "вычисли ",
];
const OPERATORS: [(&str, &str); 16] = [
    (" times ", " * "),
    (" multiplied by ", " * "),
    (" x ", " * "),
    ("×", "*"),
    (" divided by ", " / "),
    ("÷", "/"),
    (" plus ", " + "),
    (" minus ", " - "),
    (" to the power of ", "^"),
    (" squared", "^2"),
    (" cubed", "^3"),
    (" percent of ", "% of "),
    (" умножить на ", " * "),
    (" разделить на ", " / "),
    (" плюс ", " + "),
    (" минус ", " - "),
];
/// In these patterns `#` is any number. The first kind has all its operands; the second lacks one.
const WHOLE: &str = "#+#|# + #|#*#|# * #|# / #|#^#|#% of #|root of #|# factorial|factorial of #|sum of #|product of #|multiply #\
    |divide #|subtract #|add #|convert #|#% от #|корень из #";
const HALF: &str = "# * the|# * my|# * as| * #| + #| / #|#% of the|#% of my|twice the|double the";
const REQUESTS: &str = "calculate |compute |work out |посчитай |вычисли ";
const STORIES: &str = " if i | if we | i have | i need | i buy | each | apiece| radius #| radius of #| diameter #";
const AMOUNTS: &str =
    "percent percentage fraction share part number amount total sum price change speed distance average";

/// The question in lower case, with signs for the names of operators.
fn with_signs(question: &str) -> String {
    OPERATORS.iter().fold(question.to_lowercase(), |text, (word, sign)| text.replace(word, sign))
}

/// The mean of a list of bare numbers. A small model would leave out the brackets.
fn mean(list: &str) -> Option<String> {
    let list = list.replace(", and ", ", ").replace(" and ", ", ");
    let items = Vec::from_iter(list.split(", "));
    let is_number = |item: &&str| !item.contains(char::is_alphabetic) && numbers::find(item).count() == 1;
    (items.len() > 1 && items.iter().all(is_number)).then(|| format!("({}) / {}", items.join(" + "), items.len()))
}

/// The expression, if the question is nothing else.
fn expression(question: &str) -> Option<String> {
    let text = with_signs(question);
    let text = OPENINGS
        .iter()
        .fold(text.trim_end_matches(['?', '.', '=', ' ']), |text, opening| text.strip_prefix(opening).unwrap_or(text));
    let words: Vec<_> = text.split(' ').collect();
    let is_number = |word: &str| word.starts_with(|sign: char| sign.is_ascii_digit());
    match words[..] {
        [amount, from, "to" | "in" | "into", to]
        | ["how", "many", to, "are" | "is", "in", amount, from]
        | ["how", "many", to, "are", "there", "in", amount, from]
            if is_number(amount) =>
        {
            Some(format!("{amount} {from} to {to}"))
        }
        ["square", "root", "of", number] => Some(format!("sqrt {number}")),
        ["average" | "mean", "of", ..] => mean(&words[2..].join(" ")),
        ["half", "of", number] if is_number(number) => Some(format!("{number} / 2")),
        ["twice" | "double", number] if is_number(number) => Some(format!("2 * {number}")),
        _ => (!text.replace("% of", "").contains(char::is_alphabetic) && numbers::find(text).count() > 1)
            .then(|| text.into()),
    }
}

/// The text with `#` for each number, and how many of those do not look like years.
fn shape(question: &str) -> (String, usize) {
    let (mut shape, mut amounts, mut done) = (String::from(" "), 0, 0);
    for number in
        numbers::find(question).filter(|number| !question[..number.place.start].ends_with(char::is_alphabetic))
    {
        amounts += usize::from(!matches!(question[number.place.clone()].parse(), Ok(1001..2100)));
        shape.extend([&question[done..number.place.start], "#"]);
        done = number.place.end;
    }
    let is_dropped = |sign: char| numbers::CURRENCIES.contains(sign) || "()".contains(sign);
    ((shape + &question[done..]).replace(is_dropped, "").replace(['?', '!', ','], " ") + " ", amounts)
}

pub(super) fn recognise(question: &str, can_calculate: impl Fn(&str) -> bool) -> Option<Anticipation> {
    if let Some(expression) = expression(question).filter(|expression| can_calculate(expression)) {
        return Some(Anticipation::new(Certainty::Sure, Some(serde_json::json!({"expression": expression}))));
    }
    let (shape, amounts) = shape(&with_signs(question));
    let has = |patterns: &str| patterns.split('|').any(|pattern| shape.contains(pattern));
    let words = Vec::from_iter(prose::words(question).map(|(_, word)| word).chain(["is".into()]));
    // "What material" asks for no number, whatever figures follow.
    let asks = |[word, next]: &[String; 2]| {
        prose::is_among("how сколько", word)
            || word == "what" && (prose::is_little(next) || prose::is_among(AMOUNTS, next))
    };
    let is_asked = has(REQUESTS) || words.array_windows().any(asks);
    let certainty = match amounts {
        _ if has(WHOLE) => Certainty::Sure,
        _ if has(HALF) => Certainty::Likely,
        2.. if is_asked => Certainty::Possible,
        1 if has(REQUESTS) || is_asked && has(STORIES) || has("how many ") && has(" in #") => Certainty::Possible,
        _ => return None,
    };
    Some(Anticipation::new(certainty, None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_expression_is_read_off_and_a_question_of_fact_is_left_alone() {
        assert_eq!(expression("What is 48213 times 7919?").as_deref(), Some("48213 * 7919"));
        assert_eq!(expression("How many inches are in 3 metres?").as_deref(), Some("3 metres to inches"));
        assert!(recognise("What is the area of a circle of radius 3?", |_| true).is_some());
        assert!(recognise("What percentage is 12 of 80?", |_| true).is_some());
        assert!(recognise("What wood are the 20 mm and 40 mm boards made of?", |_| true).is_none());
        assert_eq!(expression("What is half of 913?").as_deref(), Some("913 / 2"));
        assert_eq!(expression("Average of 8, 1,200.5, and -4?").as_deref(), Some("(8 + 1,200.5 + -4) / 3"));
        assert_eq!(expression("What is the average of my 2019 and 2020 bills?"), None);
        for question in
            ["How many times did he win in 1921?", "Who ruled in 1886-1921?", "What is the total of INV-20417?"]
        {
            assert!(
                recognise(question, |_| true).is_none_or(|proposal| proposal.certainty < Certainty::Likely),
                "{question}"
            );
        }
    }
}
