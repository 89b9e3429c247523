//! For a model that was taught no format: one line for each call. Such a model likes to put JSON in
//! a code block, or to leave the tags out, so those are read too.

use super::objects::{self, ARGUMENTS};
use super::{CLOSE, OPEN, Offered, Opener, Syntax, after_text, up_to};
use crate::decode::SchemaRules;
use crate::message::Call;

pub(super) struct General;

impl Syntax for General {
    fn outline(&self) -> &'static str {
        r#"<tool_call>{"name": ..., "arguments": {...}}</tool_call>"#
    }

    fn write(&self, text: &str, calls: &[Call]) -> String {
        after_text(text, "\n", calls.iter().map(|call| format!("{OPEN}{}{CLOSE}", objects::write(call, ARGUMENTS))))
    }

    fn openers(&self, tools: &[Offered]) -> Vec<Opener> {
        let tagged = [OPEN, "```tool_call"].map(|tag| Opener::tagged(&[tag, "{"], format!("{OPEN}{{")));
        tagged.into_iter().chain(objects::openers(tools, &["{"], "")).collect()
    }

    fn rules(&self, tools: &[&Offered], more: usize) -> (String, Vec<SchemaRules>) {
        let (call, more) = (objects::rule(tools, &[ARGUMENTS]), up_to(more, r#""\n" block"#));
        // With the last newline allowed, a model that only ends its line need not call again.
        let lark = format!(
            r#"{call}block: "{OPEN}" call "{CLOSE}"
calls: block {more} "\n"?
opened: calls | call
"#
        );
        (lark, Vec::new())
    }
}
