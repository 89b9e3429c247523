//! The calls of Qwen2.5, Qwen3 and SmolLM3: a block for each, with a JSON object on a line of its own.

use super::objects::{self, ARGUMENTS};
use super::{CLOSE, OPEN, Offered, Opener, Syntax, after_text, up_to};
use crate::decode::SchemaRules;
use crate::message::Call;

pub(super) struct Hermes;

impl Syntax for Hermes {
    fn outline(&self) -> &'static str {
        "<tool_call>\n{\"name\": ..., \"arguments\": {...}}\n</tool_call>"
    }

    fn write(&self, text: &str, calls: &[Call]) -> String {
        after_text(text, "\n", calls.iter().map(|call| format!("{OPEN}\n{}\n{CLOSE}", objects::write(call, ARGUMENTS))))
    }

    fn openers(&self, tools: &[Offered]) -> Vec<Opener> {
        let tagged = Opener::tagged(&[OPEN, "{"], format!("{OPEN}\n{{"));
        [tagged].into_iter().chain(objects::openers(tools, &["{"], "")).collect()
    }

    fn rules(&self, tools: &[&Offered], more: usize) -> (String, Vec<SchemaRules>) {
        let (call, more) = (objects::rule(tools, &[ARGUMENTS]), up_to(more, r#""\n" block"#));
        let lark = format!(
            r#"{call}block: "{OPEN}" "\n" call "\n{CLOSE}"
calls: block {more}
opened: calls | call
"#
        );
        (lark, Vec::new())
    }
}
