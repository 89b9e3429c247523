//! JSON and JSON Lines: the plain members of each object are a passage, under the keys that lead to it.

use serde_json::Value;

use super::{Reading, decode, split};
use crate::fields;

pub(super) fn read(bytes: &[u8]) -> Reading {
    let (source, mut text) = (decode(bytes)?, String::new());
    for value in serde_json::Deserializer::from_str(&source).into_iter() {
        // Settings files have comments, and are still worth searching.
        let Ok(value) = value else { return Ok(split::blocks(&source, false)) };
        write(&value, "", &mut text);
    }
    Ok(split::paragraphs(&text))
}

fn plain(value: &Value) -> Option<String> {
    match value {
        Value::Object(_) => None,
        Value::Array(items) => Some(items.iter().map(plain).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::String(text) => Some(split::one_line(text)),
        other => Some(other.to_string()),
    }
}

fn write(value: &Value, keys: &str, text: &mut String) {
    match (value, plain(value)) {
        (Value::Object(members), _) => {
            let named = members.iter().filter_map(|(key, value)| Some(fields::write(key, &plain(value)?)));
            let named = named.collect::<Vec<_>>().join(fields::BETWEEN);
            if !named.is_empty() {
                text.extend([keys, &named, "\n\n"]);
            }
            for (key, inner) in members.iter().filter(|(_, inner)| plain(inner).is_none()) {
                write(inner, &format!("{keys}{key} / "), text);
            }
        }
        (Value::Array(items), None) => items.iter().for_each(|item| write(item, keys, text)),
        (_, plain) => text.extend([keys, &plain.unwrap_or_default(), "\n\n"]),
    }
}
