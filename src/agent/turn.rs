//! The loop: reply, run the calls, splice their results, and reply again.

use std::time::Instant;

use super::{Agent, Answer, Event, Finish, Notice, grounding};
use crate::chat::{Calling, Decoded, Decoder, Piece};
use crate::decode::Drafter;
use crate::message::{Message, Reply, ToolChoice};
use crate::{Error, Result};

/// One question being answered.
pub(super) struct Turn<'a> {
    pub agent: &'a mut Agent,
    pub answer: Answer,
    pub watch: &'a mut dyn FnMut(Event),
    /// A limit has been reached, so the next reply is the last.
    pub tools_stopped: bool,
    start: Instant,
}

pub(super) fn run(agent: &mut Agent, watch: &mut dyn FnMut(Event)) -> Result<Answer> {
    let mut turn = Turn { agent, answer: Answer::default(), watch, tools_stopped: false, start: Instant::now() };
    turn.date_question()?;
    turn.answer.finish = loop {
        let Decoded { reply, cut, length } = turn.reply()?;
        let calls = reply.calls.clone();
        turn.agent.messages.push(Message::Assistant(reply));
        if cut {
            turn.notify(Notice::ReplyCut { tokens: length });
            break Finish::Length;
        }
        if calls.is_empty() {
            break Finish::Stop;
        }
        if !turn.agent.options.run_tools {
            turn.answer.pending = calls;
            break Finish::ToolCalls;
        }
        turn.run_calls(&calls)?;
        if let Some(text) =
            grounding::not_found(turn.agent.current()).filter(|_| turn.agent.options.answer_schema.is_none())
        {
            say(&mut turn.answer, turn.watch, text, true);
            turn.agent.messages.push(Message::Assistant(Reply::new(text, Vec::new())));
            break Finish::Stop;
        }
    };
    grounding::attach(&mut turn.answer, &turn.agent.messages);
    turn.answer.timings.total_s = turn.start.elapsed().as_secs_f64();
    Ok(turn.answer)
}

/// Adds to the answer. The texts of different replies are set apart as paragraphs.
fn say(answer: &mut Answer, watch: &mut dyn FnMut(Event), text: &str, begins_reply: bool) {
    let text = if begins_reply && !answer.text.is_empty() { format!("\n\n{text}") } else { text.to_owned() };
    answer.text += &text;
    watch(Event::Text(text));
}

impl Turn<'_> {
    pub fn notify(&mut self, notice: Notice) {
        self.answer.notices.push(notice.clone());
        (self.watch)(Event::Notice(notice));
    }

    /// The date goes with the first question of each day, so that earlier tokens never change.
    fn date_question(&mut self) -> Result<()> {
        let today = (self.agent.options.clock)().date();
        let known = self.agent.messages.iter().rev().find_map(Message::date);
        match self.agent.messages.last_mut() {
            Some(Message::User { date, .. }) if known != Some(today) => *date = Some(today),
            Some(Message::User { .. } | Message::Results { .. }) => {}
            _ => return Err(Error::Input("the conversation must end in a question or in tool results".into())),
        }
        Ok(())
    }

    /// Gives the session whatever the conversation has that it lacks.
    fn splice(&mut self) -> Result<()> {
        let prompt = self.fitting_prompt()?;
        let Agent { session, model, options, .. } = &mut *self.agent;
        let known = session.tokens().iter().zip(&prompt.tokens).take_while(|(old, new)| old == new).count();
        let cached = match session.tokens() {
            [] => session.begin(&prompt.tokens[..prompt.prefix], model.prefixes(), &options.cancel)?,
            _ => session.cached().min(known).min(prompt.tokens.len().saturating_sub(1)),
        };
        session.sync(&prompt.tokens);
        let (new, usage) = (&prompt.tokens[known..], &mut self.answer.usage);
        if usage.prompt_tokens == 0 {
            (usage.prompt_tokens, usage.cached_tokens) = (prompt.tokens.len(), cached);
        } else {
            usage.spliced_tokens += new.len();
        }
        (self.watch)(Event::Reading {
            text: model.tokenizer().decode(new),
            tokens: new.len(),
            cached: cached.saturating_sub(known),
        });
        Ok(())
    }

    fn reply(&mut self) -> Result<Decoded> {
        let began = Instant::now();
        self.agent.session.take_work();
        self.splice()?;
        let has_results = self.agent.current().len() > 1;
        let Self { agent, answer, watch, start, .. } = self;
        let choice = match &agent.options.tool_choice {
            _ if self.tools_stopped => &ToolChoice::None,
            // A call that was demanded has been made.
            ToolChoice::Required | ToolChoice::Named(_) if has_results => &ToolChoice::Auto,
            choice => choice,
        };
        let mut begins_reply = true;
        let mut send = |piece: Piece| {
            if answer.timings.first_token_s == 0.0 {
                answer.timings.first_token_s = start.elapsed().as_secs_f64();
            }
            match piece {
                Piece::Text(text) => say(answer, watch, text, std::mem::take(&mut begins_reply)),
                Piece::Thinking(text) => watch(Event::Thinking(text.into())),
                Piece::CallStarted { index, id, name } => {
                    watch(Event::CallStarted { index, id: id.into(), name: name.into() })
                }
                Piece::Arguments { index, fragment } => {
                    watch(Event::CallArguments { index, fragment: fragment.into() })
                }
            }
        };
        let first_id = agent.messages.iter().map(|message| message.calls().len()).sum();
        let decoder = Decoder {
            model: &agent.model,
            session: &mut agent.session,
            sampler: &mut agent.sampler,
            calling: Calling { grammars: &mut agent.grammars, choice, first_id },
            max_tokens: agent.options.max_tokens,
            drafter: agent.options.drafts.then_some(Drafter { copying: has_results }),
            cancel: &agent.options.cancel,
            send: &mut send,
        };
        let decoded = decoder.run()?;
        let work = agent.session.take_work();
        answer.usage.completion_tokens += decoded.length;
        answer.usage.evaluated_tokens += work.evaluated;
        answer.usage.forward_passes += work.passes;
        watch(Event::Replied { tokens: decoded.length, passes: work.passes, seconds: began.elapsed().as_secs_f64() });
        Ok(decoded)
    }
}
