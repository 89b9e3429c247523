//! The model's own chat template, and the rule that only its text becomes markers.
//!
//! Content goes through the template with *escapes* in it: a Unicode noncharacter, a number and
//! another noncharacter. They stand for a marker's literal text, for tokens as they were sampled,
//! and for the end of the prefix that may be saved.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use regex::{Captures, Regex};
use serde_json::json;

use crate::error::first_line;
use crate::tokenizer::Tokenizer;
use crate::{Error, Result};

const LITERAL: char = '\u{fdd0}';
const SAMPLED: char = '\u{fdd1}';
const BOUNDARY: char = '\u{fdd2}';
const END: char = '\u{fdd3}';
/// A template is a program that came with the model. This is ample for thousands of messages.
const FUEL: u64 = 20_000_000;

pub(super) enum Part<'a> {
    Text(String),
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

/// A prompt, ready for the next reply.
pub(crate) struct Rendered {
    pub tokens: Vec<u32>,
    /// How many tokens stand before [`Part::Boundary`].
    pub prefix: usize,
}

pub(super) struct Template {
    environment: Environment<'static>,
    tokenizer: Arc<Tokenizer>,
    markers: HashMap<String, u32>,
    /// Finds a marker or an escape.
    special: Regex,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Template(first_line(&error))
}

impl Template {
    pub fn new(source: &str, tokenizer: &Arc<Tokenizer>) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(failed)?);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        let raise = |message: String| Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, message));
        environment.add_function("raise_exception", raise);
        environment.add_template_owned("chat", source.to_owned()).map_err(failed)?;

        let markers: HashMap<_, _> = tokenizer.markers().map(|id| (tokenizer.decode(&[id]), id)).collect();
        let mut literals: Vec<_> = markers.keys().collect();
        literals.sort_by_key(|literal| std::cmp::Reverse(literal.len()));
        let literals: String = literals.into_iter().map(|literal| format!("|{}", regex::escape(literal))).collect();
        let special = Regex::new(&format!("([{LITERAL}-{BOUNDARY}])([0-9]+){END}{literals}")).map_err(failed)?;
        Ok(Self { environment, tokenizer: Arc::clone(tokenizer), markers, special })
    }

    fn escape(&self, text: &str) -> String {
        let text = text.replace([LITERAL, SAMPLED, BOUNDARY, END], "\u{fffd}");
        self.special.replace_all(&text, |found: &Captures| format!("{LITERAL}{}{END}", self.markers[&found[0]])).into()
    }

    pub fn render(&self, turns: &[Turn]) -> Result<Rendered> {
        let mut sampled = Vec::new();
        let mut content = |turn: &'_ Turn| -> String {
            let escaped = turn.parts.iter().map(|part| match part {
                Part::Text(text) => self.escape(text),
                Part::Boundary => format!("{BOUNDARY}0{END}"),
                Part::Sampled(tokens) => {
                    sampled.push(tokens.to_vec());
                    format!("{SAMPLED}{}{END}", sampled.len() - 1)
                }
            });
            escaped.collect()
        };
        let messages: Vec<_> = turns.iter().map(|turn| json!({"role": turn.role, "content": content(turn)})).collect();
        let tokenizer = &self.tokenizer;
        let context = json!({
            "messages": messages,
            "add_generation_prompt": true,
            "bos_token": tokenizer.decode(tokenizer.bos.as_slice()),
            "eos_token": tokenizer.decode(&[tokenizer.eos]),
        });
        let text = self.environment.get_template("chat").and_then(|template| template.render(Serde(context)));
        let mut rendered = self.encode(&text.map_err(failed)?, &sampled)?;
        if let Some(bos) = tokenizer.bos.filter(|bos| tokenizer.adds_bos && rendered.tokens.first() != Some(bos)) {
            rendered.tokens.insert(0, bos);
            rendered.prefix += 1;
        }
        Ok(rendered)
    }

    fn encode(&self, text: &str, sampled: &[Vec<u32>]) -> Result<Rendered> {
        let (mut tokens, mut prefix, mut plain, mut done) = (Vec::new(), None, String::new(), 0);
        for found in self.special.captures_iter(text) {
            plain += &text[done..found.get_match().start()];
            done = found.get_match().end();
            let kind = found.get(1).and_then(|kind| kind.as_str().chars().next());
            let number = || found[2].parse::<u32>().map_err(failed);
            if kind == Some(LITERAL) {
                plain += &self.tokenizer.decode(&[number()?]);
                continue;
            }
            tokens.extend(self.tokenizer.encode(&std::mem::take(&mut plain))?);
            match kind {
                None => tokens.push(self.markers[&found[0]]),
                Some(SAMPLED) => tokens.extend(sampled.get(number()? as usize).into_iter().flatten()),
                Some(_) => _ = prefix.get_or_insert(tokens.len()),
            }
        }
        tokens.extend(self.tokenizer.encode(&(plain + &text[done..]))?);
        Ok(Rendered { tokens, prefix: prefix.unwrap_or(0) })
    }
}
