//! Decodes one reply. Text runs free; from the moment a call opens, a grammar chooses with the model.

use std::time::{Duration, Instant};

use super::bound::{Bound, Fault};
use super::gate::{Gate, Opened, Opening, whole_characters};
use super::lean::{self, Effect, Lean, Moment};
use super::{CallGrammars, Model, Probe, json};
use crate::decode::{Drafter, Sampler, Session};
use crate::message::{Call, Reply, ToolChoice};
use crate::{Cancel, Result};

/// A part of a reply, as soon as it is certain.
pub(crate) enum Piece<'a> {
    Thinking(&'a str),
    Text(&'a str),
    CallStarted { index: usize, id: &'a str, name: &'a str },
    Arguments { index: usize, fragment: &'a str },
}

/// What a reviewer makes of a reply's text so far. Offsets are bytes of that text.
pub(crate) enum Verdict {
    /// It may be shown up to here.
    Release(usize),
    /// From a place that has not been shown, it must go on like this instead.
    Rewrite { from: usize, text: String },
    /// It ends here, and this is its text, which begins with all that has been shown.
    Conclude(String),
}

/// Watches over the text of a reply.
pub(crate) trait Review {
    fn review(&mut self, text: &str, has_ended: bool) -> Verdict;

    /// Text that begins the reply, and is no part of its answer.
    fn lead(&self) -> Option<&'static str>;

    /// The tokens that follow the lead, before the model takes over.
    fn choose(&mut self, probe: &mut Probe) -> Result<Vec<u32>>;
}

/// A reviewer that could undo its own rewrites must not keep a reply from ending.
const MAX_REWRITES: usize = 32;

/// What the reply may do about tools.
pub(crate) struct Calling<'a> {
    pub grammars: &'a mut CallGrammars,
    pub choice: &'a ToolChoice,
    /// The number in the id of its first call.
    pub first_id: usize,
    /// What the conversation says, for arguments to be taken from.
    pub given: &'a dyn Fn() -> String,
    /// Tools that may be called only with something that the conversation says.
    pub doubted: Vec<String>,
}

pub(crate) struct Decoded {
    pub reply: Reply,
    /// How many tokens were written.
    pub length: usize,
    /// The time from the end of the reading.
    pub writing: Duration,
    pub end: End,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum End {
    Whole,
    /// The tokens ran out before the reply ended. Its calls are dropped.
    Cut,
    /// Its text came to this stop string, and ends before it.
    Stopped(String),
}

pub(crate) struct Decoder<'a> {
    pub model: &'a Model,
    pub session: &'a mut Session,
    pub sampler: &'a mut Sampler,
    pub calling: Calling<'a>,
    pub max_tokens: usize,
    pub stops: &'a [String],
    pub opening: Opening,
    /// `None` checks no drafts.
    pub drafter: Option<Drafter>,
    pub leans: &'a [Lean],
    pub review: Option<&'a mut dyn Review>,
    pub cancel: &'a Cancel,
    pub send: &'a mut dyn FnMut(Piece),
}

/// All that changes with each token.
#[derive(Default)]
struct State {
    /// Where the reply begins in the session, and where the model takes over from the lead.
    first: usize,
    start: usize,
    gate: Gate,
    bound: Option<Bound>,
    /// Places and the tokens that may not stand there, because they began an unwanted call.
    banned: Vec<(usize, u32)>,
    /// How many bytes of the reasoning and of the text have been sent on.
    shown: [usize; 2],
    rewrites: usize,
    is_concluded: bool,
    stop: Option<String>,
    first_logits: Option<Instant>,
    first_lead: Option<f32>,
}

impl Decoder<'_> {
    pub fn run(mut self) -> Result<Decoded> {
        let first = self.session.tokens().len();
        let lead = self.review.as_ref().and_then(|review| review.lead()).unwrap_or_default();
        self.model.tokenizer().encode(lead)?.into_iter().for_each(|token| self.session.append(token));
        let binds_at_once = self.calling.grammars.binds_at_once(self.calling.choice);
        if binds_at_once && self.opening == Opening::Thinking {
            self.model
                .tokenizer()
                .encode_reply("\n</think>\n\n")?
                .into_iter()
                .for_each(|token| self.session.append(token));
            self.opening = Opening::Text;
        }
        let start = self.session.tokens().len();
        let mut state = State { first, start, gate: Gate::new(self.opening), ..State::default() };
        if binds_at_once {
            self.bind(&mut state, Opened { text: Vec::new(), token: 0 })?;
        }
        // Undone tokens count too, or a model that only wants to call would never stop.
        let mut allowance = self.max_tokens - self.write_chosen(&mut state)?;
        let cut = loop {
            // A model may open a list of calls and leave it empty. Then it has to answer in words.
            let is_empty = |bound: &mut Bound| bound.sent.is_empty() && bound.said == 0;
            if let Some(bound) = state.bound.take_if(|bound| bound.constraint.is_finished() && is_empty(bound)) {
                self.undo(&mut state, bound.token);
            }
            if state.is_concluded || state.bound.as_ref().is_some_and(|bound| bound.constraint.is_finished()) {
                break false;
            }
            let room = allowance.min(self.session.room());
            if room == 0 {
                break true;
            }
            let mut tokens = state.bound.as_mut().map(|bound| self.forced(bound)).unwrap_or_default();
            if tokens.is_empty() {
                let token = self.sample(&mut state)?;
                let bytes = self.model.tokenizer().bytes(token);
                let is_figure = bytes.first().is_some_and(u8::is_ascii_digit);
                if is_figure && state.bound.as_ref().is_some_and(|bound| self.overflows(bound, bytes)) {
                    state.banned.push((self.session.tokens().len(), token));
                    continue;
                }
                tokens.push(token);
            }
            if !self.model.tokenizer().is_in_reply(tokens[0]) {
                break false;
            }
            let was_bound = state.bound.is_some();
            for &token in tokens.iter().take(room) {
                if state.is_concluded || was_bound && state.bound.is_none() {
                    break;
                }
                self.accept(&mut state, token)?;
                allowance -= 1;
            }
        };
        self.finish(state, cut)
    }

    /// Begins the reply as its reviewer chooses, and returns how many tokens that took.
    fn write_chosen(&mut self, state: &mut State) -> Result<usize> {
        let Some(review) = self.review.as_deref_mut().filter(|review| review.lead().is_some()) else { return Ok(0) };
        let mut probe = Probe { tokenizer: self.model.tokenizer(), session: self.session, cancel: self.cancel };
        let mut tokens = review.choose(&mut probe)?;
        tokens.truncate(self.max_tokens.min(self.session.room()));
        tokens.iter().try_for_each(|&token| if state.is_concluded { Ok(()) } else { self.accept(state, token) })?;
        Ok(tokens.len())
    }

    /// The braces that close a call are left to the model. They are cut into tokens in one way before
    /// another call and in another before the end, so forcing them would take that choice.
    fn forced(&self, bound: &mut Bound) -> Vec<u32> {
        let (mut tokens, tokenizer) = (bound.constraint.forced(), self.model.tokenizer());
        let is_closing = |token: &&u32| tokenizer.bytes(**token).iter().all(|byte| b"\"}".contains(byte));
        let kept = tokens.len() - tokens.iter().rev().take_while(is_closing).count();
        tokens.truncate(if tokenizer.decode(&tokens[kept..]).contains('}') { kept } else { tokens.len() });
        tokens
    }

    fn overflows(&self, bound: &Bound, next: &[u8]) -> bool {
        let bytes = [&bound.text, next].concat();
        let text = String::from_utf8_lossy(&bytes);
        json::overflows(self.calling.grammars.parse(&text).last().map_or(&bytes[..], |call| call.arguments.as_bytes()))
    }

    fn sample(&mut self, state: &mut State) -> Result<u32> {
        self.cancel.check()?;
        let (tokenizer, place) = (self.model.tokenizer(), self.session.tokens().len());
        let is_in_calls = state.bound.as_ref().is_some_and(|bound| bound.is_hesitant || !bound.sent.is_empty());
        let mut constraint = state.bound.as_mut().map(|bound| &mut bound.constraint);
        let drafter = self.drafter.map(|drafter| Drafter { copying: drafter.copying || constraint.is_some() });
        let draft = |tokens: &[u32]| {
            let guess = drafter.map_or(&[][..], |drafter| drafter.draft(tokens));
            let mut guess: Vec<_> = guess.iter().copied().take_while(|&token| tokenizer.is_text(token)).collect();
            guess.truncate(constraint.as_mut().map_or(usize::MAX, |constraint| constraint.allows(&guess).unwrap_or(0)));
            guess
        };
        let reply = self.session.tokens()[state.start..].to_vec();
        let written = || Vec::from_iter(reply.iter().flat_map(|&token| tokenizer.bytes(token)).copied());
        let logits = self.session.logits(draft, self.cancel)?;
        state.first_logits.get_or_insert_with(Instant::now);
        let mut effect = Effect::default();
        if !self.leans.is_empty() && state.first == state.start {
            let first_lead = *state.first_lead.get_or_insert_with(|| lean::lead(logits));
            effect =
                lean::apply(self.leans, &Moment { written: &written(), is_in_calls, first_lead }, tokenizer, logits)?;
        }
        for (_, token) in state.banned.iter().filter(|(at, _)| *at == place) {
            logits[*token as usize] = f32::NEG_INFINITY;
        }
        let token = self.sampler.sample(logits, &reply, constraint)?;
        if let Some(bound) = &mut state.bound {
            bound.coaxed.extend((effect.overrules && is_in_calls).then_some(bound.sent.len().max(1)));
            // A call that is demanded cannot be given up.
            bound.is_hesitant |= effect.hesitates && !self.calling.grammars.binds_at_once(self.calling.choice);
        }
        Ok(token)
    }

    fn accept(&mut self, state: &mut State, token: u32) -> Result<()> {
        self.session.append(token);
        let bytes = self.model.tokenizer().bytes(token);
        if let Some(bound) = &mut state.bound {
            bound.constraint.advance(&[token])?;
            bound.text.extend(bytes);
            self.send_bound(state);
            return Ok(());
        }
        state.gate.push(bytes);
        match state.gate.scan(&self.calling.grammars.openers) {
            None => {
                state.gate.release_certain();
                self.show_reviewed(state, false)?;
            }
            Some(opened) if *self.calling.choice == ToolChoice::None => self.undo(state, opened.token),
            Some(opened) => self.bind(state, opened)?,
        }
        Ok(())
    }

    /// Ends the text at a stop string. Returns how much of the text can be no part of one.
    fn stop(&self, state: &mut State) -> usize {
        let (text, said) = (&mut state.gate.text, state.shown[1]);
        let rest = text.get(said..).unwrap_or_default();
        if let Some((at, stop)) = self.stops.iter().filter_map(|stop| Some((rest.find(stop)?, stop))).min() {
            text.truncate(said + at);
            (state.stop, state.is_concluded) = (Some(stop.clone()), true);
            return usize::MAX;
        }
        let may_begin = |(at, _): &(usize, char)| self.stops.iter().any(|stop| stop.starts_with(&rest[*at..]));
        rest.char_indices().find(may_begin).filter(|_| !state.is_concluded).map_or(usize::MAX, |(at, _)| said + at)
    }

    /// Sends on the reasoning, and the text up to `end`.
    fn show(&mut self, state: &mut State, end: usize) {
        let end = end.min(self.stop(state));
        let State { gate, shown: [thought, said], .. } = state;
        if *thought < gate.thinking.len() {
            (self.send)(Piece::Thinking(&gate.thinking[std::mem::replace(thought, gate.thinking.len())..]));
        }
        if let Some(text) = gate.text.get(*said..end.min(gate.text.len())).filter(|text| !text.is_empty()) {
            *said += text.len();
            (self.send)(Piece::Text(text));
        }
    }

    /// No more text will come, so what only looked like the start of a stop string goes too.
    fn show_rest(&mut self, state: &mut State) {
        self.stop(state);
        self.stops = &[];
        self.show(state, usize::MAX);
    }

    fn show_reviewed(&mut self, state: &mut State, has_ended: bool) -> Result<()> {
        loop {
            let review = self.review.as_mut().filter(|_| state.rewrites < MAX_REWRITES);
            match review.map_or(Verdict::Release(usize::MAX), |review| review.review(&state.gate.text, has_ended)) {
                Verdict::Rewrite { from, text } if from >= state.shown[1] => self.rewrite(state, from, &text)?,
                Verdict::Rewrite { .. } => state.rewrites = MAX_REWRITES,
                Verdict::Conclude(text) => {
                    (state.gate.text, state.is_concluded) = (text, true);
                    self.show(state, usize::MAX);
                    return Ok(());
                }
                Verdict::Release(end) => {
                    self.show(state, end);
                    return Ok(());
                }
            }
        }
    }

    /// Rewinds the session to a byte of the text, so that the model goes on from the new words.
    fn rewrite(&mut self, state: &mut State, from: usize, text: &str) -> Result<()> {
        let ((token, lead), tokenizer) = (state.gate.locate(from), self.model.tokenizer());
        let tail = tokenizer.encode(&(String::from_utf8_lossy(lead) + text))?;
        self.session.rewind(state.start + token);
        tail.into_iter().for_each(|token| self.session.append(token));
        (state.gate, state.rewrites) = (Gate::new(self.opening), state.rewrites + 1);
        self.session.tokens()[state.start..].iter().for_each(|&token| state.gate.push(tokenizer.bytes(token)));
        state.gate.scan(&[]);
        state.gate.release_all();
        Ok(())
    }

    /// The grammar reads the opener in its own spelling, while the session keeps the model's.
    fn bind(&mut self, state: &mut State, Opened { mut text, token }: Opened) -> Result<()> {
        let mut constraint = self.calling.grammars.constraint(self.calling.choice)?;
        text.truncate(constraint.advance(&self.model.tokenizer().encode_bytes(&text))?);
        state.bound = Some(Bound { doubted: self.calling.doubted.clone(), ..Bound::new(constraint, text, token) });
        self.send_bound(state);
        Ok(())
    }

    /// Goes back to before the reply's token `token`, and makes the model say something else there.
    fn undo(&mut self, state: &mut State, token: usize) {
        let place = state.start + token;
        state.banned.push((place, self.session.tokens()[place]));
        self.session.rewind(place);
        state.gate.rewind(token);
    }

    fn id(&self, index: usize) -> String {
        format!("call_{}", self.calling.first_id + index)
    }

    fn send_bound(&mut self, state: &mut State) {
        let Some(bound) = &mut state.bound else { return };
        if self.calling.grammars.is_answer(&bound.text, self.calling.choice) {
            state.gate.push(&bound.text[std::mem::replace(&mut bound.said, bound.text.len())..]);
            state.gate.release_all();
            return self.show(state, usize::MAX);
        }
        let text = String::from_utf8_lossy(whole_characters(&bound.text)).into_owned();
        let (calls, fault) = bound.calls(self.calling.grammars, &text, self.calling.given);
        state.is_concluded |= fault == Some(Fault::Needless);
        if fault == Some(Fault::Invented) {
            let token = bound.token;
            state.bound = None;
            return self.undo(state, token);
        }
        if !calls.is_empty() && bound.sent.is_empty() {
            state.gate.release_before_opener();
            self.show_rest(state);
        }
        let Some(bound) = state.bound.as_mut().filter(|_| state.stop.is_none()) else { return };
        for (index, call) in calls.into_iter().enumerate() {
            if index == bound.sent.len() {
                let id = self.id(index);
                (self.send)(Piece::CallStarted { index, id: &id, name: call.name });
                bound.sent.push(0);
            }
            let fragment = &call.arguments[std::mem::replace(&mut bound.sent[index], call.arguments.len())..];
            if !fragment.is_empty() {
                (self.send)(Piece::Arguments { index, fragment });
            }
        }
    }

    fn finish(mut self, mut state: State, cut: bool) -> Result<Decoded> {
        let bound = state.bound.take().filter(|bound| bound.said == 0 && state.stop.is_none());
        if bound.is_some() {
            state.gate.release_before_opener();
        } else if !state.is_concluded {
            state.gate.release_all();
            self.show_reviewed(&mut state, true)?;
        }
        self.show_rest(&mut state);
        let (written, gate) = (&self.session.tokens()[state.first..], state.gate);
        let (mut calls, mut tokens) = (Vec::new(), state.stop.is_none().then(|| written.to_vec()));
        match bound {
            None => {}
            Some(bound) => {
                let text = String::from_utf8_lossy(&bound.text);
                let (written, fault) = bound.calls(self.calling.grammars, &text, self.calling.given);
                // Half a call must not stay in the history, for the model to imitate.
                tokens.take_if(|_| cut || fault.is_some());
                for (index, call) in written.into_iter().enumerate().filter(|_| !cut) {
                    // As a string, arguments that would not arrive exactly fail the check before the tool runs.
                    let exact = Call::parse(self.id(index), call.name, &call.arguments)
                        .ok()
                        .filter(|_| !json::loses_digits(&call.arguments));
                    calls.push(exact.unwrap_or_else(|| Call {
                        id: self.id(index),
                        name: call.name.into(),
                        arguments: call.arguments.as_ref().into(),
                    }));
                }
            }
        }
        Ok(Decoded {
            reply: Reply { thinking: gate.thinking, text: gate.text, calls, anticipated: false, tokens },
            length: written.len(),
            writing: state.first_logits.map_or(Duration::ZERO, |since| since.elapsed()),
            end: state.stop.map_or(if cut { End::Cut } else { End::Whole }, End::Stopped),
        })
    }
}
