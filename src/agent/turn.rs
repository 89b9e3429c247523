//! The loop: reply, run the calls, splice their results, and reply again.

use std::time::Instant;

use super::grounding::{Grounding, not_found};
use super::{Agent, Answer, Event, Finish, Notice};
use crate::chat::{Calling, Decoded, Decoder, Piece};
use crate::decode::Drafter;
use crate::message::{Kind, Message, Reply, ToolChoice, ToolOutput};
use crate::{Error, Result, prose};

/// One question being answered.
pub(super) struct Turn<'a> {
    pub agent: &'a mut Agent,
    pub answer: Answer,
    pub watch: &'a mut dyn FnMut(Event),
    /// A limit has been reached, so the next reply is the last.
    pub tools_stopped: bool,
    /// The answer is ruki's own text, and has all its sources.
    is_settled: bool,
    /// What the next reply must call.
    pub demanded: Option<ToolChoice>,
    /// Every tool has been asked, and none knows the question for its own.
    pub is_unclaimed: bool,
    pub start: Instant,
}

pub(super) fn run(agent: &mut Agent, watch: &mut dyn FnMut(Event)) -> Result<Answer> {
    let (answer, start) = (Answer::default(), Instant::now());
    let mut turn = Turn {
        agent,
        answer,
        watch,
        tools_stopped: false,
        is_settled: false,
        demanded: None,
        is_unclaimed: false,
        start,
    };
    turn.agent.session.take_work();
    turn.date_question()?;
    turn.anticipate()?;
    while !turn.is_settled {
        let Decoded { reply, cut, length } = turn.reply()?;
        if turn.is_settled {
            break;
        }
        let calls = reply.calls.clone();
        turn.agent.messages.push(Message::Assistant(reply));
        if cut {
            turn.notify(Notice::ReplyCut { tokens: length });
            turn.answer.finish = Finish::Length;
            break;
        }
        if calls.is_empty() {
            break;
        }
        if !turn.agent.options.run_tools {
            (turn.answer.pending, turn.answer.finish) = (calls, Finish::ToolCalls);
            break;
        }
        turn.run_calls(&calls, Instant::now())?;
        turn.settle_if_nothing_is_found();
    }
    turn.cite();
    turn.count_work();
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

    fn question(&self) -> &str {
        self.agent.current()[0].question().unwrap_or_default()
    }

    fn outputs(&self) -> impl Iterator<Item = &ToolOutput> {
        self.agent.current().iter().flat_map(Message::outputs)
    }

    pub fn calls_made(&self) -> usize {
        self.agent.messages.iter().map(|message| message.calls().len()).sum()
    }

    /// Whether ruki may put words of its own in the answer.
    fn may_alter(&self) -> bool {
        let options = &self.agent.options;
        options.grounding && options.answer_schema.is_none() && !self.answer.calls.is_empty()
    }

    /// Ends the turn with a text of ruki's own.
    pub fn settle(&mut self, text: &str) {
        if self.answer.timings.first_token_s == 0.0 {
            self.answer.timings.first_token_s = self.start.elapsed().as_secs_f64();
        }
        say(&mut self.answer, self.watch, text, true);
        self.agent.messages.push(Message::Assistant(Reply::new(text, Vec::new())));
        self.is_settled = true;
    }

    pub fn settle_if_nothing_is_found(&mut self) {
        if self.may_alter() && self.outputs().all(|output| output.kind == Kind::NotFound) {
            self.settle(not_found(self.question()));
        }
    }

    /// Says what the model's answer rests on.
    fn cite(&mut self) {
        if self.is_settled {
            return;
        }
        let has_results = self.outputs().any(|output| !output.error && output.kind != Kind::NotFound);
        (self.answer.from_memory, self.answer.found) = (!has_results, has_results && !self.answer.text.is_empty());
        if !self.answer.found {
            return;
        }
        // "Yes, I can multiply those" is no answer.
        let calculated =
            self.outputs().filter(|output| output.kind == Kind::Calculation).last().map(|output| output.text.clone());
        if let Some(result) = calculated.filter(|_| {
            self.may_alter()
                && self.agent.options.anticipates()
                && !Grounding::new(&self.agent.messages).gives_a_figure(&self.answer.text)
        }) {
            say(&mut self.answer, self.watch, &result, true);
        }
        let (grounding, text) = (Grounding::new(&self.agent.messages), self.answer.text.clone());
        (self.answer.unsupported, self.answer.sources) = (grounding.unsupported(&text), grounding.sources(&text));
        if let Some(other) = grounding.dissent(&text).filter(|_| self.may_alter()) {
            let lead = if prose::is_russian(self.question()) {
                "В другом источнике иначе"
            } else {
                "Another source differs"
            };
            say(&mut self.answer, self.watch, &format!("{lead}: {}", other.quote), true);
            self.answer.sources.push(other);
        }
    }

    /// Adds the session's work since the last time to the usage, and returns its passes.
    fn count_work(&mut self) -> usize {
        let work = self.agent.session.take_work();
        self.answer.usage.evaluated_tokens += work.evaluated;
        self.answer.usage.forward_passes += work.passes;
        work.passes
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
        // The results of an anticipated call arrive with the question.
        let results = self.outputs().filter(|_| self.answer.usage.prompt_tokens == 0 && !self.answer.calls.is_empty());
        let spliced = results.map(|output| self.agent.prompt.count(&output.text)).sum::<Result<usize>>()?;
        let Agent { session, model, options, .. } = &mut *self.agent;
        let known = session.tokens().iter().zip(&prompt.tokens).take_while(|(old, new)| old == new).count();
        let cached = match session.tokens() {
            [] => session.begin(&prompt.tokens[..prompt.prefix], model.prefixes(), &options.cancel)?,
            _ => session.cached().min(known).min(prompt.tokens.len().saturating_sub(1)),
        };
        session.sync(&prompt.tokens);
        let (new, usage) = (&prompt.tokens[known..], &mut self.answer.usage);
        if usage.prompt_tokens == 0 {
            (usage.prompt_tokens, usage.spliced_tokens, usage.cached_tokens) =
                (prompt.tokens.len() - spliced, spliced, cached);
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
        self.splice()?;
        let (has_results, first_id) = (self.agent.current().len() > 1, self.calls_made());
        let messages = &self.agent.messages;
        let extracts =
            messages.last().is_some_and(|last| self.agent.prompt.extracts_from(self.question(), last.outputs()));
        let mut grounding = if extracts {
            Some(Grounding::extracting(messages))
        } else {
            self.may_alter().then(|| Grounding::new(messages))
        };
        let (demanded, is_unlikely) = (self.demanded.take(), std::mem::take(&mut self.is_unclaimed));
        let Self { agent, answer, watch, start, .. } = self;
        let choice = match demanded.as_ref().unwrap_or(&agent.options.tool_choice) {
            _ if self.tools_stopped || extracts => &ToolChoice::None,
            // A call that was demanded has been made.
            ToolChoice::Required | ToolChoice::Named(_) if has_results && demanded.is_none() => &ToolChoice::Auto,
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
        let decoder = Decoder {
            model: &agent.model,
            session: &mut agent.session,
            sampler: &mut agent.sampler,
            calling: Calling { grammars: &mut agent.grammars, choice, is_unlikely, first_id },
            max_tokens: agent.options.max_tokens,
            drafter: agent.options.drafts.then_some(Drafter { copying: has_results }),
            shuns_lead: agent.prompt.lessons.reading,
            review: grounding.as_mut().map(|grounding| grounding as _),
            cancel: &agent.options.cancel,
            send: &mut send,
        };
        let decoded = decoder.run()?;
        let written =
            agent.model.tokenizer().decode(&agent.session.tokens()[agent.session.tokens().len() - decoded.length..]);
        answer.usage.completion_tokens += decoded.length;
        let passes = self.count_work();
        (self.watch)(Event::Replied {
            written,
            tokens: decoded.length,
            passes,
            seconds: began.elapsed().as_secs_f64(),
        });
        if grounding.is_some_and(|grounding| grounding.has_withdrawn) {
            self.settle(not_found(self.question()));
        }
        Ok(decoded)
    }
}
