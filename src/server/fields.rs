//! A JSON object of a request, taken apart so that errors name their place and nothing is overlooked.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::refusal::{Outcome, Refusal};

pub(super) struct Fields {
    /// Empty for the body itself.
    pub path: String,
    rest: Map<String, Value>,
}

impl Fields {
    pub fn new(path: &str, value: Value) -> Outcome<Self> {
        match value {
            Value::Object(rest) => Ok(Self { path: path.into(), rest }),
            _ => Err(Refusal::bad(format!("{} must be an object", if path.is_empty() { "the body" } else { path }))),
        }
    }

    fn path_of(&self, name: &str) -> String {
        if self.path.is_empty() { name.into() } else { format!("{}.{name}", self.path) }
    }

    pub fn refuse(&self, name: &str, reason: impl std::fmt::Display) -> Refusal {
        Refusal::bad(format!("{}: {reason}", self.path_of(name)))
    }

    pub fn unsupported(&self, name: &str, value: impl std::fmt::Display) -> Refusal {
        self.refuse(name, format!("{value} is not supported"))
    }

    /// A null is as good as absent.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Outcome<Option<T>> {
        serde_json::from_value(self.rest.shift_remove(name).unwrap_or_default())
            .map_err(|error| self.refuse(name, error))
    }

    pub fn require<T: DeserializeOwned>(&mut self, name: &str) -> Outcome<T> {
        self.take(name)?.ok_or_else(|| self.refuse(name, "it is missing"))
    }

    /// The field, if it is a string. Anything else stays.
    pub fn take_text(&mut self, name: &str) -> Option<String> {
        self.rest.get(name)?.as_str()?;
        self.take(name).ok()?
    }

    pub fn object(&mut self, name: &str) -> Outcome<Option<Self>> {
        self.take(name)?.map(|value| Self::new(&self.path_of(name), value)).transpose()
    }

    pub fn require_object(&mut self, name: &str) -> Outcome<Self> {
        Self::new(&self.path_of(name), self.require(name)?)
    }

    pub fn list(&mut self, name: &str) -> Outcome<Vec<Self>> {
        let (items, path) = (self.take::<Vec<Value>>(name)?.unwrap_or_default(), self.path_of(name));
        items.into_iter().enumerate().map(|(index, item)| Self::new(&format!("{path}[{index}]"), item)).collect()
    }

    /// Content as typed blocks. A string is one block of text.
    pub fn blocks(&mut self, name: &str) -> Outcome<Vec<(String, Self)>> {
        if let Some(text) = self.take_text(name) {
            self.rest.insert(name.into(), json!([{"type": "text", "text": text}]));
        }
        self.list(name)?.into_iter().map(|mut block| Ok((block.require("type")?, block))).collect()
    }

    /// Content that may be only text.
    pub fn text(&mut self, name: &str) -> Outcome<String> {
        let text = |(kind, mut block): (String, Self)| match kind.as_str() {
            "text" | "refusal" => block.require::<String>(&kind),
            _ => Err(block.unsupported("type", kind)),
        };
        Ok(self.blocks(name)?.into_iter().map(text).collect::<Outcome<Vec<_>>>()?.join("\n"))
    }

    /// Refuses what has not been taken, unless it is among the `ignored` names, which cannot change
    /// a result, or has the value in `neutral` at which it does nothing.
    pub fn finish(self, ignored: &str, neutral: &Value) -> Outcome<()> {
        let matters = |(name, value): &(&String, &Value)| {
            !(value.is_null() || crate::prose::is_among(ignored, name) || neutral[name] == **value)
        };
        self.rest.iter().find(matters).map_or(Ok(()), |(name, _)| Err(self.unsupported(name, "this setting")))
    }
}
