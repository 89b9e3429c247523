//! The model's own chat template, and the rule that only its text becomes markers.
//!
//! Content goes through the template with *escapes* in it: a Unicode noncharacter, a number and
//! another noncharacter. They stand for a marker's literal text, for tokens as they were sampled,
//! and for the end of the prefix that may be saved.

use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::civil::Date;
use serde_json::{Value, json};

use super::dialect::escape_tags;
use super::jinja::Jinja;
use crate::message::ToolSpec;
use crate::tokenizer::{Literals, Tokenizer};
use crate::{Error, Result};

const LITERAL: char = '\u{fdd0}';
const SAMPLED: char = '\u{fdd1}';
const BOUNDARY: char = '\u{fdd2}';
const END: char = '\u{fdd3}';
const ESCAPES: RangeInclusive<char> = LITERAL..=END;

fn without_escapes(text: &str) -> String {
    text.replace(|sign| ESCAPES.contains(&sign), "\u{fffd}")
}

pub(super) enum Part<'a> {
    Text(String),
    /// Its markers count. Whatever in it is not ruki's own has been [escaped](Template::escape).
    Marked(String),
    Sampled(&'a [u32]),
    /// All before this is ruki's own text, the same at every start.
    Boundary,
}

pub(super) struct Turn<'a> {
    pub role: &'static str,
    pub parts: Vec<Part<'a>>,
}

impl Turn<'_> {
    pub fn new(role: &'static str, text: impl Into<String>) -> Self {
        Self { role, parts: vec![Part::Text(text.into())] }
    }
}

/// What a template is given besides the turns.
#[derive(Clone, Copy, Default)]
pub(super) struct Setting<'a> {
    pub tools: &'a [ToolSpec],
    pub thinking: bool,
    pub day: Date,
}

/// A prompt, ready for the next reply.
pub(crate) struct Rendered {
    pub tokens: Vec<u32>,
    /// How many tokens stand before [`Part::Boundary`].
    pub prefix: usize,
}

pub(super) struct Template {
    jinja: Jinja,
    tokenizer: Arc<Tokenizer>,
    markers: Literals,
    /// What stands before a reply, with thinking off and on.
    headers: [String; 2],
    /// It tells the model of its tools, and has turns for their results.
    pub lists_tools: bool,
}

impl Template {
    pub fn new(source: &str, tokenizer: &Arc<Tokenizer>) -> Result<Self> {
        let markers =
            Literals::new(tokenizer.markers().map(|id| (tokenizer.decode(&[id]), id))).map_err(Error::Template)?;
        let (jinja, tokenizer) = (Jinja::new(source)?, Arc::clone(tokenizer));
        let mut this = Self { jinja, tokenizer, markers, headers: Default::default(), lists_tools: false };
        let question = [json!({"role": "user", "content": "?"})];
        for thinking in [false, true] {
            let [without, with] =
                [false, true].map(|replies| this.text(&question, Setting { thinking, ..Setting::default() }, replies));
            this.headers[usize::from(thinking)] = with?.strip_prefix(&without?).unwrap_or_default().into();
        }
        let tools = &[ToolSpec::new("ruki_probe", "", Value::Null)];
        let probed = this.text(&question, Setting { tools, ..Setting::default() }, true);
        Ok(Self { lists_tools: probed.is_ok_and(|text| text.contains("ruki_probe")), ..this })
    }

    pub fn header(&self, thinking: bool) -> &str {
        &self.headers[usize::from(thinking)]
    }

    /// Keeps `text` from holding a marker, or a tag of a call.
    pub fn escape(&self, text: &str) -> String {
        let text = without_escapes(text);
        let pieces = self.markers.split(&text).into_iter();
        let spelled = |marker: Option<u32>| marker.map(|id| format!("{LITERAL}{id}{END}")).unwrap_or_default();
        pieces.map(|(plain, marker)| escape_tags(plain) + &spelled(marker)).collect()
    }

    pub fn escape_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.escape(text).into(),
            Value::Array(items) => items.iter().map(|item| self.escape_json(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, value)| (self.escape(key), self.escape_json(value))).collect()
            }
            other => other.clone(),
        }
    }

    fn text(&self, messages: &[Value], Setting { tools, thinking, day }: Setting, replies: bool) -> Result<String> {
        let mut context = json!({
            "messages": messages,
            "add_generation_prompt": replies,
            "enable_thinking": thinking,
            "conversation_day": day,
            "bos_token": self.tokenizer.decode(self.tokenizer.bos.as_slice()),
            "eos_token": self.tokenizer.decode(&[self.tokenizer.eos]),
        });
        if !tools.is_empty() {
            let listed =
                tools.iter().map(|tool| json!({"type": "function", "function": self.escape_json(&json!(tool))}));
            context["tools"] = listed.collect();
            // SmolLM3's name for them.
            context["xml_tools"] = context["tools"].clone();
        }
        self.jinja.render(&context)
    }

    pub fn render(&self, turns: &[Turn], setting: Setting) -> Result<Rendered> {
        let (mut sampled, mut messages) = (Vec::new(), Vec::new());
        // Many templates insist that the user and the assistant take turns.
        for run in turns.chunk_by(|a, b| a.role == b.role && a.role != "tool") {
            let mut content = |part: &Part| match part {
                Part::Text(text) => self.escape(text),
                Part::Marked(text) => text.clone(),
                Part::Boundary => format!("{BOUNDARY}0{END}"),
                Part::Sampled(tokens) => {
                    sampled.push(tokens.to_vec());
                    format!("{SAMPLED}{}{END}", sampled.len() - 1)
                }
            };
            let contents: Vec<String> = run.iter().map(|turn| turn.parts.iter().map(&mut content).collect()).collect();
            messages.push(json!({"role": run[0].role, "content": contents.join("\n\n")}));
        }
        let (mut text, header) = (self.text(&messages, setting, true)?, self.header(setting.thinking));
        // Templates rewrite the thinking tags before earlier replies, which would make the model read those again.
        if let Some((plain, _)) = header.split_once("<think>") {
            for rewritten in [plain.to_owned(), format!("{plain}<think>\n\n</think>\n\n")] {
                text = text.replace(&format!("{rewritten}{SAMPLED}"), &format!("{header}{SAMPLED}"));
            }
        }
        self.encode(&text, &sampled)
    }

    /// The tokens of a prompt that its writer has given its markers.
    pub fn encode_raw(&self, text: &str) -> Result<Rendered> {
        self.encode(&without_escapes(text), &[])
    }

    fn encode(&self, text: &str, sampled: &[Vec<u32>]) -> Result<Rendered> {
        let (tokenizer, mut tokens, mut prefix) = (&self.tokenizer, Vec::new(), None);
        for (mut rest, marker) in self.markers.split(text) {
            let (mut plain, mut begins) = (String::new(), true);
            while let Some((before, after)) = rest.split_once(END) {
                let digits = before.trim_end_matches(|sign: char| sign.is_ascii_digit()).len();
                let (mut signs, number) = (before[..digits].chars(), before[digits..].parse().unwrap_or(u32::MAX));
                let kind = signs.next_back();
                (plain, rest) = (plain + signs.as_str(), after);
                if kind == Some(LITERAL) {
                    plain += &tokenizer.decode(&[number]);
                    continue;
                }
                tokens.extend(tokenizer.encode_prompt(&plain, begins)?);
                begins &= std::mem::take(&mut plain).is_empty();
                match kind {
                    Some(SAMPLED) => tokens.extend(sampled.get(number as usize).into_iter().flatten()),
                    _ => _ = prefix.get_or_insert(tokens.len()),
                }
            }
            tokens.extend(tokenizer.encode_prompt(&(plain + rest), begins)?.into_iter().chain(marker));
        }
        let bos = tokenizer.bos.filter(|bos| tokenizer.adds_bos && tokens.first() != Some(bos));
        let prefix = prefix.map_or(0, |prefix| prefix + bos.iter().len());
        Ok(Rendered { tokens: bos.into_iter().chain(tokens).collect(), prefix })
    }
}
