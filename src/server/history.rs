//! A client's messages as ruki's, with each result beside its call.

use super::refusal::{Outcome, Refusal};
use crate::message::{Call, Message, Reply, ToolOutput};

#[derive(Default)]
pub(super) struct History {
    system: Vec<String>,
    messages: Vec<Message>,
    /// The calls of the last reply: each one's place in the request, its id and any result so far.
    open: Vec<(String, String, Option<ToolOutput>)>,
}

impl History {
    /// Templates have one place for instructions, so later ones join the first.
    pub fn system(&mut self, text: String) {
        self.system.extend((!text.is_empty()).then_some(text));
    }

    pub fn user(&mut self, text: String) -> Outcome<()> {
        self.close_calls()?;
        self.messages.push(Message::user(text));
        Ok(())
    }

    /// Each call comes with its place in the request.
    pub fn assistant(&mut self, text: String, calls: Vec<(String, Call)>) -> Outcome<()> {
        self.close_calls()?;
        self.open = calls.iter().map(|(path, call)| (path.clone(), call.id.clone(), None)).collect();
        self.messages.push(Message::Assistant(Reply::new(text, calls.into_iter().map(|(_, call)| call).collect())));
        Ok(())
    }

    pub fn result(&mut self, path: &str, id: &str, output: ToolOutput) -> Outcome<()> {
        let waiting = self.open.iter_mut().find(|(_, call, result)| call == id && result.is_none());
        let no_call = || Refusal::bad(format!("{path}: no call of the assistant's message before it waits for {id:?}"));
        waiting.ok_or_else(no_call)?.2 = Some(output);
        Ok(())
    }

    fn close_calls(&mut self) -> Outcome<()> {
        let output = |(path, id, result): (String, String, Option<ToolOutput>)| {
            result.ok_or_else(|| Refusal::bad(format!("{path}: the call {id:?} has no result")))
        };
        let outputs = self.open.drain(..).map(output).collect::<Outcome<Vec<_>>>()?;
        self.messages.extend((!outputs.is_empty()).then_some(Message::Results { outputs }));
        Ok(())
    }

    /// The instructions and the messages.
    pub fn finish(mut self) -> Outcome<(Option<String>, Vec<Message>)> {
        self.close_calls()?;
        if self.messages.iter().all(|message| message.question().is_none()) {
            return Err(Refusal::bad("messages: none is the user's"));
        }
        Ok(((!self.system.is_empty()).then(|| self.system.join("\n\n")), self.messages))
    }
}
