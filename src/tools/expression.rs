//! Reads an expression off a question that is nothing else: "What is a third of 741?" gives `(1/3 * 741)`.

use crate::units::Unit;
use crate::{dates, numbers, prose};

/// These may stand before a calculation, or after it.
const FILLER: &str = ", and now then а теперь please can could you tell me for what what's is are how much does equal equals make makes \
    calculate compute work out convert value of сколько будет чему равен равна равно посчитай вычисли переведи";
const OPERATORS: [(&str, &str); 23] = [
    (" times ", " * "),
    (" multiplied by ", " * "),
    (" x ", " * "),
    ("×", "*"),
    (" divided by ", " / "),
    ("÷", "/"),
    (" plus ", " + "),
    (" minus ", " - "),
    (" modulo ", " mod "),
    (" to the power of ", "^"),
    (" squared", "^2"),
    (" cubed", "^3"),
    (" percent of ", "% of "),
    (" умножить на ", " * "),
    (" разделить на ", " / "),
    (" поделить на ", " / "),
    (" плюс ", " + "),
    (" минус ", " - "),
    (" в степени ", "^"),
    (" в квадрате", "^2"),
    (" в кубе", "^3"),
    (" процентов от ", "% of "),
    ("% от ", "% of "),
];
/// Phrases that become one operand, in the order of trying. `#` is an operand, `|` parts a word's alternatives,
/// and `th` follows an ordinal.
const PHRASES: [(&str, &str); 43] = [
    ("negative #", "(-{0})"),
    ("# dozen", "({0} * 12)"),
    ("# percent|процент*", "{0}%"),
    ("# and # # th", "({0} + {1}/{2})"),
    ("# to # th power", "({0})^{1}"),
    ("# to # th", "({0})^{1}"),
    ("increase|raise # by # # th", "({0} * (1 + {1}/{2}))"),
    ("decrease|reduce # by # # th", "({0} * (1 - {1}/{2}))"),
    ("increase|raise # by # th", "({0} * (1 + 1/{1}))"),
    ("decrease|reduce # by # th", "({0} * (1 - 1/{1}))"),
    ("increase|raise # by #", "({0} + {1})"),
    ("decrease|reduce # by #", "({0} - {1})"),
    ("# th root of #", "({1})^(1/{0})"),
    ("# # th of #", "({0}/{1} * {2})"),
    ("# th of #", "({1} / {0})"),
    ("# th #", "({1} / {0})"),
    ("# # th", "({0}/{1})"),
    ("twice|double #", "(2 * {0})"),
    ("square|квадратный root|корень of|из #", "sqrt({0})"),
    ("cube|кубический root|корень of|из #", "cbrt({0})"),
    ("корень из #", "sqrt({0})"),
    ("square of #", "({0})^2"),
    ("cube of #", "({0})^3"),
    ("# factorial", "({0})!"),
    ("factorial of #", "({0})!"),
    ("log|logarithm base # of #", "(ln({1}) / ln({0}))"),
    ("natural log|logarithm of #", "ln({0})"),
    ("log|logarithm of #", "log10({0})"),
    ("# degrees", "{0}°"),
    ("sin|sine of #", "sin({0})"),
    ("cos|cosine of #", "cos({0})"),
    ("tan|tangent of #", "tan({0})"),
    ("add # to #", "({1} + {0})"),
    ("subtract|take # from #", "({1} - {0})"),
    ("take # off #", "({1} - {0})"),
    ("# off #", "({1} - {0})"),
    ("# over #", "({0} / {1})"),
    ("round # to # decimal place*", "(round({0} * 10^{1}) / 10^{1})"),
    ("multiply # by #", "({0} * {1})"),
    ("divide # by #", "({0} / {1})"),
    ("difference between # and #", "abs({0} - {1})"),
    ("remainder when # is / #", "({0} mod {1})"),
    ("remainder of # / #", "({0} mod {1})"),
];
/// The only words that arithmetic has.
const NAMES: &str = "sqrt cbrt round abs ln log sin cos tan pi mod of";
pub(super) const NOTATIONS: &str = "binary octal hex hexadecimal decimal";

/// The text in lower case, with signs for the names of operators.
pub(super) fn with_signs(text: &str) -> String {
    OPERATORS.iter().fold(text.to_lowercase(), |text, (word, sign)| text.replace(word, sign))
}

/// 5 for "5th" and "fifths". A half and a quarter count as such.
fn ordinal(word: &str) -> Option<&str> {
    match word.strip_suffix('s').unwrap_or(word) {
        "half" => Some("2"),
        "quarter" => Some("4"),
        word if ["st", "nd", "rd", "th"].iter().any(|ending| word.ends_with(ending)) => {
            Some(prose::plain_form(word)).filter(|plain| plain.bytes().all(|byte| byte.is_ascii_digit()))
        }
        _ => None,
    }
}

/// The text with digits for the numbers that it gives in words, and with its commas set apart.
fn with_digits(text: &str) -> String {
    let text = numbers::plain(text).unwrap_or_else(|_| text.into()).replace(',', " ,");
    // "twenty-three" and "two-thirds" are two words each.
    let words = text.split_whitespace().flat_map(|word| {
        let is_compound = word.split('-').all(|part| part.starts_with(char::is_alphabetic));
        word.split(move |sign| sign == '-' && is_compound)
    });
    let words = Vec::from_iter(words.map(|word| if matches!(word, "a" | "an") { "one" } else { word }));
    let (mut done, mut at) = (Vec::<String>::new(), 0);
    while let Some(word) = words.get(at) {
        let (number, length) = numbers::leading(&words[at..]).unzip();
        let follows_digits = at > 0 && words[at - 1].ends_with(|sign: char| sign.is_ascii_digit());
        match (number, done.last_mut()) {
            (Some(scale @ 100..), Some(last)) if follows_digits && length == Some(1) => {
                *last = format!("({last} * {scale})");
            }
            (Some(number), _) => done.push(number.to_string()),
            _ => done.push(ordinal(word).map_or(word.to_string(), |number| format!("{number} th"))),
        }
        at += length.unwrap_or(1);
    }
    done.join(" ")
}

/// The words of a text. What stands in brackets is one.
fn terms(text: &str) -> Vec<String> {
    let mut depth = 0;
    let words = text.split(|sign| {
        depth += i32::from(sign == '(') - i32::from(sign == ')');
        sign == ' ' && depth == 0
    });
    words.filter(|word| !matches!(*word, "" | "the")).map(String::from).collect()
}

fn is_operand(term: &str) -> bool {
    term == "pi" || term.contains(|sign: char| sign.is_ascii_digit())
}

/// `term` in brackets if it needs them, as "2+3" does.
fn as_one(term: &str) -> String {
    let is_open = term.trim_start_matches('-').contains(['+', '-', '*', '/']) && !term.ends_with(')');
    if is_open { format!("({term})") } else { term.into() }
}

fn fold_phrase(terms: &mut Vec<String>, phrase: &str, meaning: &str) {
    let parts = Vec::from_iter(phrase.split(' ').map(|part| part.replace('|', " ")));
    let fits =
        |(part, term): (&String, &String)| if part == "#" { is_operand(term) } else { prose::is_among(part, term) };
    while let Some(at) = terms.windows(parts.len()).position(|run| parts.iter().zip(run).all(fits)) {
        let operands = parts.iter().zip(&terms[at..]).filter(|(part, _)| *part == "#");
        let operands = Vec::from_iter(operands.map(|(_, term)| as_one(term)));
        // In one pass, since the user's text may have braces of its own.
        let fill = |piece: &str| match piece.split_once('}') {
            Some((place, rest)) => operands[place.parse::<usize>().expect("a constant")].clone() + rest,
            None => piece.into(),
        };
        let folded = meaning.split('{').map(fill).collect();
        terms.splice(at..at + parts.len(), [folded]);
    }
}

/// The sum, product or mean of a list of bare numbers. A small model would leave out a mean's brackets.
fn of_list(terms: &[&str]) -> Option<String> {
    let (name, list) = terms.split_first()?;
    let items = Vec::from_iter(list.iter().copied().filter(|term| !prose::is_among(", and of и", term)).map(as_one));
    if items.len() < 2 || !items.iter().all(|item| is_operand(item)) {
        return None;
    }
    match *name {
        "sum" | "add" | "сумма" | "сложи" => Some(items.join(" + ")),
        "product" | "multiply" | "произведение" => Some(items.join(" * ")),
        "average" | "mean" | "среднее" => Some(format!("({}) / {}", items.join(" + "), items.len())),
        _ => None,
    }
}

/// "2020-3-5" and "3/5/20" are dates, and "100/5/2" is a division.
fn is_date(text: &str) -> bool {
    let is_sign = |part: &&str| part.starts_with('0') || part.parse().is_ok_and(|year| dates::YEARS.contains(&year));
    ['-', '/'].into_iter().map(|mark| Vec::from_iter(text.split(mark))).any(|parts| {
        let numbers = Vec::from_iter(parts.iter().map(|part| part.parse::<u16>()));
        let [Ok(first), Ok(second), Ok(year)] = numbers[..] else { return false };
        parts.iter().any(is_sign) || (10..100).contains(&year) && first.min(second) <= 12 && first.max(second) <= 31
    })
}

fn arithmetic(terms: &[&str]) -> Option<String> {
    let are_joined = !terms.array_windows().any(|[a, b]| is_operand(a) && is_operand(b));
    let text = of_list(terms).or_else(|| are_joined.then(|| terms.join(" ")))?;
    let names = Vec::from_iter(text.split(|sign: char| !sign.is_alphabetic()).filter(|name| !name.is_empty()));
    let needs = if names.is_empty() && !text.ends_with('!') { 2 } else { 1 };
    let is_whole = numbers::find(&text).count() >= needs && !text.contains(',') && !terms.contains(&"round");
    (is_whole && !is_date(&text) && names.iter().all(|name| prose::is_among(NAMES, name))).then_some(text)
}

fn conversion(terms: &[&str]) -> Option<String> {
    let is_link = |term: &&str| prose::is_among("to in into as в", term);
    let (from, to) = if terms.first().is_some_and(|first| is_operand(first)) {
        let link = terms[..terms.len() - 1].iter().rposition(is_link)?;
        (&terms[..link], &terms[link + 1..])
    } else {
        // "How many feet are there in 3 miles"
        let is_link = |word: &&str| is_link(word) || prose::is_among("is are make", word);
        let link = terms.array_windows().position(|[word, next]| is_link(word) && is_operand(next))?;
        (&terms[link + 1..], &terms[..link])
    };
    let to = Vec::from_iter(to.iter().copied().filter(|term| !prose::is_among("many are is there 1", term)));
    let in_english = |terms: &[&str]| {
        let symbol = |term| Unit::named(term).filter(|_| !term.is_ascii()).map_or(term, |unit| unit.symbol());
        Vec::from_iter(terms.iter().copied().map(symbol)).join(" ")
    };
    let has_unit = from.iter().any(|term| term.contains(|sign: char| sign.is_alphabetic() || sign == '°'))
        || prose::is_among(NOTATIONS, to.first()?);
    (is_operand(from.first()?) && has_unit && !to.is_empty())
        .then(|| format!("{} to {}", in_english(from), in_english(&to)))
}

/// `text` with each word as `question` has it, since MW is not mW.
fn in_case_of(question: &str, text: &str) -> String {
    fn pieces(text: &str) -> impl Iterator<Item = &str> {
        text.as_bytes().chunk_by(|a, b| a.is_ascii_alphabetic() == b.is_ascii_alphabetic()).flat_map(str::from_utf8)
    }
    // A word that comes twice may differ in case, as in "100 Mb to MB".
    let mut asked = Vec::from_iter(pieces(question));
    let restore = |piece| {
        let at = asked.iter().position(|own| own.eq_ignore_ascii_case(piece)).filter(|_| piece != "to");
        at.map_or(piece, |at| asked.remove(at))
    };
    pieces(text).map(restore).collect()
}

/// Puts the value of the last calculation for "it", or before an opening operator.
fn refer_to(value: &str, terms: &mut Vec<String>) {
    if let Some(pointer) = terms.iter_mut().find(|term| prose::is_among("it that this result это результат", term))
    {
        *pointer = if value.starts_with('-') { format!("({value})") } else { value.into() };
    } else if let Some(at) = terms.iter().position(|term| !prose::is_among(FILLER, term))
        && ["+", "-", "*", "/"].contains(&terms[at].as_str())
    {
        terms.insert(at, value.into());
    }
}

/// The expressions that `question` may be, likeliest first. `previous` is the value of a calculation just before it.
pub(super) fn readings(question: &str, previous: Option<&str>) -> Vec<String> {
    let text = with_digits(question.to_lowercase().replace('’', "'").trim_end_matches(['?', '.', '=', ' ']));
    let mut terms = terms(&with_signs(&format!(" {text}")));
    if let Some(value) = previous {
        refer_to(value, &mut terms);
    }
    for (phrase, meaning) in PHRASES {
        fold_phrase(&mut terms, phrase, meaning);
    }
    let mut terms = Vec::from_iter(terms.iter().map(String::as_str).skip_while(|term| prose::is_among(FILLER, term)));
    while terms.pop_if(|term| prose::is_among(FILLER, term)).is_some() {}
    match arithmetic(&terms) {
        Some(expression) => vec![expression],
        None => conversion(&terms).map_or(Vec::new(), |text| vec![in_case_of(question, &text), text]),
    }
}
