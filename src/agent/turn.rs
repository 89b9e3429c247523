//! The loop: reply, run the calls, splice their results, and reply again.

use std::time::Instant;

use super::grounding::Grounding;
use super::{Agent, Answer, Event, Finish, Notice, hits};
use crate::chat::{Calling, Decoded, Decoder, End, Opening, Piece, Rendered};
use crate::decode::Drafter;
use crate::language::{Labels, Language};
use crate::message::{Call, Kind, Message, Reply, ToolChoice, ToolOutput};
use crate::{Error, Result};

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
    let mut turn = Turn::new(agent, watch);
    turn.date_question()?;
    turn.anticipate()?;
    turn.settle_if_the_language_is_unknown();
    while !turn.is_settled {
        let mut reply = turn.reply()?;
        if turn.is_settled {
            break;
        }
        turn.hand_over(&mut reply);
        let calls = reply.calls.clone();
        turn.agent.messages.push(Message::Assistant(reply));
        if calls.is_empty() || turn.answer.finish != Finish::Stop {
            break;
        }
        turn.run_calls(&calls, Instant::now(), None)?;
        turn.settle_if_nothing_is_found();
        turn.settle_if_every_call_has_failed();
    }
    turn.cite();
    Ok(turn.finish())
}

/// Adds to the answer. The texts of different replies are set apart as paragraphs.
fn say(answer: &mut Answer, watch: &mut dyn FnMut(Event), text: &str, begins_reply: bool) {
    let text = if begins_reply && !answer.text.is_empty() { format!("\n\n{text}") } else { text.to_owned() };
    answer.text += &text;
    watch(Event::Text(text));
}

impl<'a> Turn<'a> {
    pub fn new(agent: &'a mut Agent, watch: &'a mut dyn FnMut(Event)) -> Self {
        agent.session.take_work();
        let (answer, start) = (Answer::default(), Instant::now());
        Self {
            agent,
            answer,
            watch,
            tools_stopped: false,
            is_settled: false,
            demanded: None,
            is_unclaimed: false,
            start,
        }
    }

    pub fn finish(mut self) -> Answer {
        self.count_work();
        self.answer.timings.total_s = self.start.elapsed().as_secs_f64();
        self.answer
    }

    /// Calls that the caller runs end the turn. ruki's own beside them go; the model can make those again.
    fn hand_over(&mut self, reply: &mut Reply) {
        let is_declared = |call: &Call| self.agent.tools.get(&call.name).is_some_and(|tool| tool.is_declared);
        if reply.calls.iter().any(is_declared) {
            reply.tokens.take_if(|_| !reply.calls.iter().all(is_declared));
            reply.calls.retain(is_declared);
            (self.answer.pending, self.answer.finish) = (reply.calls.clone(), Finish::ToolCalls);
        }
    }

    fn labels(&self) -> &'static Labels {
        Language::of(self.question()).labels()
    }

    pub fn notify(&mut self, notice: Notice) {
        self.answer.notices.push(notice.clone());
        (self.watch)(Event::Notice(notice));
    }

    fn question(&self) -> &str {
        self.agent.current().first().and_then(Message::question).unwrap_or_default()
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
            self.settle(self.labels().not_found);
        }
    }

    /// Made to answer with nothing but errors, a small model apologizes and writes its call out again.
    fn settle_if_every_call_has_failed(&mut self) {
        let is_stuck = self.tools_stopped && self.outputs().all(|output| output.error);
        let cause = self.outputs().next().filter(|_| is_stuck && self.may_alter() && self.agent.options.anticipates());
        if let Some(text) = cause.map(|output| format!("{}: {}", self.labels().failed, output.text)) {
            self.settle(&text);
        }
    }

    /// What a model would write in a language that it lacks is worse than the bare results.
    fn settle_if_the_language_is_unknown(&mut self) {
        let Agent { model, options, .. } = &*self.agent;
        let is_unknown = model.knows_only_english() && Language::of(self.question()) != Language::English;
        if self.is_settled || !is_unknown || !options.as_ruki || options.answer_schema.is_some() {
            return;
        }
        let found: Vec<_> = self.outputs().filter(|output| output.is_found()).cloned().collect();
        // No model can judge whether the card has another word for what it lacks.
        let is_russian = Language::of(self.question()) == Language::Russian;
        if is_russian && self.may_alter() && found.iter().all(|output| output.is_loose) {
            return self.settle(self.labels().not_found);
        }
        let found = Vec::from_iter(found.into_iter().map(|output| hits::narrowed(self.question(), output)));
        let Labels { other_model, hits, .. } = *self.labels();
        let text = match &found[..] {
            [] => other_model.into(),
            [only] if only.kind == Kind::Calculation => only.text.clone(),
            _ => found.iter().fold(format!("{other_model} {hits}"), |text, output| text + "\n\n" + &output.text),
        };
        self.settle(&text);
        self.answer.found = !found.is_empty();
        self.answer.sources = found.into_iter().flat_map(|output| output.sources).collect();
    }

    /// Says what the model's answer rests on.
    fn cite(&mut self) {
        if self.is_settled {
            return;
        }
        let has_results = self.outputs().any(|output| output.is_found());
        (self.answer.from_memory, self.answer.found) = (!has_results, has_results && !self.answer.text.is_empty());
        if !self.answer.found {
            return;
        }
        let grounding = Grounding::new(&self.agent.messages);
        // "Yes, I can multiply those" is no answer.
        let calculated = self.outputs().filter(|output| output.kind == Kind::Calculation).last().cloned();
        let may_add = self.may_alter() && self.agent.options.anticipates();
        if let Some(result) = calculated.filter(|_| may_add && !grounding.gives_a_figure(&self.answer.text)) {
            say(&mut self.answer, self.watch, &result.text, true);
        }
        let text = self.answer.text.clone();
        self.answer.unsupported = grounding.unsupported(&text);
        (self.answer.sources, self.answer.figures) = grounding.sources(&text);
        if let Some(other) = grounding.dissent(&text).filter(|_| self.may_alter()) {
            let lead = self.labels().differs;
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
        let today = self.agent.options.as_ruki.then(|| (self.agent.options.clock)().date());
        let known = self.agent.messages.iter().rev().find_map(Message::date);
        match self.agent.messages.last_mut() {
            Some(Message::User { date, .. }) if known != today => *date = today,
            Some(Message::User { .. } | Message::Results { .. }) => {}
            _ => return Err(Error::Input("the conversation must end in a question or in tool results".into())),
        }
        Ok(())
    }

    /// Gives the session whatever the conversation has that it lacks.
    pub fn splice(&mut self, prompt: &Rendered) -> Result<()> {
        // The results of an anticipated call arrive with the question.
        let results = self.outputs().filter(|_| self.answer.usage.prompt_tokens == 0 && !self.answer.calls.is_empty());
        let spliced = results.map(|output| self.agent.prompt.count(&output.text)).sum::<Result<usize>>()?;
        let Agent { session, model, options, .. } = &mut *self.agent;
        let known = session.shares(&prompt.tokens);
        session.rewind(known);
        let cached = if known < prompt.prefix && (known == 0 || options.saves_prefix) {
            session.rewind(0);
            let store = model.prefixes().filter(|_| options.saves_prefix);
            session.begin(&prompt.tokens[..prompt.prefix], store, &options.cancel)?
        } else {
            session.cached().min(prompt.tokens.len().saturating_sub(1))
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

    fn reply(&mut self) -> Result<Reply> {
        let (began, prompt) = (Instant::now(), self.fitting_prompt()?);
        self.splice(&prompt)?;
        self.decode(if self.agent.prompt.opens_thinking() { Opening::Thinking } else { Opening::Text }, began)
    }

    /// Has the model go on from what the session holds.
    pub fn decode(&mut self, opening: Opening, began: Instant) -> Result<Reply> {
        let (has_results, first_id) = (self.agent.current().len() > 1, self.calls_made());
        let messages = &self.agent.messages;
        let extracts =
            messages.last().is_some_and(|last| self.agent.prompt.extracts_from(self.question(), last.outputs()));
        let mut grounding = if extracts {
            Some(Grounding::extracting(messages))
        } else {
            self.may_alter().then(|| Grounding::new(messages))
        };
        let (demanded, leans) = (self.demanded.take(), self.agent.prompt.leans(std::mem::take(&mut self.is_unclaimed)));
        let Self { agent, answer, watch, start, .. } = self;
        let choice = match demanded.as_ref().unwrap_or(&agent.options.tool_choice) {
            _ if self.tools_stopped || extracts => &ToolChoice::None,
            // A call that was demanded has been made.
            ToolChoice::Required | ToolChoice::Named(_) if has_results && demanded.is_none() => &ToolChoice::Auto,
            choice => choice,
        };
        let given = || {
            Vec::from_iter(agent.options.system.iter().cloned().chain(agent.messages.iter().map(Message::text)))
                .join("\n")
        };
        // A model that was not trained on tools asks the calculator how many legs a spider has.
        let is_wary = *choice == ToolChoice::Auto && agent.options.anticipates() && !agent.model.knows_tools();
        let doubted = agent.tools.iter().filter(|tool| is_wary && tool.needs_given_arguments);
        let doubted = doubted.map(|tool| tool.spec.name.clone()).collect();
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
            calling: Calling { grammars: &mut agent.grammars, choice, first_id, given: &given, doubted },
            max_tokens: agent.options.max_tokens,
            stops: &agent.options.stops,
            opening,
            drafter: agent.options.drafts.then_some(Drafter { copying: has_results }),
            leans: &leans,
            review: grounding.as_mut().map(|grounding| grounding as _),
            cancel: &agent.options.cancel,
            send: &mut send,
        };
        let Decoded { reply, length, writing, end } = decoder.run()?;
        answer.timings.writing_s += writing.as_secs_f64();
        let written = agent.model.tokenizer().decode(&agent.session.tokens()[agent.session.tokens().len() - length..]);
        answer.usage.completion_tokens += length;
        let passes = self.count_work();
        (self.watch)(Event::Replied { written, tokens: length, passes, seconds: began.elapsed().as_secs_f64() });
        if grounding.is_some_and(|grounding| grounding.has_withdrawn) {
            self.settle(self.labels().not_found);
        }
        match end {
            End::Whole => {}
            End::Stopped(stop) => self.answer.stop = Some(stop),
            End::Cut => {
                self.notify(Notice::ReplyCut { tokens: length });
                self.answer.finish = Finish::Length;
            }
        }
        Ok(reply)
    }
}
