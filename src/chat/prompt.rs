//! Turns a list of messages into a model's tokens.

use super::template::{Part, Rendered, Turn};
use super::{Model, reading};
use crate::Result;
use crate::message::{Kind, Message, Reply, ToolOutput, ToolSpec};

/// What a prompt has to teach the model.
#[derive(Clone, Copy)]
pub(crate) struct Lessons {
    /// The model chooses among the tools. If not, ruki does, and their names suffice.
    pub choosing: bool,
    /// Excerpts are read as [`reading`] has it.
    pub reading: bool,
    pub examples: bool,
}

/// All of a prompt that is not the conversation.
pub(crate) struct Prompt {
    model: Model,
    tools: Vec<ToolSpec>,
    /// The user's own instructions. They stand after the prefix, so they are never saved.
    system: Option<String>,
    pub lessons: Lessons,
}

impl Prompt {
    pub fn new(model: &Model, tools: Vec<ToolSpec>, system: Option<String>, lessons: Lessons) -> Result<Self> {
        let mut prompt = Self { model: model.clone(), tools, system, lessons };
        // A small context is better spent on the conversation.
        if prompt.render(&[], 0)?.prefix > model.context() / 2 {
            prompt.lessons = Lessons { reading: false, examples: false, ..lessons };
        }
        Ok(prompt)
    }

    /// How many tokens `text` takes as content.
    pub fn count(&self, text: &str) -> Result<usize> {
        Ok(self.model.tokenizer().encode(&self.model.dialect().escape(text))?.len())
    }

    /// Whether the reply to `outputs` is asked for as [`reading`] has it.
    pub fn extracts_from(&self, question: &str, outputs: &[ToolOutput]) -> bool {
        self.lessons.reading && reading::applies(question, outputs)
    }

    fn frame(&self, question: &str, outputs: &[ToolOutput]) -> Turn<'static> {
        let dialect = self.model.dialect();
        if !self.extracts_from(question, outputs) {
            return dialect.frame_results(question, outputs);
        }
        let passages = outputs.iter().filter(|output| output.kind == Kind::Excerpts).map(|output| output.text.as_str());
        Turn::new("user", dialect.escape(&reading::frame(&Vec::from_iter(passages).join("\n\n"), question)))
    }

    /// The prompt for the messages from `first` on.
    pub fn render(&self, messages: &[Message], first: usize) -> Result<Rendered> {
        let dialect = self.model.dialect();
        let mut turns: Vec<Turn> = dialect.preamble(&self.tools, self.lessons);
        let day = |date: &jiff::civil::Date| format!("Today is {}.", date.strftime("%A, %-d %B %Y"));
        let first_day = messages.iter().take(first + 1).rev().find_map(Message::date).as_ref().map(day);
        let notes: Vec<_> = first_day.into_iter().chain(self.system.iter().map(|text| dialect.escape(text))).collect();
        // What goes before the next question. A second system turn would make a model forget the first.
        let mut before = vec![Part::Boundary];
        if let [system] = &mut turns[..] {
            system.parts.extend(before.drain(..).chain(notes.iter().map(|note| Part::Text(format!("\n\n{note}")))));
        } else {
            before.extend(notes.iter().map(|note| Part::Text(format!("{note}\n\n"))));
        }
        let (mut question, messages) = ("", &messages[first..]);
        let is_anticipated =
            |index: usize| matches!(messages.get(index), Some(Message::Assistant(reply)) if reply.anticipated);
        for (index, message) in messages.iter().enumerate() {
            let mut turn = match message {
                Message::User { text, date } => {
                    question = text;
                    before.extend(date.filter(|_| index > 0).map(|date| Part::Text(day(&date) + "\n\n")));
                    // The results of a call that ruki made itself come with the question, which is so read once.
                    if is_anticipated(index + 1) {
                        continue;
                    }
                    Turn::new("user", dialect.escape(text))
                }
                Message::Assistant(_) if is_anticipated(index) => continue,
                Message::Assistant(Reply { tokens: Some(tokens), .. }) => {
                    Turn { role: "assistant", parts: vec![Part::Sampled(tokens)] }
                }
                Message::Assistant(Reply { text, calls, .. }) => {
                    let calls = if calls.is_empty() { String::new() } else { dialect.write_calls(calls) };
                    Turn::new("assistant", dialect.escape(text) + &calls)
                }
                Message::Results { outputs } => self.frame(question, outputs),
            };
            turn.parts.splice(..0, before.drain(..));
            turns.push(turn);
        }
        turns.extend((!before.is_empty()).then_some(Turn { role: "user", parts: before }));
        self.model.template().render(&turns)
    }
}
