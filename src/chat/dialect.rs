//! What a call format consists of, and the grammars made from one.

use std::collections::HashMap;

use serde_json::Value;

use super::template::Turn;
use super::{Lessons, Model};
use crate::decode::{Constraint, Grammar, SchemaRules};
use crate::message::{Call, ToolChoice, ToolOutput, ToolSpec};
use crate::{Error, Result};

/// The most calls in one reply. It keeps a model from listing calls until its tokens run out.
const MAX_CALLS: usize = 16;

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

/// A call that may still be being written.
pub(super) struct Written<'a> {
    pub name: &'a str,
    pub arguments: &'a str,
}

/// One way of writing calls and results.
pub(super) trait Dialect: Send + Sync {
    /// ruki's own turns at the start of every conversation. The first is the system's.
    fn preamble(&self, tools: &[ToolSpec], lessons: Lessons) -> Vec<Turn<'static>>;

    /// Defuses those of its tags that are ordinary text to the tokenizer.
    fn escape(&self, text: &str) -> String;

    fn write_calls(&self, calls: &[Call]) -> String;

    fn frame_results(&self, question: &str, outputs: &[ToolOutput]) -> Turn<'static>;

    fn openers(&self, tools: &[ToolSpec]) -> Vec<Opener>;

    /// Lark rules, given each tool's name and the rule for its arguments. `calls` is one to
    /// `max_calls` calls in the usual form; `opened` is all that may follow from any opener.
    fn rules(&self, tools: &[(&str, &str)], max_calls: usize) -> String;

    /// Reads text that the grammar has allowed so far.
    fn parse<'a>(&self, text: &'a str) -> Vec<Written<'a>>;
}

/// The grammars for a set of tools, each compiled when it is first needed.
pub(crate) struct CallGrammars {
    model: Model,
    tools: Vec<(String, SchemaRules)>,
    answer: Option<SchemaRules>,
    max_calls: usize,
    pub(super) openers: Vec<Opener>,
    compiled: HashMap<ToolChoice, Constraint>,
}

impl CallGrammars {
    pub fn new(
        model: &Model,
        specs: &[ToolSpec],
        rules: impl Iterator<Item = SchemaRules>,
        answer: Option<&Value>,
        parallel: bool,
    ) -> Result<Self> {
        let wrong = |error| Error::Input(format!("the answer's schema cannot be used: {error}"));
        Ok(Self {
            model: model.clone(),
            tools: specs.iter().map(|spec| spec.name.clone()).zip(rules).collect(),
            answer: answer.map(|schema| SchemaRules::new("answer", schema).map_err(wrong)).transpose()?,
            max_calls: if parallel { MAX_CALLS } else { 1 },
            openers: if specs.is_empty() { Vec::new() } else { model.dialect().openers(specs) },
            compiled: HashMap::new(),
        })
    }

    /// Whether a grammar holds from a reply's first token, and not only from an opener.
    pub(super) fn binds_at_once(&self, choice: &ToolChoice) -> bool {
        self.answer.is_some() || matches!(choice, ToolChoice::Required | ToolChoice::Named(_))
    }

    pub(super) fn constraint(&mut self, choice: &ToolChoice) -> Result<Constraint> {
        if let Some(constraint) = self.compiled.get(choice) {
            return Ok(constraint.clone());
        }
        let allowed = |name: &str| match choice {
            ToolChoice::Named(wanted) => name == wanted,
            choice => *choice != ToolChoice::None,
        };
        let tools: Vec<_> = self.tools.iter().filter(|(name, _)| allowed(name)).collect();
        let start = match choice {
            _ if tools.is_empty() => "answer",
            ToolChoice::Auto if self.answer.is_some() => "calls | answer",
            ToolChoice::Auto => "opened",
            _ => "calls",
        };
        let mut lark = format!("start: {start}\n");
        if !tools.is_empty() {
            let rules: Vec<_> = tools.iter().map(|(name, rules)| (name.as_str(), rules.rule.as_str())).collect();
            lark += &self.model.dialect().rules(&rules, self.max_calls);
        }
        let schemas = tools.iter().map(|(_, rules)| rules).chain(&self.answer).collect();
        let constraint = self.model.grammars().compile(Grammar { lark, schemas })?;
        self.compiled.insert(choice.clone(), constraint.clone());
        Ok(constraint)
    }
}
