//! A JSON Schema as grammar rules.
//!
//! Whitespace is fixed, so that it can neither run on nor cost a pass. llguidance keeps properties
//! in the schema's order, and a model that passes over an optional one could never come back to
//! it. So the outermost object gets rules of our own, which take its properties in any order.

use std::fmt::Write;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Grammar, Grammars};
use crate::{Error, Result};

/// llguidance's rules carry 64 bits, one for each property that has been written.
const MAX_UNORDERED: usize = 64;
const MAX_BYTES: usize = 1 << 20;
/// As deep as serde_json reads. All that compiles a schema recurses.
const MAX_DEPTH: usize = 128;
/// llguidance's time grows with the square of an object's properties.
const MAX_PARTS: usize = 5000;
/// The keywords that leave an object's properties independent of each other.
const PLAIN_KEYWORDS: [&str; 12] = [
    "type",
    "properties",
    "required",
    "additionalProperties",
    "$defs",
    "definitions",
    "$schema",
    "$comment",
    "title",
    "description",
    "default",
    "examples",
];

/// A rule that matches the instances of a schema.
#[derive(Clone)]
pub(crate) struct SchemaRules {
    pub rule: String,
    pub(super) lark: String,
    /// The schemas that `lark` refers to by name.
    pub(super) parts: Vec<(String, Value)>,
    /// What the grammar cannot enforce, in llguidance's words.
    pub unenforced: Vec<String>,
    pub schema: Arc<Value>,
}

/// How the properties of an object are spelled, in Lark.
pub(crate) struct Members<'a> {
    /// What stands before the first, between two, and after the last.
    pub punctuation: [&'a str; 3],
    /// One of them, from its name, its schema and the rule for its value as JSON.
    pub spell: &'a dyn Fn(&str, &Value, &str) -> String,
}

const JSON_MEMBERS: Members = Members {
    punctuation: [r#""{""#, r#"", ""#, r#""}""#],
    spell: &|name, _, value| format!("{} {value}", json!(format!("{}: ", json!(name)))),
};

/// How many objects `value` holds, or `None` if it is nested deeper than `levels`.
fn parts(value: &Value, levels: usize) -> Option<usize> {
    let inner = |inner: &Value| parts(inner, levels.checked_sub(1)?);
    match value {
        Value::Array(items) => items.iter().map(inner).sum(),
        Value::Object(members) => members.values().map(inner).chain([Some(1)]).sum(),
        _ => Some(0),
    }
}

impl SchemaRules {
    /// Comes before any other work on a schema.
    pub fn check_size(schema: &Value) -> Result<()> {
        if parts(schema, MAX_DEPTH).is_none_or(|parts| parts > MAX_PARTS) || schema.to_string().len() > MAX_BYTES {
            let limits = format!("at most {} MiB and {MAX_PARTS} objects, nested {MAX_DEPTH} deep", MAX_BYTES >> 20);
            return Err(Error::Input(format!("a schema may be {limits}")));
        }
        Ok(())
    }

    /// Compiles `schema` alone, so that one bad schema cannot break a grammar of many. `rule` must
    /// be a lower-case name that no other rule starts with.
    pub fn new(rule: &str, schema: &Value) -> Result<Self> {
        let mut schema = schema.clone();
        close_objects(&mut schema);
        let schema = Arc::new(schema);
        let is_plain =
            schema.as_object().is_some_and(|root| root.keys().all(|key| PLAIN_KEYWORDS.contains(&key.as_str())))
                && schema["type"] == "object"
                && schema["additionalProperties"] == false
                && schema["properties"].as_object().is_some_and(|properties| properties.len() > 1);
        let unordered = is_plain.then(|| Self::unordered(rule, &schema, &JSON_MEMBERS)?.checked().ok()).flatten();
        unordered.map_or_else(|| Self::ordered(rule, &schema).checked().map_err(|error| locate(&schema, error)), Ok)
    }

    fn checked(mut self) -> Result<Self> {
        let grammar = Grammar { lark: format!("start: {}", self.rule), schemas: vec![&self] };
        self.unenforced = Grammars::bytewise().compile(grammar)?.warnings();
        Ok(self)
    }

    fn ordered(rule: &str, schema: &Arc<Value>) -> Self {
        let parts = vec![(format!("{rule}_all"), with_options(schema, &Map::new()))];
        Self {
            rule: rule.into(),
            lark: format!("{rule}: @{rule}_all"),
            parts,
            unenforced: Vec::new(),
            schema: Arc::clone(schema),
        }
    }

    /// A rule for the properties that `schema` lists, in any order. `None` if they cannot be taken apart.
    pub fn unordered(rule: &str, schema: &Arc<Value>, spelling: &Members) -> Option<Self> {
        let (root, properties) = (schema.as_object()?, schema["properties"].as_object()?);
        if !(1..=MAX_UNORDERED).contains(&properties.len()) || !refers_only_to_definitions(schema) {
            return None;
        }
        let mut required = 0u64;
        for name in schema["required"].as_array().into_iter().flatten() {
            required |= 1 << properties.keys().position(|key| name == key)?;
        }
        let (mut lark, mut parts, mut members) = (String::new(), Vec::new(), Vec::new());
        for (bit, (name, property)) in properties.iter().enumerate() {
            writeln!(lark, "{rule}_{bit}: {}", (spelling.spell)(name, property, &format!("@{rule}_value_{bit}")))
                .ok()?;
            parts.push((format!("{rule}_value_{bit}"), with_options(property, root)));
            members.push(format!("{rule}_{bit} {rule}_rest::set_bit({bit}) %if bit_clear({bit})"));
        }
        let bits = (0..properties.len()).filter(|bit| required >> bit & 1 == 1).map(|bit| format!("bit_set({bit})"));
        let complete = bits.reduce(|all, bit| format!("and({all}, {bit})"));
        let [open, comma, close] = spelling.punctuation;
        let empty = if complete.is_none() { format!(" | {open} {close}") } else { String::new() };
        let close = complete.map_or(close.into(), |complete| format!("{close} %if {complete}"));
        writeln!(lark, "{rule}: {open} {rule}_member::0x0{empty}").ok()?;
        writeln!(lark, "{rule}_member::_: {}", members.join("\n | ")).ok()?;
        let more = format!("{comma} {rule}_member::_ %if bit_count_lt(_, {})", properties.len());
        writeln!(lark, "{rule}_rest::_: {close}\n | {more}").ok()?;
        Some(Self { rule: rule.into(), lark, parts, unenforced: Vec::new(), schema: Arc::clone(schema) })
    }
}

/// `schema` as a document of its own, with the definitions of the `root` that it came from.
fn with_options(schema: &Value, root: &Map<String, Value>) -> Value {
    let mut document =
        schema.as_object().cloned().unwrap_or_else(|| Map::from_iter([("allOf".into(), json!([schema]))]));
    for key in ["$schema", "$defs", "definitions"] {
        document.extend(root.get(key).map(|value| (key.to_owned(), value.clone())));
    }
    let options = json!({
        "item_separator": ", ", "key_separator": ": ", "whitespace_flexible": false,
        "lenient": true, "coerce_one_of": true,
    });
    document.insert("x-guidance".into(), options);
    document.into()
}

fn refers_only_to_definitions(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(refers_only_to_definitions),
        Value::Object(object) => object.iter().all(|(key, value)| match (key.as_str(), value.as_str()) {
            ("$ref", Some(target)) => target.starts_with("#/$defs/") || target.starts_with("#/definitions/"),
            _ => refers_only_to_definitions(value),
        }),
        _ => true,
    }
}

/// Keeps a model from inventing properties where a schema lists them and says nothing of others.
/// An object that is combined with another is left open, since the other may list more.
fn close_objects(schema: &mut Value) {
    let Some(object) = schema.as_object_mut() else { return };
    let is_combined = ["allOf", "anyOf", "oneOf", "$ref", "if"].iter().any(|key| object.contains_key(*key));
    if let Some(Value::Object(properties)) = object.get("properties") {
        let mut required = object.get("required").and_then(Value::as_array).into_iter().flatten();
        let lists_all = required.all(|name| name.as_str().is_some_and(|name| properties.contains_key(name)));
        if !properties.is_empty() && lists_all && !is_combined && !object.contains_key("minProperties") {
            object.entry("additionalProperties").or_insert(false.into());
        }
    }
    let is_choice_alone = !object.contains_key("properties") && !object.contains_key("required");
    for (key, value) in object {
        match (key.as_str(), value) {
            ("properties", Value::Object(schemas)) => schemas.values_mut().for_each(close_objects),
            ("anyOf", Value::Array(schemas)) if is_choice_alone => schemas.iter_mut().for_each(close_objects),
            ("items", items) => close_objects(items),
            _ => {}
        }
    }
}

/// llguidance does not say where a fault lies. The field is the innermost that fails alone too.
fn locate(root: &Value, error: Error) -> Error {
    let (Error::Grammar(reason), Some(definitions)) = (&error, root.as_object()) else { return error };
    let fails_alike = |schema: &Value| {
        let alone = SchemaRules::ordered("part", &with_options(schema, definitions).into()).checked();
        matches!(alone, Err(Error::Grammar(other)) if other == *reason)
    };
    let (mut path, mut schema) = (Vec::new(), root);
    while let Some((name, inner)) = (schema["properties"].as_object().into_iter().flatten())
        .map(|(name, inner)| (name.as_str(), inner))
        .chain(schema.get("items").map(|items| ("items", items)))
        .find(|(_, inner)| fails_alike(inner))
    {
        path.push(name);
        schema = inner;
    }
    let field = if path.is_empty() { String::new() } else { format!("field {}: ", path.join(".")) };
    let keyword = if reason.contains("regex") { "its pattern cannot be used: " } else { "" };
    Error::Grammar(format!("{field}{keyword}{reason}"))
}
