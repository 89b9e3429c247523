//! Answers are checked against what the tools returned.

use ruki::message::{Kind, Place, Source, ToolOutput, ToolSpec};
use ruki::tools::{Tool, calculate};
use ruki::{Answer, Options, Script};
use serde_json::{Value, json};

use crate::support::*;

const CARD: &str = "Lived: 1886-1921.\nHeight: 176 cm.\nThe fee was 1 284,50 euros, paid on 2024-03-05.\n\
    He wrote: \"the giraffe walks by lake Chad\".";

fn card() -> Tool {
    let place = Place { line: 3, end_line: 6, heading: "Nikolai Gumilev".into(), ..Place::default() };
    let sources = vec![Source { path: "card.md".into(), place, quote: CARD.into(), ..Source::default() }];
    let output = ToolOutput { kind: Kind::Excerpts, sources, ..ToolOutput::text(CARD) };
    Tool::new(ToolSpec::new("card", "", Value::Null), move |_, _| output.clone()).read_only().local()
}

fn answer_with(question: &str, reply: &str, options: Options) -> Answer {
    ask(&mut agent(Script::new([&*call("card", "{}"), reply]), [card()], options), question).0
}

fn answer(question: &str, reply: &str) -> Answer {
    answer_with(question, reply, Options::default())
}

fn lines(answer: &Answer) -> Vec<usize> {
    answer.sources.iter().map(|source| source.place.line).collect()
}

#[test]
fn a_slip_is_put_right_before_it_is_shown() {
    for (reply, right, line) in [
        ("Gumilev was 178 cm tall.", "Gumilev was 176 cm tall.", 4),
        ("He stood 178 centimetres tall. That is all.", "He stood 176 centimetres tall.", 4),
        ("The fee was 1,248.50 euros.", "The fee was 1 284,50 euros.", 5),
        ("It was paid on March 6, 2024.", "It was paid on 2024-03-05.", 5),
        ("He wrote \"the giraffe wanders by lake Chad\".", "He wrote \"the giraffe walks by lake Chad\".", 6),
    ] {
        let answer = answer("Tell me about Gumilev.", reply);
        assert!(
            answer.text.starts_with(right) && answer.unsupported.is_empty() && lines(&answer) == [line],
            "{answer:?}"
        );
    }
    let unchecked = answer_with("How tall?", "He was 178 cm.", Options { grounding: false, ..Options::default() });
    assert_eq!((&*unchecked.text, &unchecked.unsupported[..]), ("He was 178 cm.", &["178".to_owned()][..]));
}

#[test]
fn the_model_goes_on_from_the_corrected_figure() {
    let script = Script::from_fn(|prompt| match prompt.contains("Height") {
        false => vec![call("card", "{}")],
        true => vec!["He was 178 cm. Surely 178 cm.".into(), "He was 176 cm. So says the card.".into()],
    });
    assert_eq!(
        ask(&mut agent(script, [card()], Options::default()), "How tall?").0.text,
        "He was 176 cm. So says the card."
    );
}

#[test]
fn other_spellings_of_a_figure_are_that_figure() {
    for reply in [
        "The fee was 1,284.50 euros.",
        "It was €1284.5.",
        "It was paid on 5 March 2024.",
        "1. The fee was paid on March 5th.",
    ] {
        let answer = answer("What about the fee?", reply);
        assert!(answer.text == reply && answer.unsupported.is_empty() && lines(&answer) == [5], "{answer:?}");
    }
}

#[test]
fn what_no_source_holds_stays_as_written_and_is_listed() {
    for (question, reply, listed) in [
        ("How long did he live?", "He lived 35 years.", "35"),
        ("How tall was he?", "He was 1.76 m tall.", "1.76"),
        ("Describe him.", "He was 176 cm and 70 kg.", "70"),
        ("Describe him.", "He was 176 cm, like Anna Gorenko.", "Anna Gorenko"),
        ("Was he 178 cm?", "He was not 178 cm but 176 cm.", "178"),
    ] {
        let answer = answer(question, reply);
        assert!(answer.text == reply && answer.unsupported == [listed] && answer.found, "{answer:?}");
    }
}

#[test]
fn a_card_that_lacks_the_fact_gives_not_found_and_nothing_else() {
    for (question, reply) in [
        ("What was Gumilev's weight?", "Gumilev weighed 70 kg."),
        ("What was Gumilev's weight?", "Gumilev weighed 176 kg."),
        ("What was Gumilev's weight?", "His weight was 176 cm."),
        ("What was Gumilev's weight?", "The result does not mention his weight, but he was 176 cm."),
        ("How tall was Gumilev's brother?", "His brother was 178 cm."),
        ("Whom did Gumilev marry?", "Gumilev married Anna Akhmatova."),
        ("What did Gumilev die of?", "Gumilev died of typhus."),
    ] {
        let answer = answer(question, reply);
        assert_eq!(
            (&*answer.text, answer.found, answer.from_memory),
            ("Not found in the archive.", false, false),
            "{reply}"
        );
        assert!(answer.sources.is_empty() && answer.unsupported.is_empty());
    }
    assert_eq!(answer("Сколько весил Гумилёв?", "Он весил 70 кг.").text, "Не найдено в архиве.");
}

#[test]
fn a_calculation_counts_only_with_known_operands() {
    let run = |expression, reply: &str| {
        ask(
            &mut agent(Script::new([&*sum(expression), reply]), [calculate()], Options::default()),
            "What is 48213 times 7919?",
        )
        .0
    };
    let slip = run("48213 * 7919", "48213 times 7919 is 381,798,847.");
    assert_eq!((&*slip.text, slip.unsupported.len()), ("48213 times 7919 is 381798747.", 0));
    assert_eq!(run("50 * 2", "It is 100.").unsupported, ["100"]);
}

#[test]
fn a_word_may_give_an_operand() {
    let unsupported = |question, expression, reply: &str| {
        ask(&mut agent(Script::new([&*sum(expression), reply]), [calculate()], Options::default()), question)
            .0
            .unsupported
    };
    assert!(unsupported("Average of 14, 19 and 33?", "(14 + 19 + 33) / 3", "It is 22.").is_empty());
    assert_eq!(unsupported("Average of 14, 19 and 33?", "(14 + 19 + 33) / 6", "It is 11."), ["11"]);
    assert!(unsupported("What is half of 914?", "914 / 2", "It is 457.").is_empty());
    assert_eq!(unsupported("What is a part of 914?", "914 / 2", "It is 457."), ["457"]);
}

#[test]
fn an_expression_that_ruki_reads_off_has_known_operands() {
    let unsupported = |reply| {
        let mut agent = anticipating(Script::new([reply]), [calculate()], Options::default());
        ask(&mut agent, "What is a third of seven hundred and forty-one?").0.unsupported
    };
    assert!(unsupported("741 divided by 3 is 247.").is_empty());
    assert_eq!(unsupported("It is 247, and 58 are left."), ["58"]);
}

#[test]
fn a_reply_that_only_retells_the_sum_gets_its_result() {
    let mut agent = anticipating(Script::new(["Subtract 12/100 of it."]), [calculate()], Options::default());
    assert!(ask(&mut agent, "Take 12 percent off 75.").0.text.ends_with("= 66"));
}

#[test]
fn a_result_does_not_vouch_for_its_own_arguments() {
    let written = call("echo", &json!({"text": "He was 178 cm."}).to_string().replace(':', ": "));
    assert_eq!(play(&[&written, "He was 178 cm."], [echo()], Options::default()).unsupported, ["178"]);
}
