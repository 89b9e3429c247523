//! SmolLM2's calls: one `<tool_call>` block that holds a JSON array. Its tags are ordinary text,
//! its template ignores tools, and it has no form for results, so the wording here is ruki's own.

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::dialect::{Dialect, Opener, Written};
use super::json::dumps;
use super::template::Turn;
use super::{Lessons, reading};
use crate::message::{Call, Kind, ToolOutput, ToolSpec};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
const BEFORE_NAME: &str = r#"{"name": ""#;
const AFTER_NAME: &str = r#"", "arguments": "#;

const PLAIN_PROMPT: &str = "You are ruki, a helpful assistant.";
const TOOLS_PROMPT: &str = "You are ruki, a helpful assistant. You have these tools:";
const RULES: &str = "Never state a fact or do arithmetic from memory when a tool can give it. To call tools, reply with \
    <tool_call>[{\"name\": ..., \"arguments\": {...}}]</tool_call> and nothing else. \
    For small talk, writing and advice, reply in plain words.";
/// Requests that need no tool. Without them a small model calls one for everything.
const PLAIN_EXAMPLES: [(&str, &str); 3] = [
    ("Hello, who are you?", "Hello! I am ruki, an assistant that runs on this computer."),
    ("Write a short rhyme about rain.", "The rain is tapping on the pane,\nAnd sings the garden green again."),
    ("Any tips for sleeping better?", "Keep regular hours, and keep the bedroom dark and cool."),
];

pub(super) struct ArrayDialect;

impl ArrayDialect {
    fn block<'a>(&self, calls: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
        let calls = calls.map(|(name, arguments)| json!({"name": name, "arguments": arguments})).collect();
        format!("{OPEN}{}{CLOSE}", self.escape(&dumps(&calls)))
    }

    /// The tools' examples in turn, with a plain one after every other, so that no kind comes last.
    fn examples(&self, tools: &[ToolSpec]) -> Vec<(String, String)> {
        let most = tools.iter().map(|tool| tool.examples.len()).max().unwrap_or(0);
        let calls = (0..most).flat_map(|at| tools.iter().filter_map(move |tool| Some((tool, tool.examples.get(at)?))));
        let mut examples: Vec<_> = calls
            .map(|(tool, example)| {
                (self.escape(&example.question), self.block([(tool.name.as_str(), &example.arguments)].into_iter()))
            })
            .collect();
        let count = examples.len();
        for (at, (question, answer)) in PLAIN_EXAMPLES.into_iter().enumerate().take(count).rev() {
            examples.insert(at * count / PLAIN_EXAMPLES.len().min(count), (question.into(), answer.into()));
        }
        examples
    }
}

impl Dialect for ArrayDialect {
    fn preamble(&self, tools: &[ToolSpec], lessons: Lessons) -> Vec<Turn<'static>> {
        if tools.is_empty() {
            return vec![Turn::new("system", PLAIN_PROMPT)];
        }
        let describe = |tool: &ToolSpec| {
            let parameters = tool.parameters["properties"].as_object().into_iter().flat_map(|all| all.keys().cloned());
            let brief = format!("{}({}): {}", tool.name, Vec::from_iter(parameters).join(", "), tool.description);
            self.escape(&if lessons.choosing { dumps(&json!(tool)) } else { brief })
        };
        let mut system = format!("{TOOLS_PROMPT}\n{}\n{RULES}", Vec::from_iter(tools.iter().map(describe)).join("\n"));
        let mut turns = Vec::from_iter(reading::examples().filter(|_| lessons.reading));
        for (question, reply) in self.examples(tools).into_iter().filter(|_| lessons.examples) {
            // The model takes after the turns that it read last.
            if lessons.reading && lessons.choosing {
                turns.extend([Turn::new("user", question), Turn::new("assistant", reply)]);
            } else {
                system += &format!("\n\nUser: {question}\nYou: {reply}");
            }
        }
        [Turn::new("system", system)].into_iter().chain(turns).collect()
    }

    fn escape(&self, text: &str) -> String {
        let tags = [OPEN, CLOSE, "<tool_response>", "</tool_response>"];
        tags.into_iter().fold(text.to_owned(), |text, tag| text.replace(tag, &format!("&lt;{}", &tag[1..])))
    }

    fn write_calls(&self, calls: &[Call]) -> String {
        self.block(calls.iter().map(|call| (call.name.as_str(), &call.arguments)))
    }

    fn frame_results(&self, question: &str, outputs: &[ToolOutput]) -> Turn<'static> {
        let mut text = String::new();
        for output in outputs {
            text += &format!(
                "{}: {}\n\n",
                if output.error { "Error" } else { "Result" },
                self.escape(&output.with_total())
            );
        }
        text += match outputs {
            _ if outputs.iter().any(|output| output.error) => {
                "Correct the call if you can, or else say what went wrong. I asked: "
            }
            [output] if output.kind == Kind::Document => "Using only this result, answer in a few sentences: ",
            [_] => "Using only this result, answer in one plain sentence: ",
            _ => "Using only these results, answer in plain words: ",
        };
        Turn::new("user", text + &self.escape(question))
    }

    fn openers(&self, tools: &[ToolSpec]) -> Vec<Opener> {
        let tagged = ["[", "{"].map(|next| Opener {
            pieces: vec![OPEN.into(), next.into()],
            canonical: format!("{OPEN}{next}"),
            bare: false,
        });
        let bare = tools.iter().flat_map(|ToolSpec { name, .. }| {
            ["", "["].map(|list| {
                let quoted = format!("\"{name}\"");
                let pieces = [list, "{", "\"name\"", ":", &quoted].into_iter().filter(|piece| !piece.is_empty());
                let canonical = format!("{list}{BEFORE_NAME}{name}\"");
                Opener { pieces: pieces.map(String::from).collect(), canonical, bare: true }
            })
        });
        tagged.into_iter().chain(bare).collect()
    }

    fn rules(&self, tools: &[(&str, &str)], max_calls: usize) -> String {
        let call =
            |(name, rule): &(&str, &str)| format!("{} {rule}", json!(format!("{BEFORE_NAME}{name}{AFTER_NAME}")));
        let more = if max_calls > 1 { format!(r#"(", " call){{0,{}}}"#, max_calls - 1) } else { String::new() };
        format!(
            r#"call: ({}) "}}"
list: "[" call {more} "]"
calls: "{OPEN}" list "{CLOSE}"
opened: calls | "{OPEN}" ("[" "]" | call) "{CLOSE}" | list | call
"#,
            tools.iter().map(call).collect::<Vec<_>>().join(" | ")
        )
    }

    fn parse<'a>(&self, mut text: &'a str) -> Vec<Written<'a>> {
        let mut calls = Vec::new();
        while let Some((name, rest)) = text.split_once(BEFORE_NAME).and_then(|(_, rest)| rest.split_once(AFTER_NAME)) {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            let end = if matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { rest.len() };
            calls.push(Written { name, arguments: &rest[..end] });
            text = &rest[end..];
        }
        calls
    }
}
