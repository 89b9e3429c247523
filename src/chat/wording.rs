//! ruki's own words to a model. Where the template says nothing of tools, they also teach the call
//! format and frame the results. Those were chosen by measurement on SmolLM2.

use serde_json::{Map, Value, json};

use super::dialect::Syntax;
use super::json::dumps;
use super::template::{Part, Template, Turn};
use super::{Lessons, reading};
use crate::language::Language;
use crate::message::{Call, Kind, ToolOutput, ToolSpec};

const NAME: &str = "You are ruki, a helpful assistant.";
/// The label of a reply among the examples.
pub(super) const SPEAKER: &str = "Assistant";
/// The reply to a turn that only gives the date. A small model would answer later requests with an "OK." too.
pub(super) const NOTED: &str = "What can I do for you?";
const NO_MEMORY: &str = "Never state a fact or do arithmetic from memory when a tool can give it.";
const NO_MENTAL_ARITHMETIC: &str = "Never do arithmetic from memory.";
/// Unless it reads this last, a small model asks the calculator how long cats live.
const FROM_MEMORY: &str = "\n\nUser: How many keys does a piano have?\nAssistant: A piano has 88 keys.\n\n\
    Most questions need no tool. Answer those in plain words, from what you know.";
const SMALL_TALK: &str = "For small talk, writing and advice, reply in plain words.";
const FOR_CLIENTS: &str = "You are an expert at calling functions. You get a question and a set of functions. \
    Make one or more function calls to do all that the question asks. \
    If no function is suitable, make no call, and answer in plain words.";
/// Requests that need no tool. Without them a small model calls one for everything.
const PLAIN_EXAMPLES: [(&str, &str); 3] = [
    ("Hello, who are you?", "Hello! I am ruki, an assistant that runs on this computer."),
    ("Write a short rhyme about rain.", "The rain is tapping on the pane,\nAnd sings the garden green again."),
    ("Any tips for sleeping better?", "Keep regular hours, and keep the bedroom dark and cool."),
];

/// For a template that lists the tools itself.
pub(super) fn listed_preamble(has_tools: bool) -> Turn<'static> {
    Turn::new("system", if has_tools { format!("{NAME} {NO_MEMORY} {SMALL_TALK}") } else { NAME.into() })
}

/// What follows the last result, for a template that has turns for results.
pub(super) fn after_results(question: &str) -> String {
    let language = Language::of(question);
    format!(
        "\n\nIf the results suffice, answer from them alone, briefly, in {}. If nothing can answer, say only \"{}\"",
        language.name(),
        language.labels().not_found
    )
}

fn python_type(schema: &Value) -> Option<String> {
    let names = [
        ("string", "str"),
        ("integer", "int"),
        ("number", "float"),
        ("boolean", "bool"),
        ("array", "List"),
        ("object", "Dict"),
    ];
    let (_, name) = names.into_iter().find(|(known, _)| schema["type"] == *known)?;
    Some(python_type(&schema["items"]).map_or(name.into(), |items| format!("{name}[{items}]")))
}

/// A tool with its parameters one level up. Given a JSON Schema, a small model copies `type` and
/// `properties` into its arguments, and overlooks which are optional.
fn flat_description(ToolSpec { name, description, parameters, .. }: &ToolSpec) -> Value {
    let Some(properties) = parameters["properties"].as_object() else {
        return json!({"name": name, "description": description, "parameters": parameters});
    };
    let flatten = |(name, schema): (&String, &Value)| {
        let mut rest = schema.as_object().cloned().unwrap_or_default();
        let known = python_type(schema).inspect(|_| _ = rest.shift_remove("type"));
        let is_required = parameters["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
        let kind = known.unwrap_or("Any".into()) + if is_required { "" } else { ", optional" };
        let mut flat =
            Map::from_iter(rest.shift_remove_entry("description").into_iter().chain([("type".into(), kind.into())]));
        rest.retain(|key, value| key != "title" && !(key == "items" && *value == json!({"type": value["type"]})));
        flat.extend(rest);
        (name.clone(), Value::Object(flat))
    };
    let mut flat = json!({"name": name, "description": description, "parameters": Value::from_iter(properties.iter().map(flatten))});
    for key in ["$defs", "definitions"].into_iter().filter(|key| parameters[key].is_object()) {
        flat[key] = parameters[key].clone();
    }
    flat
}

/// Writes the prompt for a template that knows no tools.
pub(super) struct Teacher<'a> {
    pub template: &'a Template,
    pub syntax: &'a dyn Syntax,
    pub lessons: Lessons,
}

impl Teacher<'_> {
    /// The tools' examples in turn, with a plain one after every other, so that no kind comes last.
    fn examples(&self, tools: &[ToolSpec]) -> Vec<(String, String)> {
        let most = tools.iter().map(|tool| tool.examples.len()).max().unwrap_or(0);
        let calls = (0..most).flat_map(|at| tools.iter().filter_map(move |tool| Some((tool, tool.examples.get(at)?))));
        let mut examples = Vec::from_iter(calls.map(|(tool, example)| {
            let arguments = self.template.escape_json(&example.arguments);
            let call = Call { id: String::new(), name: tool.name.clone(), arguments };
            (self.template.escape(&example.question), self.syntax.write("", &[call]))
        }));
        let count = examples.len();
        for (at, (question, answer)) in PLAIN_EXAMPLES.into_iter().enumerate().take(count).rev() {
            examples.insert(at * count / PLAIN_EXAMPLES.len().min(count), (question.into(), answer.into()));
        }
        examples
    }

    /// ruki's own turns at the start of every conversation. The first is the system's.
    pub fn preamble(&self, tools: &[ToolSpec]) -> Vec<Turn<'static>> {
        let marked = |role, text| Turn { role, parts: vec![Part::Marked(text)] };
        let (lessons, outline) = (self.lessons, self.syntax.outline());
        if !lessons.as_ruki {
            let listed = self.template.escape(&dumps(&tools.iter().map(flat_description).collect()));
            let form = self.syntax.sample();
            let system = format!(
                "{FOR_CLIENTS}\n\nCalls MUST be in this format, with NO other text:\n{form}\n\nYou have access to these tools:\n<tools>{listed}</tools>"
            );
            return vec![marked("system", system)];
        }
        let describe = |tool: &ToolSpec| {
            let parameters = tool.parameters["properties"].as_object().into_iter().flat_map(|all| all.keys().cloned());
            let brief = format!("{}({}): {}", tool.name, Vec::from_iter(parameters).join(", "), tool.description);
            self.template.escape(&if lessons.choosing { dumps(&json!(tool)) } else { brief })
        };
        let listed = Vec::from_iter(tools.iter().map(describe)).join("\n");
        let calling = format!("To call tools, reply with {outline} and nothing else.");
        let rules = if lessons.remembering {
            format!("{NO_MENTAL_ARITHMETIC} {calling}")
        } else {
            format!("{NO_MEMORY} {calling} {SMALL_TALK}")
        };
        let mut system = format!("{NAME} You have these tools:\n{listed}\n{rules}");
        let mut turns = Vec::from_iter(reading::examples().filter(|_| lessons.reading));
        // Where these examples come last, a reply tends to begin with their "You:". Before others, "You" does better.
        let speaker = if lessons.reading { "You" } else { SPEAKER };
        for (question, reply) in self.examples(tools).into_iter().filter(|_| lessons.examples) {
            // The model takes after the turns that it read last.
            if lessons.reading && lessons.choosing {
                turns.extend([marked("user", question), marked("assistant", reply)]);
            } else {
                system += &format!("\n\nUser: {question}\n{speaker}: {reply}");
            }
        }
        if lessons.remembering {
            system += FROM_MEMORY;
        }
        [marked("system", system)].into_iter().chain(turns).collect()
    }

    /// The user's turn that brings results.
    pub fn frame(&self, question: &str, outputs: &[ToolOutput]) -> String {
        let mut text = String::new();
        for output in outputs {
            text += &format!("{}: {}\n\n", if output.error { "Error" } else { "Result" }, output.with_total());
        }
        text += match outputs {
            _ if outputs.iter().any(|output| output.error) => {
                "Correct the call if you can, or else say what went wrong. I asked"
            }
            _ if !self.lessons.as_ruki => "Use this to answer, and call another tool only if it is needed",
            [output] if output.kind == Kind::Document => "Using only this result, answer in a few sentences",
            [_] => "Using only this result, answer in one plain sentence",
            _ => "Using only these results, answer in plain words",
        };
        format!("{text}: {question}{}", in_its_language(question))
    }
}

/// The prompt is in English, so only another language needs asking for.
pub(super) fn in_its_language(question: &str) -> String {
    match Language::of(question) {
        Language::English => String::new(),
        other => format!("\nAnswer in {}.", other.name()),
    }
}
