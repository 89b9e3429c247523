//! Qwen3.5's calls: a tag for the function and one for each parameter. A string stands as it is, so
//! only the schema says what type a value has.

use std::fmt::Write;

use serde_json::{Value, json};

use super::objects::{self, ARGUMENTS};
use super::{CLOSE, OPEN, Offered, Opener, Syntax, Written, after_text, up_to};
use crate::chat::json::dumps;
use crate::decode::{Members, SchemaRules};
use crate::message::Call;

const FUNCTION: &str = "<function=";
const PARAMETER: &str = "<parameter=";
const END_PARAMETER: &str = "\n</parameter>\n";
/// Some of the templates write these as Python does.
const PYTHON: [(&str, &str, &str); 3] =
    [("True", "true", "boolean"), ("False", "false", "boolean"), ("None", "null", "null")];
/// How far references are followed in search of a type.
const MAX_DEPTH: usize = 8;

pub(super) struct Xml;

fn referred<'a>(schema: &Value, root: &'a Value) -> Option<&'a Value> {
    root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?)
}

/// Whether a value of `schema` may have one of the types that `is_wanted` accepts.
fn allows(schema: &Value, root: &Value, is_wanted: &dyn Fn(&str) -> bool, depth: usize) -> bool {
    let inner = |schema: &Value| depth < MAX_DEPTH && allows(schema, root, is_wanted, depth + 1);
    let type_of = |value: &Value| match value {
        Value::String(_) => "string",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
        _ => "other",
    };
    let target = referred(schema, root);
    let choices = ["anyOf", "oneOf", "allOf"].into_iter().find_map(|key| schema[key].as_array());
    match (&schema["type"], target, choices, &schema["enum"]) {
        (Value::String(name), ..) => is_wanted(name),
        (Value::Array(names), ..) => names.iter().filter_map(Value::as_str).any(is_wanted),
        (_, Some(target), ..) => inner(target),
        (_, _, Some(choices), _) => choices.iter().any(inner),
        (.., Value::Array(values)) => values.iter().map(type_of).any(is_wanted),
        _ => schema.get("const").is_none_or(|value| is_wanted(type_of(value))),
    }
}

/// The Lark for a parameter's value and its closing tag.
fn value_rule(schema: &Value, root: &Value, as_json: &str) -> String {
    let has = |wanted: &str| allows(schema, root, &|name| name == wanted, 0);
    let named = referred(schema, root).unwrap_or(schema);
    let choices: Vec<_> = match named["enum"].as_array() {
        Some(values) => values.iter().map(|value| json!(as_text(value)).to_string()).collect(),
        None if has("string") => return "raw_value".into(),
        None => {
            let python = PYTHON.into_iter().filter(|(.., kind)| has(kind)).map(|(word, ..)| json!(word).to_string());
            python.chain([as_json.into()]).collect()
        }
    };
    format!("({}) {}", choices.join(" | "), json!(END_PARAMETER))
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| dumps(value), String::from)
}

/// A whole value as JSON.
fn as_json(text: &str, schema: &Value, root: &Value) -> String {
    let has = |wanted: &str| allows(schema, root, &|name| name == wanted, 0);
    if let Some((_, word, _)) =
        PYTHON.into_iter().find(|(python, word, kind)| [*python, *word].contains(&text) && has(kind))
    {
        return word.into();
    }
    let is_other = match serde_json::from_str(text) {
        Ok(Value::Number(_)) => has("number") || has("integer") || has("other"),
        Ok(Value::Array(_)) => has("array"),
        Ok(Value::Object(_)) => has("object"),
        _ => false,
    };
    if is_other || !has("string") { text.into() } else { json!(text).to_string() }
}

/// The parameters at the start of `text` as JSON, as far as that is certain, and the text after them.
fn arguments<'a>(mut text: &'a str, root: &Value) -> (String, &'a str) {
    let mut object = String::from("{");
    while let Some((name, rest)) = text.strip_prefix(PARAMETER).and_then(|rest| rest.split_once(">\n")) {
        let _ = write!(object, "{}{}: ", if object.len() > 1 { ", " } else { "" }, json!(name));
        let schema = &root["properties"][name];
        let Some((value, rest)) = rest.split_once(END_PARAMETER) else {
            if !allows(schema, root, &|name| name != "string", 0) {
                let closing = (1..END_PARAMETER.len()).rev().find_map(|len| rest.strip_suffix(&END_PARAMETER[..len]));
                object += &json!(closing.unwrap_or(rest)).to_string();
                object.pop();
            }
            return (object, "");
        };
        object += &as_json(value, schema, root);
        text = rest;
    }
    (object + if text.starts_with("</") { "}" } else { "" }, text)
}

impl Syntax for Xml {
    fn outline(&self) -> &'static str {
        "<tool_call>\n<function=NAME>\n<parameter=NAME>\nVALUE\n</parameter>\n</function>\n</tool_call>"
    }

    fn write(&self, text: &str, calls: &[Call]) -> String {
        let block = |call: &Call| {
            let values = call.arguments.as_object().into_iter().flatten();
            let values = values.map(|(name, value)| format!("{PARAMETER}{name}>\n{}{END_PARAMETER}", as_text(value)));
            format!("{OPEN}\n{FUNCTION}{}>\n{}</function>\n{CLOSE}", call.name, String::from_iter(values))
        };
        after_text(text, "\n\n", calls.iter().map(block))
    }

    fn openers(&self, tools: &[Offered]) -> Vec<Opener> {
        let tagged = [FUNCTION, "{"].map(|next| Opener::tagged(&[OPEN, next], format!("{OPEN}\n{next}")));
        let unwrapped = tools.iter().map(|(name, _)| format!("{FUNCTION}{name}>"));
        let unwrapped = unwrapped.map(|tag| Opener::bare(&[&tag], format!("{OPEN}\n{tag}")));
        tagged.into_iter().chain(unwrapped).chain(objects::openers(tools, &["{"], "")).collect()
    }

    fn rules(&self, tools: &[&Offered], more: usize) -> (String, Vec<SchemaRules>) {
        let (mut functions, mut schemas) = (Vec::new(), Vec::new());
        for (name, SchemaRules { rule, schema: root, .. }) in tools {
            let spell = |name: &str, schema: &Value, as_json: &str| {
                format!("{} {}", json!(format!("{PARAMETER}{name}>\n")), value_rule(schema, root, as_json))
            };
            let members = Members { punctuation: ["", "", r#""</function>""#], spell: &spell };
            let listed = SchemaRules::unordered(&format!("{rule}_xml"), root, &members);
            let takes_none = root["additionalProperties"] == false
                && root["properties"].as_object().is_none_or(|all| all.is_empty());
            let body = listed
                .as_ref()
                .map_or(if takes_none { r#""</function>""# } else { "any_parameters" }, |rules| &rules.rule);
            functions.push(format!("{} {body}", json!(format!("{FUNCTION}{name}>\n"))));
            schemas.extend(listed);
        }
        let (call, more) = (objects::rule(tools, &[ARGUMENTS]), up_to(more, r#""\n" block"#));
        let lark = format!(
            r#"{call}raw_value[lazy]: /(?s:.*)/ {end}
any_parameters: ("{PARAMETER}" /[^<>\n]{{1,128}}/ ">\n" raw_value)* "</function>"
block: "{OPEN}" "\n" ({functions}) "\n{CLOSE}"
calls: block {more}
opened: calls | "{OPEN}" "\n" call "\n{CLOSE}" | call
"#,
            end = json!(END_PARAMETER),
            functions = functions.join(" | "),
        );
        (lark, schemas)
    }

    fn parse<'a>(&self, mut text: &'a str, tools: &[Offered]) -> Vec<Written<'a>> {
        if text.trim_start_matches(OPEN).trim_start().starts_with('{') {
            return objects::parse(text);
        }
        let mut calls = Vec::new();
        while let Some((name, rest)) = text.split_once(FUNCTION).and_then(|(_, rest)| rest.split_once(">\n")) {
            let schema = tools.iter().find(|(known, _)| known == name).map_or(&Value::Null, |(_, rules)| &rules.schema);
            let (arguments, rest) = arguments(rest, schema);
            calls.push(Written { name, arguments: arguments.into() });
            text = rest;
        }
        calls
    }
}
