//! The part of a reply that is under a grammar, and which of its calls count so far.

use serde_json::Value;

use super::CallGrammars;
use super::dialect::Written;
use crate::decode::Constraint;
use crate::{numbers, prose};

/// An unfinished call may have so many numbers before anything in it must come from the conversation.
const MOST_STRAY_NUMBERS: usize = 6;

pub(super) struct Bound {
    pub constraint: Constraint,
    /// In the grammar's spelling, from the opener on.
    pub text: Vec<u8>,
    /// The index of the token that it starts in.
    pub token: usize,
    /// For each call, how many bytes of its arguments have been sent on.
    pub sent: Vec<usize>,
    /// How many of its bytes have gone to the gate, as an answer in a schema.
    pub said: usize,
    /// The calls, by index, that the model would not have begun without a lean.
    pub coaxed: Vec<usize>,
    /// The model nearly made no call at all.
    pub is_hesitant: bool,
    /// Tools whose calls are judged as if the model had hesitated.
    pub doubted: Vec<String>,
}

/// What the last call has turned out to be, if it was held back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fault {
    /// The calls before it stand. This one repeats one of them after coaxing, or is doubted and made up.
    Needless,
    /// It is the first, was doubtful, and the model made up a required value.
    Invented,
}

/// Whether each number and text in `value` has a word or figure of `given`.
fn is_taken_from(value: &Value, given: &[String]) -> bool {
    let text = match value {
        Value::Array(items) => return items.iter().all(|item| is_taken_from(item, given)),
        Value::Object(members) => return members.values().all(|member| is_taken_from(member, given)),
        Value::Null | Value::Bool(_) => return true,
        other => other.to_string(),
    };
    // 5% is written 0.05.
    let is_given = |word: &str| {
        given.iter().any(|known| prose::is_same_word(known, word) || known.trim_matches('0') == word.trim_matches('0'))
    };
    prose::words(&text).any(|(_, word)| is_given(&word))
}

/// Whether the required arguments of `call` come from what is `given`. `None` while it is too early to tell.
fn is_sound(call: &Written, grammars: &CallGrammars, given: &dyn Fn() -> String) -> Option<bool> {
    let words = || {
        let given = given();
        [prose::word_list(&given), prose::word_list(&given.replace(',', ""))].concat()
    };
    if let Ok(arguments) = serde_json::from_str::<Value>(&call.arguments) {
        let words = words();
        return Some(grammars.required(call.name).all(|name| is_taken_from(&arguments[name], &words)));
    }
    // A made-up sum can go on until the reply's tokens are spent.
    let is_runaway = numbers::find(&call.arguments).count() > MOST_STRAY_NUMBERS
        && !is_taken_from(&call.arguments.as_ref().into(), &words());
    is_runaway.then_some(false)
}

impl Bound {
    pub fn new(constraint: Constraint, text: Vec<u8>, token: usize) -> Self {
        Self {
            constraint,
            text,
            token,
            sent: Vec::new(),
            said: 0,
            coaxed: Vec::new(),
            is_hesitant: false,
            doubted: Vec::new(),
        }
    }

    /// The calls of `text` that count. A doubtful one is held back until it is known to be sound,
    /// since nothing that has been sent on is taken back. `given` is what the conversation says.
    pub fn calls<'a>(
        &self,
        grammars: &CallGrammars,
        text: &'a str,
        given: &dyn Fn() -> String,
    ) -> (Vec<Written<'a>>, Option<Fault>) {
        let mut calls = grammars.parse(text);
        let Some((last, earlier)) = calls.split_last() else { return (calls, None) };
        let is_doubted = |call: &Written| self.doubted.iter().any(|name| name == call.name);
        if (self.is_hesitant || is_doubted(&calls[0])) && self.sent.is_empty() {
            return match is_sound(&calls[0], grammars, given) {
                Some(true) => (calls, None),
                verdict => (Vec::new(), verdict.map(|_| Fault::Invented)),
            };
        }
        if is_doubted(last)
            && self.sent.len() == earlier.len()
            && let verdict @ (None | Some(false)) = is_sound(last, grammars, given)
        {
            calls.pop();
            return (calls, verdict.map(|_| Fault::Needless));
        }
        let is_alike = |call: &&Written| call.name == last.name && call.arguments.starts_with(&*last.arguments);
        let alike = earlier.iter().find(is_alike).filter(|_| self.coaxed.contains(&earlier.len()));
        let held = alike.map(|call| call.arguments == last.arguments);
        calls.truncate(calls.len() - usize::from(held.is_some()));
        (calls, (held == Some(true)).then_some(Fault::Needless))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decode::{SchemaRules, Script};
    use crate::message::{ToolChoice, ToolSpec};

    #[test]
    fn a_doubtful_call_is_held_back_until_it_is_sound_or_faulty() {
        let schema = json!({"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a"]});
        let (model, rules) = (crate::Model::scripted(Script::new([""])), SchemaRules::new("f", &schema).unwrap());
        let specs = [ToolSpec::new("f", "", schema)];
        let mut grammars = CallGrammars::new(&model, &specs, [rules].into_iter(), None, true).unwrap();
        let mut bound = Bound::new(grammars.constraint(&ToolChoice::Auto).unwrap(), Vec::new(), 0);
        let judge = |bound: &Bound, arguments: &[&str]| {
            let text: String = arguments.iter().map(|text| format!(r#"{{"name": "f", "arguments": {text}"#)).collect();
            let (calls, fault) = bound.calls(&grammars, &text, &|| "Rain in Oslo at 5% or 1,200?".into());
            (calls.len(), fault)
        };
        let [oslo, rome, open] = [r#"{"a": ["Oslo, Norway", 0.05, 1200], "b": 7}"#, r#"{"a": "Rome"}"#, r#"{"a": "Ro"#];
        assert_eq!([&[open][..], &[rome, rome]].map(|calls| judge(&bound, calls)), [(1, None), (2, None)]);
        bound.is_hesitant = true;
        assert_eq!(
            [open, oslo, rome].map(|call| judge(&bound, &[call])),
            [(0, None), (1, None), (0, Some(Fault::Invented))]
        );
        (bound.sent, bound.coaxed) = (vec![0], vec![1]);
        let seconds = [open, oslo, rome].map(|second| judge(&bound, &[rome, second]));
        assert_eq!(seconds, [(1, None), (2, None), (1, Some(Fault::Needless))]);

        (bound.coaxed, bound.doubted) = (Vec::new(), vec!["f".into()]);
        let runaway = r#"{"a": "60 * 60 * 24 * 365 / 3600 / 7 / 24"#;
        let seconds = [open, oslo, rome, runaway].map(|second| judge(&bound, &[oslo, second]));
        assert_eq!(seconds, [(1, None), (2, None), (1, Some(Fault::Needless)), (1, Some(Fault::Needless))]);
    }
}
