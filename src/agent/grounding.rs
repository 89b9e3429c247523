//! Ties an answer to what the tools returned. The model never writes a path or a line.

use std::collections::HashSet;

use super::Answer;
use crate::message::{Message, Source, ToolOutput};
use crate::numbers;

const NOT_FOUND: [&str; 2] = ["Not found in the archive.", "Не найдено в архиве."];

/// ruki's own answer, if every look-up for the question has found nothing.
pub(super) fn not_found(turn: &[Message]) -> Option<&'static str> {
    let is_russian = turn[0].question()?.chars().any(|letter| ('а'..='я').contains(&letter));
    turn.iter().flat_map(Message::outputs).all(|output| output.not_found).then_some(NOT_FOUND[usize::from(is_russian)])
}

fn values(text: &str) -> impl Iterator<Item = (&str, String)> {
    numbers::find(text).map(|number| {
        let written = &text[number.place];
        let plain = number.plain.unwrap_or(written.into());
        (written, if plain.contains('.') { plain.trim_end_matches('0').trim_end_matches('.').into() } else { plain })
    })
}

fn stems(text: &str) -> HashSet<String> {
    let words = text.split(|sign: char| !sign.is_alphanumeric()).filter(|word| word.chars().count() > 2);
    words
        .map(|word| word.to_lowercase().chars().take(5).collect())
        .chain(values(text).map(|(_, value)| value))
        .collect()
}

pub(super) fn attach(answer: &mut Answer, messages: &[Message]) {
    let turn = &messages[messages.iter().rposition(|message| message.question().is_some()).unwrap_or(0)..];
    let question = turn[0].question().unwrap_or_default();
    let outputs: Vec<&ToolOutput> =
        turn.iter().flat_map(Message::outputs).filter(|output| !output.error && !output.not_found).collect();
    answer.from_memory = outputs.is_empty() && !NOT_FOUND.contains(&answer.text.as_str());
    answer.found = !outputs.is_empty() && !answer.text.is_empty();
    if !answer.found {
        return;
    }
    let known: HashSet<_> = outputs
        .iter()
        .map(|output| output.text.as_str())
        .chain([question])
        .flat_map(values)
        .map(|(_, value)| value)
        .collect();
    answer.unsupported =
        values(&answer.text).filter(|(_, value)| !known.contains(value)).map(|(written, _)| written.into()).collect();
    let (said, asked) = (stems(&answer.text), stems(question));
    let lines = outputs.iter().flat_map(|output| &output.sources).flat_map(|source| {
        (source.line..).zip(source.quote.lines()).map(|(line, text)| Source {
            line,
            end_line: line,
            quote: text.into(),
            ..source.clone()
        })
    });
    let score = |line: &Source| {
        stems(&line.quote).intersection(&said).map(|stem| if asked.contains(stem) { 1 } else { 10 }).sum::<usize>()
    };
    answer.sources.extend(lines.min_by_key(|line| std::cmp::Reverse(score(line))).filter(|line| score(line) > 0));
}
