//! The date and time.

use serde_json::{Value, json};

use super::Tool;
use crate::message::ToolSpec;

pub fn get_time() -> Tool {
    let spec = ToolSpec::new("get_time", "The current time, date and day of the week.", Value::Null);
    Tool::new(spec, |_, context| context.now.strftime("It is %H:%M on %A, %-d %B %Y (%Z).").to_string())
        .read_only()
        .local()
        .example("Do you have the time?", json!({}))
        .example("What is the date today?", json!({}))
}
