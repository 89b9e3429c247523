//! Exact arithmetic and unit conversion, through fend.

use std::time::Duration;

use super::{Anticipation, Certainty, Context, Tool, with_text_argument};
use crate::message::{Kind, ToolOutput};
use crate::process::Deadline;
use crate::{numbers, prose};

const TIME_ALLOWED: Duration = Duration::from_secs(2);
/// fend's parser recurses, so length and nesting are bounded before it runs.
const MAX_LENGTH: usize = 2000;
const MAX_OPERATORS: usize = 200;

pub fn calculate() -> Tool {
    let examples = [
        ("What is 385 times 27?", "385 * 27"),
        ("I split 1,260 dollars among 7 people. How much does each get?", "1260 / 7"),
        ("Convert 12 miles to kilometres.", "12 miles to km"),
    ];
    with_text_argument(
        ["calculate", "expression", "Exact arithmetic, percentages and unit conversion."],
        &examples,
        |expression, context| {
            evaluate(expression, context).map(|text| ToolOutput { kind: Kind::Calculation, ..ToolOutput::text(text) })
        },
    )
    .anticipating(|context| Ok(recognise(&context.question)))
}

/// In a question's shape, `#` is a number and `y` one that looks like a year.
fn shape(question: &str) -> String {
    let (mut shape, mut done) = (String::from(" "), 0);
    for number in numbers::find(question) {
        let is_year = matches!(question[number.place.clone()].parse(), Ok(1000..2100));
        let is_in_word = question[..number.place.start].ends_with(|sign: char| sign.is_alphabetic() && sign != 'x');
        shape.extend([
            &question[done..number.place.start],
            if is_in_word {
                ""
            } else if is_year {
                "y#"
            } else {
                "#"
            },
        ]);
        done = number.place.end;
    }
    (shape + &question[done..]).to_lowercase().replace(['$', '€', '£', '(', ')'], "").replace(['?', '!', ','], " ")
        + " "
}

fn recognise(question: &str) -> Option<Anticipation> {
    let shape = shape(question);
    let (amounts, plain) = (shape.matches('#').count() - shape.matches("y#").count(), shape.replace("y#", "#"));
    let has = |patterns: &str| patterns.split('|').any(|pattern| plain.contains(pattern));
    let is_sum = |sign: &str| {
        plain.contains(&format!("# {sign} #")) || sign != "-" && sign != "/" && plain.contains(&format!("#{sign}#"))
    };
    let operators = "+|-|*|/|x|×|÷|^|times|plus|minus|over|mod|divided by|multiplied by|to the power of|percent of|плюс|минус|умножить на|разделить на";
    let is_expression = amounts > 0 && prose::words(&plain).all(|(_, word)| prose::is_little(&word)) && has("#-#|#/#");
    let certainty = if operators.split('|').any(is_sum)
        || is_expression
        || has(
            "#% of #|root of #|# squared|# cubed|# factorial|factorial of #|sum of #|product of #|average of #|multiply #|divide #|subtract #|add #|convert #|#% от #|корень из #",
        ) {
        Certainty::Sure
    } else if has(
        "# times the|# times my|# times as|times #|plus #|minus #|divided by #|multiplied by #|what is #% of|twice the|double the",
    ) || plain.contains('#') && has("calculate |compute |посчитай |вычисли ")
    {
        Certainty::Likely
    } else if has("how many |how much |what |сколько ")
        && (amounts > 1
            || amounts == 1 && has(" in #| is #| are #") && has("how ")
            || amounts == 1 && has("what is #|what's #"))
    {
        Certainty::Possible
    } else {
        return None;
    };
    Some(Anticipation::new(certainty, None))
}

impl fend_core::Interrupt for Deadline<'_> {
    fn should_interrupt(&self) -> bool {
        self.check().is_err()
    }
}

/// The expression as fend must see it. On its own, fend reads `1,5` as fifteen.
fn normalize(expression: &str) -> Result<String, String> {
    let expression = expression.trim_end_matches(['=', '?', ' ']).trim().replace(" x ", " * ").replace(':', "/");
    let operators = expression.chars().filter(|character| !character.is_alphanumeric() && !" .,".contains(*character));
    if expression.is_empty() || expression.len() > MAX_LENGTH || operators.count() > MAX_OPERATORS {
        return Err(format!("an expression has 1 to {MAX_LENGTH} characters and at most {MAX_OPERATORS} operators"));
    }
    // These would define variables and functions, which can recurse without end.
    if let Some(sign) = expression.chars().find(|character| "=;\\λ".contains(*character)) {
        return Err(format!("{sign:?} cannot stand in an expression; give one calculation, such as 2 * (3 + 4)"));
    }
    let (mut plain, mut done) = (String::new(), 0);
    for number in numbers::find(&expression) {
        plain += &expression[done..number.place.start];
        done = number.place.end;
        plain += &number.plain.ok_or_else(|| format!("cannot read {} as a number", &expression[number.place]))?;
    }
    Ok(plain + &expression[done..])
}

fn evaluate(expression: &str, context: &Context) -> Result<String, String> {
    let (expression, deadline) = (normalize(expression)?, Deadline::new(TIME_ALLOWED, &context.cancel));
    match fend_core::evaluate_with_interrupt(&expression, &mut fend_core::Context::new(), &deadline) {
        Ok(result) => Ok(format!("{expression} = {}", result.get_main_result())),
        Err(reason) => Err(format!(
            "cannot calculate {expression}: {}",
            deadline.check().map_or_else(|late| late.to_string(), |()| reason)
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_exact_and_show_how_the_input_was_read() {
        for (expression, expected) in [
            ("1,5*2", "1.5*2 = 3"),
            ("1,284.50*2", "1284.50*2 = 2569"),
            ("1 284,50 x 2 =", "1284.50 * 2 = 2569"),
            ("0.1+0.2", "0.1+0.2 = 0.3"),
            ("99999999999999999999^2", "99999999999999999999^2 = 9999999999999999999800000000000000000001"),
            ("15% of 200", "15% of 200 = 30"),
        ] {
            assert_eq!(evaluate(expression, &Context::default()).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn nonsense_is_an_error_and_never_a_crash() {
        for expression in ["", "1/0", "1,2,3", "(\\x.x x)(\\x.x x)", "(x:x x)(x:x x)", "f=f;f", &"(".repeat(500)] {
            assert!(evaluate(expression, &Context::default()).is_err(), "{expression}");
        }
    }
}
