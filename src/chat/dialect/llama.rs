//! Llama 3's calls: bare JSON objects, sometimes after a marker, with semicolons between them.

use super::objects::{self, ARGUMENTS, BEFORE_NAME};
use super::{Offered, Opener, Syntax, up_to};
use crate::decode::SchemaRules;
use crate::message::Call;

const PARAMETERS: &str = "parameters";

pub(super) struct Llama;

impl Syntax for Llama {
    fn opening(&self) -> &'static str {
        BEFORE_NAME
    }

    fn outline(&self) -> &'static str {
        r#"{"name": ..., "parameters": {...}}"#
    }

    fn write(&self, text: &str, calls: &[Call]) -> String {
        let calls = Vec::from_iter(calls.iter().map(|call| objects::write(call, PARAMETERS))).join("; ");
        super::after_text(text, "\n", std::iter::once(calls))
    }

    fn openers(&self, tools: &[Offered]) -> Vec<Opener> {
        // It often copies the form in which its tools were listed.
        const TYPED: [&str; 5] = ["{", "\"type\"", ":", "\"function\"", ","];
        let bare = objects::openers(tools, &["{"], "").chain(objects::openers(tools, &TYPED, ""));
        bare.chain([Opener::tagged(&["<|python_tag|>", "{"], "{")]).collect()
    }

    fn rules(&self, tools: &[&Offered], more: usize) -> (String, Vec<SchemaRules>) {
        let (call, more) = (objects::rule(tools, &[PARAMETERS, ARGUMENTS]), up_to(more, r#""; " call"#));
        (format!("{call}calls: call {more}\nopened: calls\n"), Vec::new())
    }
}
