//! Runs the calls of one reply. Each gets a result, whatever happens to it.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::turn::Turn;
use super::{CallRecord, Event, Notice};
use crate::message::{Call, Message, ToolOutput};
use crate::process::Deadline;
use crate::tools::{Context, Tool};
use crate::{Cancel, Error, Result};

/// As much as a program's main thread usually has.
const STACK_BYTES: usize = 8 << 20;

type Timed = (ToolOutput, f64);

impl Turn<'_> {
    /// `calls` are those of the last message. They see the world as it was at `began` or later.
    /// `known` is the result of the first, if its tool has given that already.
    pub(super) fn run_calls(&mut self, calls: &[Call], began: Instant, mut known: Option<ToolOutput>) -> Result<()> {
        let mut admitted = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            self.agent.options.cancel.check()?;
            (self.watch)(Event::Call(call.clone()));
            let (tool, result) = (self.admit(call, &calls[..index]), known.take());
            admitted.push((call, tool.map(|tool| result.into_iter().fold(tool, Tool::giving))));
        }
        let is_read_only = |(_, tool): &(_, Result<Tool, String>)| tool.as_ref().map_or(true, |tool| tool.read_only);
        let (mut results, mut since) = (Vec::new(), began);
        for together in admitted.chunk_by(|first, second| is_read_only(first) && is_read_only(second)) {
            results.extend(self.run_together(together, since)?);
            since = Instant::now();
        }
        self.answer.timings.tools_s += began.elapsed().as_secs_f64();
        let (mut outputs, seconds): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        self.trim(calls, &mut outputs)?;
        for ((call, output), seconds) in calls.iter().zip(&outputs).zip(seconds) {
            let Call { name, arguments, .. } = call.clone();
            self.answer.calls.push(CallRecord { name, arguments, result: output.with_total(), error: output.error });
            (self.watch)(Event::Result { call: call.clone(), output: output.clone(), seconds });
            output.note.iter().for_each(|note| self.notify(Notice::FromTool { note: note.clone() }));
        }
        self.agent.messages.push(Message::Results { outputs });
        Ok(())
    }

    /// The tool to run, or the error to give as its result.
    fn admit(&mut self, call: &Call, before_in_reply: &[Call]) -> Result<Tool, String> {
        if let Some(reason) = self.limit_reached(call, before_in_reply) {
            let refusal = format!("not run, because {reason}. Answer now from the results that you have.");
            self.stop_tools(reason);
            return Err(refusal);
        }
        let tool = self.agent.tools.check(&call.name, &call.arguments).map_err(|error| error.to_string())?;
        if tool.needs_approval() && !(self.agent.options.approve)(call) {
            return Err(format!("the user did not allow {} to run", call.name));
        }
        Ok(tool.clone())
    }

    pub(super) fn stop_tools(&mut self, reason: String) {
        if !std::mem::replace(&mut self.tools_stopped, true) {
            self.notify(Notice::ToolsStopped { reason });
        }
    }

    fn limit_reached(&self, call: &Call, before_in_reply: &[Call]) -> Option<String> {
        let (tools, max_rounds) = (&self.agent.tools, self.agent.options.max_rounds);
        let earlier = self.agent.current().split_last()?.1;
        if earlier.iter().filter(|message| !message.calls().is_empty()).count() >= max_rounds {
            return Some(format!("the limit of {max_rounds} round(s) of calls is reached"));
        }
        let earlier_calls = || earlier.iter().flat_map(Message::calls);
        let uses = earlier_calls().chain(before_in_reply).filter(|other| other.name == call.name).count();
        if let Some(limit) = tools.get(&call.name)?.max_uses.filter(|limit| uses >= *limit) {
            return Some(format!("the limit of {limit} use(s) of {} is reached", call.name));
        }
        // After a call that may have changed something, the same question can have a new answer.
        let is_same = |other: &Call| other.name == call.name && other.arguments == call.arguments;
        let changes = |other: &Call| !is_same(other) && tools.get(&other.name).is_some_and(|tool| !tool.read_only);
        let is_repeat = !before_in_reply.iter().any(changes)
            && earlier_calls().rev().take_while(|other| !changes(other)).any(is_same);
        is_repeat.then(|| format!("the same call of {} has been answered already", call.name))
    }

    pub(super) fn context(&self, since: Instant, cancel: Cancel) -> Context {
        let (question, options) = (self.agent.current()[0].question().unwrap_or_default().into(), &self.agent.options);
        let earlier = &self.agent.messages[..self.agent.messages.len() - self.agent.current().len()];
        let mut last_turn = earlier.iter().rev().take_while(|message| message.question().is_none());
        Context {
            question,
            is_follow_up: !earlier.is_empty(),
            previous: last_turn.find_map(|message| message.outputs().last()).cloned(),
            now: (options.clock)(),
            since,
            result_tokens: options.max_result_tokens,
            cancel,
        }
    }

    /// Each call has a thread, which is left behind on cancelling: a tool cannot hold the user up.
    fn run_together(&self, calls: &[(&Call, Result<Tool, String>)], since: Instant) -> Result<Vec<Timed>> {
        let context = self.context(since, Cancel::default());
        let start = |(call, admitted): &(&Call, Result<Tool, String>)| {
            let (arguments, admitted, context) = (call.arguments.clone(), admitted.clone(), context.clone());
            let ((sender, receiver), began) = (mpsc::channel(), Instant::now());
            let run = move || {
                let output = admitted.map_or_else(ToolOutput::error, |tool| tool.run(&arguments, &context));
                sender.send((output, began.elapsed().as_secs_f64())).is_ok()
            };
            std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn(run)
                .map_err(Error::io("cannot start a thread"))?;
            Ok(receiver)
        };
        let deadline = Deadline::new(Duration::MAX, &self.agent.options.cancel);
        let wait = |receiver| Ok(deadline.receive(receiver)?.unwrap_or((ToolOutput::error("the tool crashed"), 0.0)));
        let receivers = calls.iter().map(start).collect::<Result<Vec<_>>>()?;
        receivers.iter().map(wait).collect::<Result<_>>().inspect_err(|_| context.cancel.cancel())
    }
}
