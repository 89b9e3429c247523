//! SmolLM2's calls: one block that holds a JSON array, which may be empty.

use super::objects::{self, ARGUMENTS};
use super::{CLOSE, OPEN, Offered, Opener, Syntax, up_to};
use crate::chat::lean::{Lean, Place};
use crate::decode::SchemaRules;
use crate::message::Call;

pub(super) struct Array;

impl Syntax for Array {
    fn outline(&self) -> &'static str {
        r#"<tool_call>[{"name": ..., "arguments": {...}}]</tool_call>"#
    }

    fn sample(&self) -> &'static str {
        r#"<tool_call>[
{"name": "first_function", "arguments": {"parameter": "value"}},
... (further calls, as many as are needed)
]</tool_call>"#
    }

    fn leans(&self) -> &'static [Lean] {
        &[
            // SmolLM2 calls any tool on the same subject. It hardly ever writes the empty list, but
            // the odds that it gives one tell a fitting tool from an unfitting one.
            Lean { place: Place::UnsureAfter("<tool_call>["), towards: "]", by: 9.5 },
            // It also ends a list too soon. It closes the last call with the first two of these
            // tokens, and any other with the second two.
            Lean { place: Place::InCalls, towards: "\"", by: -1.5 },
            Lean { place: Place::InCalls, towards: "}}", by: -1.5 },
            Lean { place: Place::InCalls, towards: "\"}", by: 1.5 },
            Lean { place: Place::InCalls, towards: "}", by: 1.5 },
        ]
    }

    fn write(&self, text: &str, calls: &[Call]) -> String {
        let calls: Vec<_> = calls.iter().map(|call| objects::write(call, ARGUMENTS)).collect();
        format!("{text}{OPEN}[{}]{CLOSE}", calls.join(", "))
    }

    fn openers(&self, tools: &[Offered]) -> Vec<Opener> {
        let tagged = ["[", "{"].map(|next| Opener::tagged(&[OPEN, next], format!("{OPEN}{next}")));
        let bare = objects::openers(tools, &["{"], "").chain(objects::openers(tools, &["[", "{"], "["));
        tagged.into_iter().chain(bare).collect()
    }

    fn rules(&self, tools: &[&Offered], more: usize) -> (String, Vec<SchemaRules>) {
        let (call, more) = (objects::rule(tools, &[ARGUMENTS]), up_to(more, r#"", " call"#));
        let lark = format!(
            r#"{call}list: "[" call {more} "]"
calls: "{OPEN}" list "{CLOSE}"
opened: calls | "{OPEN}" ("[" "]" | call) "{CLOSE}" | list | call
"#
        );
        (lark, Vec::new())
    }
}
