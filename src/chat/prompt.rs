//! Turns a list of messages into a model's tokens.

use super::Model;
use super::template::{Part, Rendered, Turn};
use crate::Result;
use crate::message::{Message, Reply, ToolSpec};

/// All of a prompt that is not the conversation.
pub(crate) struct Prompt {
    model: Model,
    tools: Vec<ToolSpec>,
    /// The user's own instructions. They stand after the prefix, so they are never saved.
    system: Option<String>,
    with_examples: bool,
}

impl Prompt {
    pub fn new(model: &Model, tools: Vec<ToolSpec>, system: Option<String>) -> Result<Self> {
        let mut prompt = Self { model: model.clone(), tools, system, with_examples: true };
        // A small context is better spent on the conversation.
        prompt.with_examples = prompt.render(&[], 0)?.prefix <= model.context() / 2;
        Ok(prompt)
    }

    /// How many tokens `text` takes as content.
    pub fn count(&self, text: &str) -> Result<usize> {
        Ok(self.model.tokenizer().encode(&self.model.dialect().escape(text))?.len())
    }

    /// The prompt for the messages from `first` on.
    pub fn render(&self, messages: &[Message], first: usize) -> Result<Rendered> {
        let dialect = self.model.dialect();
        let mut turns: Vec<Turn> = dialect.preamble(&self.tools, self.with_examples);
        let day = |date: &jiff::civil::Date| format!("Today is {}.", date.strftime("%A, %-d %B %Y"));
        let first_day = messages.iter().take(first + 1).rev().find_map(Message::date).as_ref().map(day);
        let notes: Vec<_> = first_day.into_iter().chain(self.system.iter().map(|text| dialect.escape(text))).collect();
        if let [system] = &mut turns[..] {
            system.parts.push(Part::Boundary);
            system.parts.extend(notes.iter().map(|note| Part::Text(format!("\n\n{note}"))));
        } else {
            turns.push(Turn { role: "system", parts: vec![Part::Boundary, Part::Text(notes.join("\n\n"))] });
        }
        let mut question = "";
        for (index, message) in messages[first..].iter().enumerate() {
            turns.push(match message {
                Message::User { text, date } => {
                    question = text;
                    let new_day = date.filter(|_| index > 0).map(|date| day(&date) + "\n\n");
                    Turn::new("user", new_day.unwrap_or_default() + &dialect.escape(text))
                }
                Message::Assistant(Reply { tokens: Some(tokens), .. }) => {
                    Turn { role: "assistant", parts: vec![Part::Sampled(tokens)] }
                }
                Message::Assistant(Reply { text, calls, .. }) => {
                    let calls = if calls.is_empty() { String::new() } else { dialect.write_calls(calls) };
                    Turn::new("assistant", dialect.escape(text) + &calls)
                }
                Message::Results { outputs } => dialect.frame_results(question, outputs),
            });
        }
        self.model.template().render(&turns)
    }
}
