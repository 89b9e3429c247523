//! Turns a list of messages into a model's tokens.

use jiff::civil::Date;

use super::lean::Place;
use super::template::{Part, Rendered, Setting, Turn};
use super::wording::{self, Teacher};
use super::{Lean, Model, reading};
use crate::Result;
use crate::message::{Call, Kind, Message, Reply, ToolOutput, ToolSpec};

/// What a prompt has to teach the model.
#[derive(Clone, Copy)]
pub(crate) struct Lessons {
    /// The model is told that it is ruki, and how to answer from results.
    pub as_ruki: bool,
    /// The model chooses among the tools. If not, ruki does, and their names suffice.
    pub choosing: bool,
    /// Excerpts are read as [`reading`] has it.
    pub reading: bool,
    /// No tool has facts to give, so a question that none claims is answered from memory.
    pub remembering: bool,
    pub examples: bool,
    pub thinking: bool,
}

/// All of a prompt that is not the conversation.
pub(crate) struct Prompt {
    model: Model,
    tools: Vec<ToolSpec>,
    /// The user's own instructions. They stand after the prefix, so they are never saved.
    system: Option<String>,
    pub lessons: Lessons,
    /// For a template that prints the date, in a conversation that has none.
    created: Date,
}

const TODAY_IS: &str = "Today is";

/// It has no punctuation, since every start evaluates these tokens.
fn today(date: Date) -> String {
    format!("{TODAY_IS} {}", date.strftime("%A %-d %B %Y"))
}

impl Prompt {
    pub fn new(
        model: &Model,
        tools: Vec<ToolSpec>,
        system: Option<String>,
        lessons: Lessons,
        created: Date,
    ) -> Result<Self> {
        // A model that was trained on tool results reads them best in the form that it knows.
        let lessons = Lessons { reading: lessons.reading && !model.knows_tools(), ..lessons };
        let mut prompt = Self { model: model.clone(), tools, system, lessons, created };
        // A small context is better spent on the conversation.
        if lessons.as_ruki && prompt.render(&[], 0)?.prefix > model.context() / 2 {
            prompt.lessons = Lessons { reading: false, examples: false, ..lessons };
        }
        Ok(prompt)
    }

    /// How many tokens `text` takes as content.
    pub fn count(&self, text: &str) -> Result<usize> {
        Ok(self.model.tokenizer().encode(&super::dialect::escape_tags(text))?.len())
    }

    /// Whether the reply to `outputs` is asked for as [`reading`] has it.
    pub fn extracts_from(&self, question: &str, outputs: &[ToolOutput]) -> bool {
        self.lessons.reading && reading::applies(question, outputs)
    }

    /// Whether the template opens the thinking tags for the model.
    pub fn opens_thinking(&self) -> bool {
        self.model.template().header(self.lessons.thinking).trim_end().ends_with("<think>")
    }

    /// `is_unclaimed` if every tool has declined the question.
    pub fn leans(&self, is_unclaimed: bool) -> Vec<Lean> {
        let syntax = self.model.syntax();
        if !self.lessons.as_ruki && !self.tools.is_empty() {
            return syntax.leans().into();
        }
        let unlikely_call = is_unclaimed.then_some(Lean { place: Place::Start, towards: syntax.opening(), by: -3.0 });
        // The model must not copy the examples' labels unasked.
        let labels = match self.teacher() {
            _ if self.lessons.reading => vec![reading::LEAD, reading::SENTENCE.trim_start()],
            Some(_) if !self.tools.is_empty() => vec![wording::SPEAKER],
            _ => Vec::new(),
        };
        let labels = labels.into_iter().map(|towards| Lean { place: Place::LineStart, towards, by: -8.0 });
        unlikely_call.into_iter().chain(labels).collect()
    }

    /// `None` where the template presents tools itself.
    fn teacher(&self) -> Option<Teacher<'_>> {
        let (template, syntax) = (self.model.template(), self.model.syntax());
        (!self.model.knows_tools()).then_some(Teacher { template, syntax, lessons: self.lessons })
    }

    fn results(&self, question: &str, outputs: &[ToolOutput]) -> Vec<Turn<'static>> {
        if self.extracts_from(question, outputs) {
            let passages = outputs.iter().filter(|output| output.kind == Kind::Excerpts);
            let passages = Vec::from_iter(passages.map(|output| output.text.as_str())).join("\n\n");
            return vec![Turn::new("user", reading::frame(&passages, question) + &wording::in_its_language(question))];
        }
        if let Some(teacher) = self.teacher() {
            return vec![Turn::new("user", teacher.frame(question, outputs))];
        }
        let turn = |output: &ToolOutput| {
            Turn::new("tool", format!("{}{}", if output.error { "Error: " } else { "" }, output.with_total()))
        };
        let mut turns: Vec<_> = outputs.iter().map(turn).collect();
        if let Some(last) = turns.last_mut().filter(|_| self.lessons.as_ruki) {
            last.parts.push(Part::Text(wording::after_results(question)));
        }
        turns
    }

    fn reply<'a>(&self, Reply { text, calls, tokens, .. }: &'a Reply) -> Turn<'a> {
        let template = self.model.template();
        let escaped = |call: &Call| Call {
            name: template.escape(&call.name),
            arguments: template.escape_json(&call.arguments),
            id: String::new(),
        };
        let part = match tokens {
            Some(tokens) => Part::Sampled(tokens),
            None if calls.is_empty() => Part::Text(text.clone()),
            // Several templates drop calls that are given apart, or refuse more than one.
            None => Part::Marked(
                self.model.syntax().write(&template.escape(text), &Vec::from_iter(calls.iter().map(escaped))),
            ),
        };
        Turn { role: "assistant", parts: vec![part] }
    }

    /// The turns before the conversation, and what goes before its first question.
    fn opening(&self, day: Option<Date>) -> (Vec<Turn<'static>>, Vec<Part<'static>>) {
        let mut turns = match self.teacher().filter(|_| !self.tools.is_empty()) {
            Some(teacher) => teacher.preamble(&self.tools),
            None if self.lessons.as_ruki => vec![wording::listed_preamble(!self.tools.is_empty())],
            None => Vec::new(),
        };
        let notes: Vec<_> = day.map(today).into_iter().chain(self.system.clone()).collect();
        let parts = |text: String| {
            // The words before the date never change, and so belong in the prefix.
            let (lasting, rest) = text.split_at(day.and(text.find(TODAY_IS)).map_or(0, |at| at + TODAY_IS.len()));
            let boundary = self.lessons.as_ruki.then_some(Part::Boundary);
            Vec::from_iter([Part::Text(lasting.into())].into_iter().chain(boundary).chain([Part::Text(rest.into())]))
        };
        match &mut turns[..] {
            [] => turns.extend((!notes.is_empty()).then(|| Turn::new("system", notes.join("\n\n")))),
            // A template may list the tools after the system's text, and they belong in the prefix.
            [system] if self.system.is_some() || !self.model.knows_tools() => {
                system.parts.extend(parts(notes.iter().flat_map(|note| ["\n\n", note]).collect()));
            }
            // A second system turn would make a model forget the first.
            _ => return (turns, parts(notes.iter().flat_map(|note| [note, "\n\n"]).collect())),
        }
        (turns, Vec::new())
    }

    /// The prompt for the messages from `first` on.
    pub fn render(&self, messages: &[Message], first: usize) -> Result<Rendered> {
        let day = messages.iter().take(first + 1).rev().find_map(Message::date);
        let ((mut turns, mut before), mut question, messages) = (self.opening(day), "", &messages[first..]);
        // Where ruki frames results, those of a call that it made itself come with the question, which is so read once.
        let is_hidden = |index: usize| {
            !self.model.knows_tools()
                && matches!(messages.get(index), Some(Message::Assistant(reply)) if reply.anticipated)
        };
        for (index, message) in messages.iter().enumerate() {
            let mut new = match message {
                Message::User { text, date } => {
                    question = text;
                    before.extend(date.filter(|_| index > 0).map(|date| Part::Text(today(date) + "\n\n")));
                    if is_hidden(index + 1) {
                        Vec::new()
                    } else if self.lessons.reading && !before.is_empty() {
                        // A small model would take a date right before a short request for its subject.
                        vec![Turn::new("user", ""), Turn::new("assistant", wording::NOTED), Turn::new("user", text)]
                    } else {
                        vec![Turn::new("user", text)]
                    }
                }
                Message::Assistant(reply) => Vec::from_iter((!is_hidden(index)).then(|| self.reply(reply))),
                Message::Results { outputs } => self.results(question, outputs),
            };
            if let Some(turn) = new.first_mut() {
                turn.parts.splice(..0, before.drain(..));
            }
            turns.extend(new);
        }
        turns.extend(messages.is_empty().then_some(Turn { role: "user", parts: before }));
        let tools = if self.model.knows_tools() { &self.tools[..] } else { &[] };
        let setting = Setting { tools, thinking: self.lessons.thinking, day: day.unwrap_or(self.created) };
        self.model.template().render(&turns, setting)
    }
}
