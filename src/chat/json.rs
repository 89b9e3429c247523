//! JSON as Python writes it, which is how models saw it in training.

use std::io::{Result, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> Result<()> {
        out.write_all(b": ")
    }
}

/// What stands outside the strings of JSON that may be unfinished, in runs that could be numbers.
/// If the text ends in one, that is the last.
fn literals(json: &[u8]) -> Vec<String> {
    let (mut runs, mut in_string, mut escaped) = (vec![String::new()], false, false);
    for &byte in json {
        match runs.last_mut() {
            Some(run) if !in_string && b"0123456789+-.eE".contains(&byte) => run.push(byte.into()),
            Some(run) if run.is_empty() => {}
            _ => runs.push(String::new()),
        }
        (in_string, escaped) = (in_string != (byte == b'"' && !escaped), byte == b'\\' && !escaped);
    }
    runs
}

/// Whether a number is too large for a float. The grammar lets an exponent run on.
pub(super) fn overflows(json: &[u8]) -> bool {
    literals(json).iter().any(|number| number.parse().is_ok_and(f64::is_infinite))
}

/// Whether an integer is too large to reach a tool with all its digits.
pub(super) fn loses_digits(json: &str) -> bool {
    let is_integer =
        |number: &str| number.len() > 1 && number.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    literals(json.as_bytes())
        .iter()
        .any(|number| is_integer(number) && number.parse::<i64>().is_err() && number.parse::<u64>().is_err())
}

pub(super) fn dumps(value: &serde_json::Value) -> String {
    let mut bytes = Vec::new();
    value
        .serialize(&mut Serializer::with_formatter(&mut bytes, Spaced))
        .expect("a JSON value can be written to memory");
    String::from_utf8_lossy_owned(bytes)
}
