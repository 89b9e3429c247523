//! A call as a JSON object of a name and arguments, which most dialects build on.

use serde::de::IgnoredAny;
use serde_json::json;

use super::{Offered, Opener, Written};
use crate::chat::json::dumps;
use crate::message::Call;

pub(super) const BEFORE_NAME: &str = r#"{"name": ""#;
pub(super) const ARGUMENTS: &str = "arguments";

pub(super) fn write(call: &Call, key: &str) -> String {
    dumps(&json!({"name": call.name, key: call.arguments}))
}

/// An object that names a tool, after the pieces `before`. The grammar spells those as `canonical`.
pub(super) fn openers<'a>(
    tools: &'a [Offered],
    before: &'a [&str],
    canonical: &'a str,
) -> impl Iterator<Item = Opener> {
    tools.iter().map(move |(name, _)| {
        let pieces = ["\"name\"", ":", &format!("\"{name}\"")];
        Opener::bare(&[before, &pieces].concat(), format!("{canonical}{BEFORE_NAME}{name}\""))
    })
}

/// The Lark rule `call`, whose arguments stand under one of `keys`.
pub(super) fn rule(tools: &[&Offered], keys: &[&str]) -> String {
    let calls = tools.iter().flat_map(|(name, rules)| {
        keys.iter().map(move |key| format!("{} {}", json!(format!("{BEFORE_NAME}{name}\", \"{key}\": ")), rules.rule))
    });
    format!("call: ({}) \"}}\"\n", Vec::from_iter(calls).join(" | "))
}

pub(super) fn parse(mut text: &str) -> Vec<Written<'_>> {
    let mut calls = Vec::new();
    while let Some((name, rest)) = text.split_once(BEFORE_NAME).and_then(|(_, rest)| rest.split_once('"'))
        && let Some((_key, rest)) = rest.split_once(": ")
    {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        let end = if matches!(values.next(), Some(Ok(_))) { values.byte_offset() } else { rest.len() };
        calls.push(Written { name, arguments: rest[..end].into() });
        text = &rest[end..];
    }
    calls
}
