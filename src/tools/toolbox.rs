//! The tools on offer, each with its schema compiled for the grammar and for the check before a run.

use std::sync::Arc;

use jsonschema::Validator;
use serde_json::{Value, json};

use super::{Context, Tool};
use crate::decode::SchemaRules;
use crate::error::first_line;
use crate::message::{ToolOutput, ToolSpec};
use crate::{Error, Result};

const MAX_NAME: usize = 128;
/// How many faults in one call's arguments the model is told of.
const FAULTS_SHOWN: usize = 3;

#[derive(Clone)]
struct Entry {
    tool: Tool,
    validator: Arc<Validator>,
    rules: Arc<SchemaRules>,
}

/// Cheap to clone; clones share their tools' state.
#[derive(Clone, Default)]
pub struct Toolbox(Vec<Arc<Entry>>);

impl Toolbox {
    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Result<Self> {
        Self::default().replaced_by(tools)
    }

    /// A toolbox of `tools`. As far as they begin as this one does, their schemas are not compiled again.
    pub(crate) fn replaced_by(&self, tools: impl IntoIterator<Item = Tool>) -> Result<Self> {
        let (mut new, mut tools) = (Self::default(), tools.into_iter().peekable());
        for known in &self.0 {
            // As text, since the order of properties counts for a grammar.
            let [wanted, offered] = [Some(&known.tool), tools.peek()]
                .map(|tool| tool.map(|tool| json!([tool.spec, tool.decoded_as]).to_string()));
            let Some(tool) = tools.next_if(|_| offered == wanted) else { break };
            new.0.push(Arc::new(Entry { tool, ..Entry::clone(known) }));
        }
        tools.try_for_each(|tool| new.add(tool))?;
        Ok(new)
    }

    /// An error names the tool and what is wrong with it, and leaves the others usable.
    /// Arguments are always an object, so a schema of anything else becomes the parameter `value`.
    pub fn add(&mut self, mut tool: Tool) -> Result<()> {
        let too_large = |error: Error| Error::Tool { name: tool.spec.name.clone(), reason: error.to_string() };
        SchemaRules::check_size(&tool.spec.parameters).map_err(too_large)?;
        let entry = self.compile(tool.clone()).or_else(|error| {
            let is_of_other_type =
                as_object_schema(&tool.spec.parameters).is_none() || error.to_string().contains("incompatible types");
            tool.spec.parameters = as_parameter(tool.spec.parameters.take());
            if is_of_other_type { self.compile(tool) } else { Err(error) }
        })?;
        self.0.push(Arc::new(entry));
        Ok(())
    }

    fn compile(&self, tool: Tool) -> Result<Entry> {
        let ToolSpec { name, parameters, .. } = &tool.spec;
        let refuse = |reason: String| Error::Tool { name: name.clone(), reason };
        if name.is_empty() || name.len() > MAX_NAME || !name.chars().all(is_name_character) {
            return Err(refuse(format!(
                "a name is 1 to {MAX_NAME} Latin letters, digits, dots, hyphens and underscores"
            )));
        }
        if self.get(name).is_some() {
            return Err(refuse("another tool has this name".into()));
        }
        let schema = as_object_schema(parameters)
            .ok_or_else(|| refuse("its parameters must have the type \"object\"".into()))?;
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).map_err(|error| {
            refuse(format!("its schema is wrong at #{}: {}", error.instance_path(), first_line(&error)))
        })?;
        let rules = SchemaRules::new(&format!("tool{}x", self.0.len()), tool.decoded_as.as_ref().unwrap_or(&schema))
            .map_err(|error| refuse(error.to_string()))?;
        Ok(Entry { tool, validator: validator.into(), rules: rules.into() })
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.0.iter().find(|entry| entry.tool.spec.name == name).map(Arc::as_ref)
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.entry(name).map(|entry| &entry.tool)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Tool> {
        self.0.iter().map(|entry| &entry.tool)
    }

    /// The parts of a tool's schema that the grammar cannot enforce. [`Self::check`] still does.
    pub fn unenforced(&self, name: &str) -> &[String] {
        self.entry(name).map_or(&[], |entry| &entry.rules.unenforced)
    }

    /// Whether every tool can tell a question that is its own.
    pub(crate) fn all_anticipate(&self) -> bool {
        self.iter().all(|tool| tool.anticipate.is_some() && !tool.needs_approval())
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = SchemaRules> {
        self.0.iter().map(|entry| SchemaRules::clone(&entry.rules))
    }

    pub(crate) fn unknown(&self, name: &str) -> Error {
        let names: Vec<_> = self.iter().map(|tool| tool.spec.name.as_str()).collect();
        let offered = if names.is_empty() { "none".into() } else { names.join(", ") };
        Error::Input(format!("there is no tool {name:?}; the tools are: {offered}"))
    }

    /// The tool, if `arguments` fit its whole schema.
    pub fn check(&self, name: &str, arguments: &Value) -> Result<&Tool> {
        let entry = self.entry(name).ok_or_else(|| self.unknown(name))?;
        let faults = entry.validator.iter_errors(arguments).take(FAULTS_SHOWN);
        let faults: Vec<_> = faults.map(|fault| format!("arguments{}: {fault}", fault.instance_path())).collect();
        if faults.is_empty() {
            Ok(&entry.tool)
        } else {
            Err(Error::Tool { name: name.into(), reason: faults.join("; ") })
        }
    }

    /// Checks a call and runs it, without asking anyone.
    pub fn call(&self, name: &str, arguments: &Value, context: &Context) -> ToolOutput {
        self.check(name, arguments).map_or_else(ToolOutput::error, |tool| tool.run(arguments, context))
    }
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-".contains(character)
}

/// Arguments are an object even where the schema does not say so, and an empty one where it lists none.
fn as_object_schema(parameters: &Value) -> Option<Value> {
    let mut schema = parameters.as_object()?.clone();
    let types = schema.insert("type".into(), "object".into()).unwrap_or("object".into());
    let says_nothing = |(key, value): (&String, &Value)| match key.as_str() {
        "properties" | "required" => *value == json!({}) || *value == json!([]),
        key => ["type", "title", "description", "$schema"].contains(&key),
    };
    if schema.iter().all(says_nothing) {
        schema.insert("additionalProperties".into(), false.into());
    }
    (types == "object" || types.as_array()?.contains(&"object".into())).then(|| schema.into())
}

/// The schema of an object whose one property, `value`, fits `schema`.
fn as_parameter(mut schema: Value) -> Value {
    fn move_references(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(move_references),
            Value::Object(object) => object.iter_mut().for_each(|(key, value)| match value.as_str() {
                Some(target) if key == "$ref" && (target == "#" || target.starts_with("#/")) => {
                    *value = format!("#/properties/value{}", &target[1..]).into();
                }
                _ => move_references(value),
            }),
            _ => {}
        }
    }
    move_references(&mut schema);
    let mut outer = json!({"type": "object", "required": ["value"]});
    for key in ["$schema", "$id", "id"] {
        if let Some(value) = schema.as_object_mut().and_then(|inner| inner.shift_remove(key)) {
            outer[key] = value;
        }
    }
    outer["properties"] = json!({"value": schema});
    outer
}
