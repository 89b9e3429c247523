//! Runs a chat template as transformers does.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{Environment, ErrorKind, State, Value};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::json::dumps;
use crate::error::first_line;
use crate::{Error, Result};

/// A template is a program that came with the model. This is ample for thousands of messages.
const FUEL: u64 = 20_000_000;

pub(super) struct Jinja(Environment<'static>);

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Template(first_line(&error))
}

fn raise(message: impl std::fmt::Display) -> minijinja::Error {
    minijinja::Error::new(ErrorKind::InvalidOperation, message.to_string())
}

/// Python's `json.dumps`. minijinja's own filter escapes for HTML.
fn to_json(value: &Value, options: Kwargs) -> Result<String, minijinja::Error> {
    let mut value = serde_json::to_value(value).map_err(raise)?;
    if options.get::<Option<bool>>("sort_keys")? == Some(true) {
        value.sort_all_objects();
    }
    let Some(width) = options.get::<Option<u8>>("indent")? else { return Ok(dumps(&value)) };
    let (indent, mut bytes) = (vec![b' '; width.into()], Vec::new());
    value
        .serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(&indent)))
        .map_err(raise)?;
    String::from_utf8(bytes).map_err(raise)
}

/// The day comes from the context, so that it stays the same for a whole conversation.
fn strftime_now(state: &State, format: &str) -> Result<String, minijinja::Error> {
    let day: jiff::civil::Date =
        state.lookup("conversation_day").unwrap_or_default().to_string().parse().map_err(raise)?;
    jiff::fmt::strtime::format(format, day.at(0, 0, 0, 0)).map_err(raise)
}

impl Jinja {
    pub fn new(source: &str) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().map_err(failed)?);
        environment.set_fuel(Some(FUEL));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| Err::<(), _>(raise(message)));
        environment.add_function("strftime_now", strftime_now);
        environment.add_filter("tojson", to_json);
        environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
        let is_sequence = |value: &Value| matches!(value.kind(), ValueKind::Seq | ValueKind::String | ValueKind::Map);
        environment.add_test("sequence", is_sequence);
        // These tags only mark text for training. Their whitespace control still counts.
        let generation = regex::Regex::new(r"(\{%-?\s*)(end)?generation(\s*-?%\})").expect("a constant");
        let source = generation.replace_all(source, |tag: &regex::Captures| {
            format!("{}{}{}", &tag[1], if tag.get(2).is_some() { "endif" } else { "if true" }, &tag[3])
        });
        environment.add_template_owned("chat", source.into_owned()).map_err(failed)?;
        Ok(Self(environment))
    }

    pub fn render(&self, context: &serde_json::Value) -> Result<String> {
        self.0.get_template("chat").and_then(|template| template.render(Serde(context))).map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn python_ways_are_kept() {
        let source = "{{ a | tojson }} {%- generation %} {{ a.b | tojson(indent=1) }}{% endgeneration %} \
            {{ none is iterable }} {{ 'x' is sequence }} {{ strftime_now('%d %b %Y') }}";
        let context = json!({"a": {"щ": "<'>", "b": [1.0]}, "conversation_day": "2027-01-02"});
        assert_eq!(
            Jinja::new(source).unwrap().render(&context).unwrap(),
            "{\"щ\": \"<'>\", \"b\": [1.0]} [\n 1.0\n] False True 02 Jan 2027"
        );
    }

    #[test]
    #[ignore = "needs RUKI_REFERENCES, from tests/peers/references.py"]
    fn public_templates_render_as_in_transformers() {
        let path = std::path::Path::new(&std::env::var("RUKI_REFERENCES").unwrap()).join("templates.json");
        let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert!(cases.len() >= 50);
        for case in cases {
            let rendered = Jinja::new(case["source"].as_str().unwrap()).unwrap().render(&case["context"]);
            assert_eq!(rendered.as_deref().ok(), case["text"].as_str(), "{}: {rendered:?}", case["name"]);
        }
    }
}
