//! Keeps a conversation inside the context. Nothing is left out in silence.

use super::Notice;
use super::turn::Turn;
use crate::chat::Rendered;
use crate::message::{Call, Message, ToolOutput};
use crate::{Error, Result};

const CUT_NOTE: &str = "\n[The rest of this result was cut for length.]";
/// No vocabulary does better than this on real text, so nothing beyond it needs tokenizing.
const BYTES_PER_TOKEN: usize = 16;

impl Turn<'_> {
    /// The tokens that are kept free for a reply.
    fn reserve(&self) -> usize {
        self.agent.options.max_tokens.min(self.agent.model.context() / 8)
    }

    /// The prompt for the next reply. If it is too long, the oldest turns go; the system prompt,
    /// the tools and the current question never do.
    pub(super) fn fitting_prompt(&mut self) -> Result<Rendered> {
        let (limit, reserve, agent) = (self.agent.model.context(), self.reserve(), &mut *self.agent);
        let render = |first| agent.prompt.render(&agent.messages, first);
        let whole = render(agent.first_visible)?;
        if whole.tokens.len() + reserve <= limit || whole.tokens.len() < limit && !agent.options.drops_turns {
            return Ok(whole);
        }
        let starts_turn = |index: &usize| agent.options.drops_turns && agent.messages[*index].question().is_some();
        let starts: Vec<_> = (agent.first_visible + 1..agent.messages.len()).filter(starts_turn).collect();
        // All that is kept must be read again, so a generous cut spares the next turns the same.
        let too_long = |first: &usize| {
            render(*first).is_ok_and(|prompt| {
                prompt.tokens.len() - prompt.prefix > limit.saturating_sub(prompt.prefix + reserve) / 2
            })
        };
        let first = starts.get(starts.partition_point(too_long)).or(starts.last()).copied();
        let prompt = first.map_or(Ok(whole), render)?;
        if prompt.tokens.len() >= limit {
            return Err(Error::ContextFull { needed: prompt.tokens.len() + 1, limit });
        }
        if let Some(first) = first {
            agent.first_visible = first;
            let turns = agent.messages[..first].iter().filter_map(Message::question).count();
            self.notify(Notice::TurnsDropped { turns });
        }
        Ok(prompt)
    }

    /// Cuts results to their share of the room that this question has left.
    pub(super) fn trim(&mut self, calls: &[Call], outputs: &mut [ToolOutput]) -> Result<()> {
        let prompt = &self.agent.prompt;
        let blank = |output: &ToolOutput| ToolOutput { error: output.error, ..ToolOutput::text(CUT_NOTE) };
        let framing =
            [self.agent.current(), &[Message::Results { outputs: outputs.iter().map(blank).collect() }]].concat();
        let room = self.agent.model.context().saturating_sub(prompt.render(&framing, 0)?.tokens.len() + self.reserve());
        let (share, limit) = (room / outputs.len(), self.agent.options.max_result_tokens);
        for (call, output) in calls.iter().zip(outputs) {
            let (bytes, kept_bytes) = (output.text.len(), self.fitting_bytes(&output.text, share.min(limit))?);
            if kept_bytes == bytes {
                continue;
            }
            output.text.replace_range(kept_bytes.., CUT_NOTE);
            self.notify(Notice::ResultTrimmed { tool: call.name.clone(), kept_bytes, bytes });
            if share < limit {
                self.stop_tools("the context is full".into());
            }
        }
        Ok(())
    }

    fn fitting_bytes(&self, text: &str, budget: usize) -> Result<usize> {
        let mut bytes = text.floor_char_boundary(budget.saturating_mul(BYTES_PER_TOKEN));
        loop {
            match self.agent.prompt.count(&text[..bytes])? {
                tokens if tokens <= budget => return Ok(bytes),
                tokens => bytes = text.floor_char_boundary(bytes * budget / tokens),
            }
        }
    }
}
