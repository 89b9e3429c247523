//! Calls that ruki makes, or has the model make, because a tool knows the question for its own.
//! A small model chooses a tool badly, and takes many passes to write the call.

use super::Event;
use super::turn::Turn;
use crate::Result;
use crate::message::{Call, Kind, Message, Reply, ToolChoice, ToolOutput};
use crate::tools::{Anticipation, Certainty};

impl Turn<'_> {
    /// The tools' proposals that count, surest first.
    fn proposals(&self) -> Result<Vec<(String, Anticipation)>> {
        let (tools, mut all) = (&self.agent.tools, Vec::new());
        let context = self.context(self.start, self.agent.options.cancel.clone());
        for tool in tools.iter() {
            all.extend(tool.anticipate(&context)?.map(|proposal| (tool.spec.name.clone(), proposal)));
        }
        all.retain(|(_, proposal)| proposal.certainty >= Certainty::Likely || tools.all_anticipate());
        // A call that lacks an argument waits for one that has read the question whole, and unless it is sure,
        // for any look-up that may bring the argument.
        let top = all.iter().map(|(_, proposal)| proposal.certainty).max();
        let goes_first = |proposal: &Anticipation| {
            proposal.arguments.is_some() && (top == Some(Certainty::Likely) || proposal.certainty == Certainty::Sure)
        };
        all.sort_by_key(|(_, proposal)| std::cmp::Reverse((goes_first(proposal), proposal.certainty)));
        Ok(all)
    }

    pub(super) fn anticipate(&mut self) -> Result<()> {
        if !self.agent.options.anticipates() || self.agent.current().len() > 1 {
            return Ok(());
        }
        let mut proposals = self.proposals()?.into_iter();
        let Some((name, Anticipation { certainty, arguments, is_answer, result })) = proposals.next() else {
            self.is_unclaimed = self.agent.tools.all_anticipate();
            return Ok(());
        };
        let Some(arguments) = arguments else {
            self.demanded = Some(ToolChoice::Named(name));
            return Ok(());
        };
        let calls = vec![Call { id: format!("call_{}", self.calls_made()), name, arguments }];
        (self.watch)(Event::Anticipated);
        self.agent.messages.push(Message::Assistant(Reply { anticipated: true, ..Reply::new("", calls.clone()) }));
        self.run_calls(&calls, self.start, result)?;
        self.settle_if_nothing_is_found();
        let Some(Message::Results { outputs }) = self.agent.messages.last_mut() else { return Ok(()) };
        let Some(output) = outputs.first_mut().filter(|output| output.is_found()) else {
            return Ok(());
        };
        // "Three times the rent" is a look-up, and then a calculation with what was found.
        let follows = |next: &Anticipation| {
            certainty < Certainty::Sure && next.certainty >= Certainty::Likely && next.arguments.is_none()
        };
        if is_answer {
            let ToolOutput { text, sources, .. } = output.clone();
            self.settle(&text);
            (self.answer.found, self.answer.sources) = (true, sources);
        } else if let Some((next, _)) = proposals.find(|(_, next)| follows(next)) {
            (output.kind, self.demanded) = (Kind::Document, Some(ToolChoice::Named(next)));
        }
        Ok(())
    }
}
