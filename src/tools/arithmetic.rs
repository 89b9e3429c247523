//! Tells a question that wants the calculator.

use super::calculator::MAX_LENGTH;
use super::expression::{readings, with_signs};
use super::{Anticipation, Certainty};
use crate::{numbers, prose};

/// In these patterns `#` is any number. The first kind has all its operands; the second lacks one.
const WHOLE: &str = "#+#|# + #|#*#|# * #|# / #|#^#|#% of #|root of #|# factorial|factorial of #|sum of #|product of #|multiply #\
    |divide #|subtract #|add #|convert #|корень из #";
const HALF: &str = "# * the|# * my|# * as| * #| + #| / #|#% of the|#% of my|twice the|double the";
const REQUESTS: &str = "calculate |compute |work out |посчитай |вычисли ";
const STORIES: &str =
    " if i | if we | i have | i need | i buy | each | is that | apiece| radius #| radius of #| diameter #";
const AMOUNTS: &str =
    "percent percentage fraction share part number amount total sum price change speed distance average";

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

pub(super) fn recognise(
    question: &str,
    previous: Option<&str>,
    can_calculate: impl Fn(&str) -> bool,
) -> Option<Anticipation> {
    let read = |previous| if question.len() <= MAX_LENGTH { readings(question, previous) } else { Vec::new() };
    if let Some(expression) = read(previous).into_iter().find(|expression| can_calculate(expression)) {
        // A small model takes "that" for another number, and puts the result in the wrong words.
        let is_answer = previous.is_some() && !read(None).contains(&expression);
        let arguments = Some(serde_json::json!({"expression": expression}));
        return Some(Anticipation { is_answer, ..Anticipation::new(Certainty::Sure, arguments) });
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
    fn a_plain_expression_is_read_off() {
        let expression = |question| readings(question, None).into_iter().next();
        assert_eq!(expression("What is 48213 times 7919?").as_deref(), Some("48213 * 7919"));
        assert_eq!(expression("How many inches are in 3 metres?").as_deref(), Some("3 metres to inches"));
        assert_eq!(expression("What is half of 913?").as_deref(), Some("(913 / 2)"));
        assert_eq!(expression("Average of 8, 1,200.5, and -4?").as_deref(), Some("(8 + 1200.5 + -4) / 3"));
        assert_eq!(expression("What is the average of my 2019 and 2020 bills?"), None);
    }

    #[test]
    fn a_question_of_fact_is_left_alone() {
        assert!(recognise("What is the area of a circle of radius 3?", None, |_| true).is_some());
        assert!(recognise("What percentage is 12 of 80?", None, |_| true).is_some());
        assert!(recognise("What wood are the 20 mm and 40 mm boards made of?", None, |_| false).is_none());
        for question in
            ["How many times did he win in 1921?", "Who ruled in 1886-1921?", "What is the total of INV-20417?"]
        {
            assert!(
                recognise(question, None, |_| true).is_none_or(|proposal| proposal.certainty < Certainty::Likely),
                "{question}"
            );
        }
    }
}
