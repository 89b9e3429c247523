//! What the tools have returned and the user has said, sentence by sentence, and what that bears out.

use std::ops::Range;

use super::claims::{self, Claim, Value};
use crate::dates;
use crate::language::Language;
use crate::message::{Call, Kind, Message, Source, ToolOutput};
use crate::numbers::CURRENCIES;
use crate::prose::{self, is_same_word};
use crate::units::{Measure, Unit};

/// Beyond so many, almost any number is the sum or difference of two.
const MAX_OPERANDS: usize = 12;

/// A sentence of a result.
pub(super) struct Statement {
    pub text: String,
    pub source: Option<Source>,
    /// Its own, and those of its headings and its file's name.
    pub words: Vec<String>,
    pub figures: Vec<Claim>,
    /// The words of each name that has several.
    full_names: Vec<Vec<String>>,
    is_calculated: bool,
}

impl Statement {
    pub fn new(text: &str, title: &str, source: Option<Source>) -> Self {
        let whole = format!("{text}\n{title}");
        let mut figures = claims::figures(&whole);
        figures.extend(claims::spelled(text));
        let words = prose::word_list(&whole);
        let names = prose::names(&whole).into_iter().map(|name| prose::word_list(&whole[name]));
        let full_names = names.filter(|words| words.len() > 1).collect();
        Self { text: text.into(), source, words, figures, full_names, is_calculated: false }
    }

    pub fn has_word(&self, word: &str) -> bool {
        prose::has_form_of(&self.words, word)
    }

    /// Its folder and path.
    pub fn file(&self) -> Option<(&str, &str)> {
        self.source.as_ref().map(|source| (source.folder.as_str(), source.path.as_str()))
    }

    fn has_unit(&self, unit: Unit) -> bool {
        let signs = self.text.matches(|sign| CURRENCIES.contains(sign));
        let labels = self.figures.iter().map(|figure| &figure.label);
        self.words.iter().chain(labels).map(String::as_str).chain(signs).any(|word| Unit::named(word) == Some(unit))
    }

    pub fn holds(&self, claim: &Claim) -> bool {
        match &claim.value {
            Value::Name(words) => words.iter().all(|word| self.has_word(word)),
            Value::Quotation(words) => self.words.windows(words.len()).any(|run| run == words),
            _ => self.figures.iter().any(|own| bears_out(own, claim)),
        }
    }

    /// The figures that stand in its own text, each once.
    pub fn written_figures(&self) -> Vec<Claim> {
        let is_kept = |claim: &Claim| claim.is_figure() && self.figures.iter().any(|kept| kept.value == claim.value);
        claims::claims(&self.text).into_iter().filter(is_kept).collect()
    }
}

/// Whether `claim` is the figure `held`, or leaves out only its year or its last decimals.
fn bears_out(held: &Claim, claim: &Claim) -> bool {
    let is_physical = |unit: Unit| matches!(unit.measure, Measure::Length | Measure::Mass | Measure::Volume);
    match (&held.value, &claim.value) {
        // "Two tablets of 500 mg, twice a day from 2 May" says nothing of 2 mg.
        _ if held.is_count && claim.unit().is_some_and(is_physical) => false,
        (Value::Date { day, month, .. }, Value::Date { day: said_day, month: said_month, year: None }) => {
            (day, month) == (said_day, said_month)
        }
        _ if held.unit().zip(claim.unit()).is_some_and(|(held, said)| held != said) => false,
        (Value::Number(exact), Value::Number(said)) if exact != said => {
            let decimals = |number: &str| number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            let rounded = exact.parse().map(|exact: f64| format!("{exact:.0$}", decimals(said)));
            decimals(exact) > 3 && decimals(said) > 0 && rounded.as_ref() == Ok(said)
        }
        (held, said) => held == said,
    }
}

/// Whether two figures differ as a slip of the pen would make them: in a few digits.
fn is_slip(a: &str, b: &str) -> bool {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let end = a.bytes().skip(start).rev().zip(b.bytes().skip(start).rev()).take_while(|(a, b)| a == b).count();
    a.len().min(b.len()) > 2 && (a.len().max(b.len()) - start - end) * 2 <= a.len().max(b.len())
}

/// The expressions that ruki has read off questions: the user's words in figures.
fn read_off(messages: &[Message]) -> impl Iterator<Item = &str> {
    let calls = messages.array_windows().filter_map(|[before, after]| match (before, after.outputs()) {
        (Message::Assistant(reply), [output]) if reply.anticipated && output.kind == Kind::Calculation => {
            reply.calls.first()
        }
        _ => None,
    });
    calls.filter_map(|call| call.arguments["expression"].as_str())
}

pub(super) struct Evidence {
    pub statements: Vec<Statement>,
    /// The statements from this one on were returned for the current question.
    pub first_current: usize,
    /// The user's own words and the date. They may be repeated, and are no source.
    pub given: Statement,
    pub question: Statement,
}

impl Evidence {
    pub fn new(messages: &[Message]) -> Self {
        let dates = messages.iter().filter_map(Message::date).map(|date| date.strftime(dates::IN_FULL).to_string());
        let questions = || messages.iter().filter_map(Message::question);
        let given = questions().chain(read_off(messages)).map(String::from).chain(dates).collect::<Vec<_>>().join("\n");
        let question = Statement::new(questions().next_back().unwrap_or_default(), "", None);
        let mut this =
            Self { statements: Vec::new(), first_current: 0, given: Statement::new(&given, "", None), question };
        for [before, message] in messages.array_windows() {
            if before.question().is_some() {
                this.first_current = this.statements.len();
            }
            before.calls().iter().zip(message.outputs()).for_each(|(call, output)| this.add(call, output));
        }
        this
    }

    fn add(&mut self, call: &Call, output: &ToolOutput) {
        if !output.is_found() {
            return;
        }
        for source in &output.sources {
            let title = format!("{}\n{}", source.place.heading, source.path);
            let sentences = prose::sentences(&source.quote).into_iter().map(|range| source.part(range));
            self.statements.extend(sentences.map(|part| Statement::new(&part.quote.clone(), &title, Some(part))));
        }
        if !output.sources.is_empty() && output.kind != Kind::Plain {
            return;
        }
        // A result does not vouch for what its own call put in.
        let arguments = claims::figures(&call.arguments.to_string());
        let is_known = |claim: &Claim| self.given.holds(claim) || self.holds(claim);
        let is_calculated = output.kind == Kind::Calculation;
        // An average divides by the count of its other operands.
        let implied =
            [(100, self.given.text.contains('%')), (arguments.len().saturating_sub(1), self.given.has_word("average"))];
        let is_implied = |claim: &Claim| {
            implied.iter().any(|(number, is_given)| *is_given && claim.value == Value::Number(number.to_string()))
        };
        if is_calculated && !arguments.iter().all(|operand| is_known(operand) || is_implied(operand)) {
            return;
        }
        for range in prose::sentences(&output.text) {
            let mut statement = Statement { is_calculated, ..Statement::new(&output.text[range], "", None) };
            statement.figures.retain(|figure| arguments.iter().all(|argument| argument.value != figure.value));
            // The calculator shows 15% as 15/100, and that 100 is no result.
            if let Some((_, value)) = statement.text.rsplit_once(" = ").filter(|_| is_calculated) {
                let results = claims::figures(value);
                statement.figures.retain(|figure| results.iter().any(|result| result.value == figure.value));
            }
            self.statements.push(statement);
        }
    }

    pub fn current(&self) -> &[Statement] {
        &self.statements[self.first_current..]
    }

    pub fn has_word(&self, word: &str) -> bool {
        self.statements.iter().any(|statement| statement.has_word(word))
    }

    /// Words can only be compared within one language.
    pub fn is_in_language_of(&self, text: &str) -> bool {
        let language = Language::of(&self.question.text);
        language != Language::Other && language == Language::of(text)
    }

    /// Whether at least half of `words` come from the results.
    pub fn has_most_of(&self, words: &[String]) -> bool {
        words.iter().filter(|word| self.has_word(word)).count() * 2 >= words.len()
    }

    /// The telling words of `text` that the question lacks.
    pub fn new_words<'a>(&'a self, text: &'a str) -> impl Iterator<Item = String> {
        prose::telling_words(text).map(|(_, word)| word).filter(|word| !self.question.has_word(word))
    }

    /// Whether `name` is made of two people's, as "Ada Nair" of Ada Lang and Priya Nair.
    fn is_mixed(&self, name: &[String]) -> bool {
        let [first, last] = name else { return false };
        let known = || self.statements.iter().chain([&self.given]).flat_map(|statement| &statement.full_names);
        !known().any(|known| prose::has_form_of(known, first) && prose::has_form_of(known, last))
            && known().any(|known| known.first() == Some(first))
            && known().any(|known| known.last() == Some(last))
    }

    pub fn holds(&self, claim: &Claim) -> bool {
        match &claim.value {
            Value::Name(words) => {
                words.iter().all(|word| self.has_word(word) || self.given.has_word(word)) && !self.is_mixed(words)
            }
            _ => self.statements.iter().any(|statement| statement.holds(claim)),
        }
    }

    /// Whether a number looks worked out from those in the results: an age from two years, or
    /// metres from centimetres. It is the model's own, but no slip.
    pub fn is_derived(&self, claim: &Claim) -> bool {
        let number =
            |claim: &Claim| if let Value::Number(plain) = &claim.value { plain.parse::<f64>().ok() } else { None };
        let Some(said) = number(claim) else { return false };
        let figures: Vec<_> = self.current().iter().chain([&self.given]).flat_map(Statement::written_figures).collect();
        let is_converted = |held: &Claim| {
            let is_other_unit = held.unit().zip(claim.unit()).is_some_and(|(a, b)| a != b && a.measure == b.measure);
            is_other_unit
                && number(held).is_some_and(|held| {
                    ((said / held).log10().round() - (said / held).log10()).abs() < 1e-6 && held != said
                })
        };
        let is_combined = |a: &Claim, b: &Claim| {
            let is_age = a.unit().is_none()
                && b.unit().is_none()
                && claim.unit().is_none_or(|unit| unit.measure == Measure::Time);
            let results = number(a).zip(number(b)).map(|(a, b)| [a + b, a - b, a - b - f64::from(is_age)]);
            (is_age || a.unit() == claim.unit() && b.unit() == claim.unit())
                && a.place != b.place
                && results.is_some_and(|results| results.iter().any(|result| (result - said).abs() < 1e-6))
        };
        figures.iter().any(is_converted)
            || figures.len() <= MAX_OPERANDS && figures.iter().any(|a| figures.iter().any(|b| is_combined(a, b)))
    }

    /// Where `sentence` gives a document's amount a currency that nothing names, as a model does with a table's bare figures.
    pub fn made_up_currency(&self, sentence: &str, claim: &Claim) -> Option<Range<usize>> {
        let currency = claim.unit().filter(|unit| unit.measure == Measure::Money)?;
        let is_sourced = self.statements.iter().any(|statement| statement.source.is_some() && statement.holds(claim));
        let is_named = self.statements.iter().chain([&self.given]).any(|statement| statement.has_unit(currency));
        (is_sourced && !is_named).then(|| claim.label_place(sentence))
    }

    /// What `claim` should have been, as its source writes it, if exactly one thing fits its place.
    pub fn correction(&self, sentence: &str, claim: &Claim) -> Option<String> {
        let before = prose::telling_words(&sentence[..claim.place.start]).last().map(|(_, word)| word);
        let mut fitting: Vec<(bool, String)> = Vec::new();
        for statement in self.current() {
            if let Value::Quotation(said) = &claim.value {
                let words: Vec<_> = prose::words(&statement.text).collect();
                let is_alike = |run: &&[(_, String)]| {
                    run.iter().zip(said).filter(|((_, a), b)| a == *b).count() * 4 >= said.len() * 3
                };
                let runs = words.windows(said.len()).filter(is_alike);
                fitting.extend(runs.map(|run| (true, statement.text[run[0].0.start..run[run.len() - 1].0.end].into())));
                continue;
            }
            let follows = before.as_ref().is_none_or(|word| statement.has_word(word));
            // "His brother was 178 cm" is about what the source does not speak of.
            let is_elsewhere =
                !follows && !statement.is_calculated && before.as_ref().is_some_and(|word| self.given.has_word(word));
            for held in statement.written_figures().into_iter().filter(|_| !is_elsewhere) {
                let (is_close, same_unit) = match (&held.value, &claim.value) {
                    (Value::Number(a), Value::Number(b)) => (
                        is_slip(a, b),
                        held.unit().map_or(is_same_word(&held.label, &claim.label), |unit| claim.unit() == Some(unit)),
                    ),
                    (Value::Date { .. }, Value::Date { .. }) => (false, true),
                    _ => continue,
                };
                let is_bare = claim.label.is_empty() && matches!(claim.value, Value::Number(_));
                if is_close && (statement.is_calculated || same_unit && (follows || !is_bare))
                    || same_unit && follows && !is_bare
                {
                    fitting.push((is_close, statement.text[held.place].into()));
                }
            }
        }
        let any_close = fitting.iter().any(|(is_close, _)| *is_close);
        fitting.retain(|(is_close, _)| *is_close == any_close);
        let (_, first) = fitting.first()?;
        fitting.iter().all(|(_, other)| other == first).then(|| first.clone())
    }
}
