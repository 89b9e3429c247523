//! Exact arithmetic and unit conversion, through fend.

use std::time::Duration;

use super::{Context, Tool, arithmetic, with_text_argument};
use crate::message::{Kind, ToolOutput};
use crate::numbers::{self, CURRENCIES};
use crate::process::Deadline;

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
    let mut tool = with_text_argument(
        ["calculate", "expression", "Exact arithmetic, percentages and unit conversion."],
        &examples,
        |expression, context| {
            evaluate(expression, context).map(|text| ToolOutput { kind: Kind::Calculation, ..ToolOutput::text(text) })
        },
    )
    .anticipating(|context| {
        Ok(arithmetic::recognise(&context.question, |expression| evaluate(expression, context).is_ok()))
    });
    let schema = tool.decoded_as.insert(tool.spec.parameters.clone());
    schema["properties"]["expression"]["pattern"] = without_variables().into();
    tool
}

/// A small model writes `4 * service_cost` for a figure that it has just read. So an operand begins with a number,
/// a function or a constant. After `/` and `-` a word may be a unit. A forced call may stay empty, and need
/// not invent a number.
fn without_variables() -> String {
    let functions = "a?(sin|cos|tan)h?|sqrt|cbrt|abs|exp|ln|log(2|10)?|floor|ceil|round|mean|fib";
    let operand = format!("([-( ]|({functions})[( ])*([0-9.{CURRENCIES}][^*+^_]*|(pi|tau|e)([-/) ][^*+^_]*)?)");
    format!("^({operand}([*+^]+{operand})*)?$")
}

impl fend_core::Interrupt for Deadline<'_> {
    fn should_interrupt(&self) -> bool {
        self.check().is_err()
    }
}

/// The expression as fend must see it. On its own, fend reads `1,5` as fifteen.
fn normalize(expression: &str) -> Result<String, String> {
    let expression = expression.trim_end_matches(['=', '?', ' ']).trim().replace(" x ", " * ").replace(':', "/");
    // fend wants exchange rates even for a sum in one currency.
    let mut currencies = expression.chars().filter(|sign| CURRENCIES.contains(*sign));
    let only_currency = currencies.next().filter(|first| currencies.all(|sign| sign == *first));
    let expression = expression.replace(only_currency.as_slice(), "");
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
            ("15% of $200", "15% of 200 = 30"),
        ] {
            assert_eq!(evaluate(expression, &Context::default()).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn the_model_can_write_units_and_functions_but_no_variable() {
        let pattern = regex::Regex::new(&without_variables()).unwrap();
        for expression in
            ["12 miles to km", "90 km/h * 2 h", "15% of $200", "-(2 + 3)^2", "2 * pi * sqrt(9)", "ln(e)", "1e+5"]
        {
            assert!(pattern.is_match(expression) && evaluate(expression, &Context::default()).is_ok(), "{expression}");
        }
        for expression in ["4 * cost", "depth * 3", "4 * (price + 1)", "100 / head_count", "2 * expenses"] {
            assert!(!pattern.is_match(expression), "{expression}");
        }
    }

    #[test]
    fn nonsense_is_an_error_and_never_a_crash() {
        for expression in
            ["", "1/0", "$5 + €3", "1,2,3", "(\\x.x x)(\\x.x x)", "(x:x x)(x:x x)", "f=f;f", &"(".repeat(500)]
        {
            assert!(evaluate(expression, &Context::default()).is_err(), "{expression}");
        }
    }
}
