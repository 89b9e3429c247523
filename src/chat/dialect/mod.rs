//! The ways in which models write calls. Each owns its openers, its grammar and its parser.

mod array;
mod general;
mod hermes;
mod llama;
mod objects;
mod xml;

use std::borrow::Cow;

use super::Lean;
use crate::decode::SchemaRules;
use crate::message::Call;

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";

/// A format of tool calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Dialect {
    /// A JSON object in each block: Qwen2.5, Qwen3 and SmolLM3.
    Hermes,
    /// A JSON array in one block: SmolLM2.
    Array,
    /// Tags for the function and each parameter: Qwen3.5.
    Xml,
    /// Bare JSON: Llama 3.
    Llama,
    /// For a model with no format of its own, such as Gemma 3.
    General,
}

impl Dialect {
    /// The format that a chat template teaches or, for SmolLM2's, that its model knows.
    pub(super) fn of_template(source: &str) -> Self {
        let signs =
            [("<function=", Self::Xml), (OPEN, Self::Hermes), ("ipython", Self::Llama), ("SmolLM", Self::Array)];
        signs.into_iter().find(|(sign, _)| source.contains(sign)).map_or(Self::General, |(_, dialect)| dialect)
    }

    pub(super) fn syntax(self) -> &'static dyn Syntax {
        match self {
            Self::Hermes => &hermes::Hermes,
            Self::Array => &array::Array,
            Self::Xml => &xml::Xml,
            Self::Llama => &llama::Llama,
            Self::General => &general::General,
        }
    }
}

/// Defuses the tags that are ordinary text to the tokenizer.
pub(super) fn escape_tags(text: &str) -> String {
    let tags = [OPEN, CLOSE, "<tool_response>", "</tool_response>"];
    tags.into_iter().fold(text.to_owned(), |text, tag| text.replace(tag, &format!("&lt;{}", &tag[1..])))
}

/// Text that begins a call.
#[derive(Clone)]
pub(super) struct Opener {
    /// Any whitespace may stand between these.
    pub pieces: Vec<String>,
    /// The same, as the grammar spells it.
    pub canonical: String,
    /// For text that is no tag: it counts only at the start of a line, outside a code block.
    pub bare: bool,
}

impl Opener {
    fn tagged(pieces: &[&str], canonical: impl Into<String>) -> Self {
        Self {
            pieces: pieces.iter().map(|piece| piece.to_string()).collect(),
            canonical: canonical.into(),
            bare: false,
        }
    }

    fn bare(pieces: &[&str], canonical: impl Into<String>) -> Self {
        Self { bare: true, ..Self::tagged(pieces, canonical) }
    }
}

/// A call that may still be being written.
pub(super) struct Written<'a> {
    pub name: &'a str,
    /// As JSON. More text only ever adds to it.
    pub arguments: Cow<'a, str>,
}

/// A tool's name, and the rule for its arguments as JSON.
pub(super) type Offered = (String, SchemaRules);

pub(super) trait Syntax: Send + Sync {
    /// What calls in the usual form begin with.
    fn opening(&self) -> &'static str {
        OPEN
    }

    /// The usual form with its parts left out, for a prompt to show.
    fn outline(&self) -> &'static str;

    /// The same at more length, where a prompt has no examples.
    fn sample(&self) -> &'static str {
        self.outline()
    }

    /// What the model needs where a prompt has no examples.
    fn leans(&self) -> &'static [Lean] {
        &[]
    }

    /// Calls in the usual form, as they follow `text` in a reply.
    fn write(&self, text: &str, calls: &[Call]) -> String;

    fn openers(&self, tools: &[Offered]) -> Vec<Opener>;

    /// Lark rules, and any further schemas that they use. `calls` is one call and up to `more` in
    /// the usual form; `opened` is all that may follow from any opener.
    fn rules(&self, tools: &[&Offered], more: usize) -> (String, Vec<SchemaRules>);

    /// Reads text that the grammar has allowed so far.
    fn parse<'a>(&self, text: &'a str, _tools: &[Offered]) -> Vec<Written<'a>> {
        objects::parse(text)
    }
}

/// Lark for up to `more` of `item`.
fn up_to(more: usize, item: &str) -> String {
    if more == 0 { String::new() } else { format!("({item}){{0,{more}}}") }
}

/// `blocks`, each on a line of its own, after `text` and a `gap`.
fn after_text(text: &str, gap: &str, blocks: impl Iterator<Item = String>) -> String {
    format!("{text}{}{}", if text.is_empty() { "" } else { gap }, Vec::from_iter(blocks).join("\n"))
}
