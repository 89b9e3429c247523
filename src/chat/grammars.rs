//! The grammars for a set of tools, each compiled when it is first needed.

use std::collections::HashMap;

use serde_json::Value;

use super::Model;
use super::dialect::{Offered, Opener, Written};
use crate::decode::{Constraint, Grammar, SchemaRules};
use crate::message::{ToolChoice, ToolSpec};
use crate::{Error, Result};

/// The most calls in one reply. It keeps a model from listing calls until its tokens run out.
const MAX_CALLS: usize = 16;

pub(crate) struct CallGrammars {
    model: Model,
    tools: Vec<Offered>,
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
        let tools: Vec<_> = specs.iter().map(|spec| spec.name.clone()).zip(rules).collect();
        Ok(Self {
            model: model.clone(),
            answer: answer
                .map(|schema| SchemaRules::check_size(schema).and_then(|()| SchemaRules::new("answer", schema)))
                .transpose()
                .map_err(wrong)?,
            max_calls: if parallel { MAX_CALLS } else { 1 },
            openers: if tools.is_empty() { Vec::new() } else { model.syntax().openers(&tools) },
            tools,
            compiled: HashMap::new(),
        })
    }

    /// Whether a grammar holds from a reply's first token, and not only from an opener.
    pub(super) fn binds_at_once(&self, choice: &ToolChoice) -> bool {
        self.answer.is_some() || matches!(choice, ToolChoice::Required | ToolChoice::Named(_))
    }

    /// Whether text under a grammar is certainly an answer in a schema, and not calls.
    pub(super) fn is_answer(&self, text: &[u8], choice: &ToolChoice) -> bool {
        let may_open = |Opener { canonical, .. }: &Opener| {
            canonical.starts_with(self.model.syntax().opening()) && canonical.bytes().zip(text).all(|(a, b)| a == *b)
        };
        self.answer.is_some()
            && (*choice == ToolChoice::None || *choice == ToolChoice::Auto && !self.openers.iter().any(may_open))
    }

    pub(super) fn parse<'a>(&self, text: &'a str) -> Vec<Written<'a>> {
        self.model.syntax().parse(text, &self.tools)
    }

    /// The parameters that a tool's calls must have.
    pub(super) fn required(&self, tool: &str) -> impl Iterator<Item = &str> {
        let schema = self.tools.iter().find(|(name, _)| name == tool).map(|(_, rules)| &rules.schema);
        schema.and_then(|schema| schema["required"].as_array()).into_iter().flatten().filter_map(Value::as_str)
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
        let compile = |grammar: Grammar| self.model.grammars().compile(grammar);
        let calls = (!tools.is_empty()).then(|| {
            let start = if self.binds_at_once(choice) { "calls" } else { "opened" };
            let (rules, more) = self.model.syntax().rules(&tools, self.max_calls - 1);
            let schemas = tools.iter().map(|(_, rules)| rules).chain(&more).collect();
            compile(Grammar { lark: format!("start: {start}\n{rules}"), schemas })
        });
        let answer = self.answer.as_ref().filter(|_| matches!(choice, ToolChoice::Auto | ToolChoice::None));
        let answer =
            answer.map(|rules| compile(Grammar { lark: format!("start: {}", rules.rule), schemas: vec![rules] }));
        let either = calls.into_iter().chain(answer).collect::<Result<Vec<_>>>()?.into_iter().reduce(Constraint::or);
        let constraint = either.ok_or_else(|| Error::Grammar("there is nothing that the reply could be".into()))?;
        self.compiled.insert(choice.clone(), constraint.clone());
        Ok(constraint)
    }
}
