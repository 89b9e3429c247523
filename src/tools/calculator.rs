//! Exact arithmetic and unit conversion, through fend.

use std::time::Duration;

use super::expression::NOTATIONS;
use super::{Context, Tool, arithmetic, idioms, with_text_argument};
use crate::message::{Kind, ToolOutput};
use crate::numbers::{self, CURRENCIES};
use crate::process::Deadline;
use crate::prose;

const TIME_ALLOWED: Duration = Duration::from_secs(2);
/// fend's parser recurses, so length and nesting are bounded before it runs.
pub(super) const MAX_LENGTH: usize = 2000;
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
        Ok(arithmetic::recognise(&context.question, previous_value(context).as_deref(), |expression| {
            evaluate(expression, context).is_ok()
        }))
    });
    tool.needs_given_arguments = true;
    let schema = tool.decoded_as.insert(tool.spec.parameters.clone());
    schema["properties"]["expression"]["pattern"] = without_variables().into();
    tool
}

fn previous_value(context: &Context) -> Option<String> {
    let previous = context.previous.as_ref().filter(|output| output.kind == Kind::Calculation)?;
    let (expression, value) = previous.text.rsplit_once(" = ")?;
    // Digits in another base would be taken for decimal ones.
    let is_decimal = !prose::runs(expression).any(|word| prose::is_among(NOTATIONS, &word.to_lowercase()));
    is_decimal.then(|| match value.strip_prefix("approx. ") {
        // Three times a rounded third would fall short of one.
        Some(rounded) if rounded.parse::<f64>().is_ok() && !expression.contains(" to ") => format!("({expression})"),
        rounded => rounded.unwrap_or(value).into(),
    })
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
    let expression = expression.trim_end_matches(['=', '?', ' ']).trim().replace(" x ", " * ");
    if let Some(time) = idioms::time_of_day(&expression) {
        return Err(format!(
            "{time} may be a time or a division; write it with units, such as 2 hours + 5 minutes, or with /"
        ));
    }
    let expression = expression.replace(':', "/");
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
    let plain = numbers::plain(&expression).map_err(|digits| format!("cannot read {digits} as a number"))?;
    Ok(idioms::as_meant(&plain))
}

fn value(expression: &str, deadline: &Deadline) -> Result<String, String> {
    let fend = |expression: &str| {
        let result = fend_core::evaluate_with_interrupt(expression, &mut fend_core::Context::new(), deadline)?;
        Ok::<_, String>(result.get_main_result().to_owned())
    };
    let value = fend(expression)?;
    let Some(rounded) = value.strip_prefix("approx. ") else { return Ok(value) };
    // Ten decimal places show nothing of a tiny value.
    let digits = if rounded.split(' ').next() == Some("0") { "sf" } else { "dp" };
    // fend 1.5.9 drops trailing zeros before it rounds up, which makes 2 of 1.00000000007.
    // Then one more digit brings the zeros back, and is itself no zero.
    let (ten, eleven) =
        (fend(&format!("({expression}) to 10 {digits}"))?, fend(&format!("({expression}) to 11 {digits}"))?);
    Ok(if eleven.len() > ten.len() + 1 { eleven } else { ten })
}

fn evaluate(expression: &str, context: &Context) -> Result<String, String> {
    let (expression, deadline) = (normalize(expression)?, Deadline::new(TIME_ALLOWED, &context.cancel));
    match value(&expression, &deadline) {
        Ok(value) => Ok(format!("{expression} = {value}")),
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
            ("100 degrees Celsius to degrees Fahrenheit", "100 °C to °F = 212 °F"),
            ("30 c to f", "30 °C to °F = 86 °F"),
            ("2gb to mb", "2GB to MB = 2000 MB"),
            ("100 Mb to MB", "100 Mb to MB = 12.5 MB"),
            ("200 + 15%", "(200) * (1 + 15/100) = 230"),
            ("(100 + 10% - 50%) / 25%", "(((100) * (1 + 10/100)) * (1 - 50/100)) / (25/100) = 220"),
            ("(10% + 5%) * 200", "((10/100) + (5/100)) * 200 = 30"),
            ("10 % 3 + 10%3", "10 % 3 + 10%3 = 2"),
            ("3/4 : 1/2", "3/4 / (1/2) = 1.5"),
            ("200 * 15% + 5% * 20", "200 * (15/100) + (5/100) * 20 = 31"),
            ("10% + 15%", "10% + 15% = 25%"),
            ("cbrt(-8)", "(-cbrt(8)) = -2"),
        ] {
            assert_eq!(evaluate(expression, &Context::default()).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn an_approximate_result_is_rounded_right() {
        for (expression, expected) in [
            ("2/3", "0.6666666667"),
            ("1 + 1/14000000000", "1.00000000007"),
            ("pi * 12", "37.69911184308"),
            ("1 + 1/140000000000", "1"),
            ("-1/30000000000", "-0.00000000003333333333"),
            ("5 km to miles", "3.1068559612 miles"),
            ("72 F to C", "22.2222222222 °C"),
        ] {
            assert_eq!(evaluate(expression, &Context::default()), Ok(format!("{expression} = approx. {expected}")));
        }
    }

    fn read_off(question: &str) -> Option<String> {
        let context = Context { question: question.into(), ..Context::default() };
        let arguments = calculate().anticipate(&context).unwrap()?.arguments?;
        let result = evaluate(arguments["expression"].as_str()?, &context).unwrap();
        Some(result.rsplit(" = ").next()?.into())
    }

    #[test]
    fn a_question_that_is_only_a_calculation_is_read_off() {
        for (question, expected) in [
            ("What is 48213 times 7919?", "381798747"),
            ("Can you tell me what seventeen times twenty-three is?", "391"),
            ("Сколько будет двести сорок разделить на шестнадцать?", "15"),
            ("What is 140 million divided by 3.5 million?", "40"),
            ("What is half of (2 plus 4)?", "3"),
            ("What is three quarters of 960?", "720"),
            ("What is the square of -3?", "9"),
            ("two to the tenth power", "1024"),
            ("What’s the cube root of 729?", "9"),
            ("What is the sine of 30 degrees?", "0.5"),
            ("What is the remainder when 100 is divided by 7?", "2"),
            ("Subtract 4,417 from 90 210.", "85793"),
            ("The product of 2+3 and 4", "20"),
            ("What is negative five times twelve hundred over sixteen?", "-375"),
            ("Take 12 percent off 75.", "66"),
            ("Round 17.486 to two decimal places.", "17.49"),
            ("What's 1/8 as a decimal?", "0.125"),
            ("How many cups make a quart?", "4 cups"),
            ("Subtract 2+3 from 10", "5"),
            ("What is 100/5/2?", "10"),
            ("Increase 240 by a tenth", "264"),
            ("Reduce 90 by half", "45"),
            ("Decrease 80 by 25 percent.", "60"),
            ("Add 15% to 80", "92"),
            ("What is 10 divided by a half?", "20"),
            ("What is 80 minus 25 percent?", "60"),
            ("Average of 8, 1,200.5, and -4?", "401.5"),
            ("What is the sum of one thousand and two thousand and 5?", "3005"),
            ("What is the sum of twenty, three and a dozen?", "35"),
            ("How many minutes are there in three and a half hours?", "210 minutes"),
            ("How many minutes in half an hour?", "30 minutes"),
            ("Сколько минут в 3 часах?", "180 minutes"),
            ("Convert 2 GB to MB", "2000 MB"),
            ("Convert 100 Mb to MB", "12.5 MB"),
            ("What is 500 mW in W?", "0.5 W"),
            ("CONVERT 5 KM TO CM", "500000 cm"),
            ("What is 100 degrees Celsius in Fahrenheit?", "212 fahrenheit"),
            ("What is 255 in binary?", "11111111"),
        ] {
            assert_eq!(read_off(question).as_deref(), Some(expected), "{question}");
        }
        for question in [
            "What is the average of my 2019 and 2020 bills?",
            "How many eggs are in a cake?",
            "How many people in 2020?",
            "What is nine eleven?",
            "one, two, three",
            "What is a million?",
            "What is pi?",
            "How many days a week?",
            "Round 3?",
            "What wood are the 20 mm and 40 mm boards made of?",
            &"2{1}{1}{1} to 2{1}{1}{1} th to ".repeat(60),
            "What is 2020-03-05?",
            "What is 5/3/2020?",
            "What is 3/5/20?",
            "What is 12-11-19?",
            "in",
            "5",
            "?",
        ] {
            assert_eq!(read_off(question), None, "{question}");
        }
    }

    #[test]
    fn a_follow_up_goes_on_from_the_exact_value() {
        for (before, question, expected) in
            [("10 / 3", "And times 3?", "(10 / 3) * 3"), ("10 / 4", "Double it", "(2 * 2.5)")]
        {
            let text = evaluate(before, &Context::default()).unwrap();
            let previous = Some(ToolOutput { kind: Kind::Calculation, ..ToolOutput::text(text) });
            let context = Context { question: question.into(), previous, ..Context::default() };
            assert_eq!(calculate().anticipate(&context).unwrap().unwrap().arguments.unwrap()["expression"], expected);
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
        for expression in [
            "",
            "1/0",
            "$5 + €3",
            "1,2,3",
            "14:30 + 2:15",
            "(\\x.x x)(\\x.x x)",
            "(x:x x)(x:x x)",
            "f=f;f",
            &"(".repeat(500),
        ] {
            assert!(evaluate(expression, &Context::default()).is_err(), "{expression}");
        }
    }
}
