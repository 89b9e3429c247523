//! A model that says what it is told to, for tests that must not depend on weights.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Sequence;
use crate::model::random::CHATML_MARKERS;
use crate::process::lock;
use crate::tokenizer::Tokenizer;
use crate::{Cancel, Result};

type Respond = dyn Fn(&str) -> Vec<Vec<u8>> + Send + Sync;

/// What a scripted model would write. It goes through the same template, grammar and session as a
/// real one, a byte to a token. Where the grammar leads it off its script, it ends as soon as it can.
#[derive(Clone)]
pub struct Script {
    respond: Arc<Respond>,
    pieces: Vec<Vec<u8>>,
    pub(crate) template: Option<String>,
    markers: Vec<String>,
}

impl Script {
    /// Each new prompt gets the next reply, and after the last, an empty one.
    pub fn new(replies: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let replies: Vec<Vec<u8>> = replies.into_iter().map(Into::into).collect();
        let turns = Mutex::new(HashMap::new());
        Self::from_fn(move |prompt| {
            let mut turns = lock(&turns);
            let next = turns.len();
            Vec::from_iter(replies.get(*turns.entry(prompt.to_owned()).or_insert(next)).cloned())
        })
    }

    /// `respond` is given the whole prompt, and returns the replies it would like, best first.
    pub fn from_fn<R: Into<Vec<u8>>>(respond: impl Fn(&str) -> Vec<R> + Send + Sync + 'static) -> Self {
        let respond = move |prompt: &str| respond(prompt).into_iter().map(Into::into).collect();
        Self {
            respond: Arc::new(respond),
            pieces: Vec::new(),
            template: None,
            markers: CHATML_MARKERS.map(String::from).into(),
        }
    }

    /// Adds tokens of several bytes, which the model uses wherever they fit its reply.
    pub fn with_tokens(mut self, pieces: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        self.pieces.extend(pieces.into_iter().map(Into::into).filter(|piece: &Vec<u8>| piece.len() > 1));
        self
    }

    /// Gives it a chat template, and so a call format, other than SmolLM2's. The last of the
    /// template's `markers` ends a turn.
    pub fn with_template(self, template: &str, markers: &[&str]) -> Self {
        Self {
            template: Some(template.into()),
            markers: markers.iter().map(|marker| marker.to_string()).collect(),
            ..self
        }
    }

    pub(crate) fn tokenizer(&self) -> Tokenizer {
        Tokenizer::bytewise(&self.pieces, &self.markers)
    }

    /// A reply follows one of `headers`, and goes on from `lead` where ruki has written that for the model.
    pub(crate) fn sequence(
        &self,
        tokenizer: Arc<Tokenizer>,
        headers: Vec<Vec<u32>>,
        lead: &'static str,
    ) -> Box<dyn Sequence> {
        Box::new(Scripted { script: self.clone(), tokenizer, headers, lead, tokens: Vec::new(), replies: None })
    }
}

#[derive(Clone)]
struct Scripted {
    script: Script,
    tokenizer: Arc<Tokenizer>,
    headers: Vec<Vec<u32>>,
    lead: &'static str,
    tokens: Vec<u32>,
    /// The last prompt, and the replies to it.
    replies: Option<(Vec<u32>, Vec<Vec<u8>>)>,
}

impl Scripted {
    fn logits(&mut self, len: usize) -> Vec<f32> {
        let (tokenizer, tokens) = (&self.tokenizer, &self.tokens[..len]);
        let end = |header: &Vec<u32>| Some(tokens.windows(header.len()).rposition(|run| run == header)? + header.len());
        // A raw prompt has no header. There the script holds the prompt too.
        let (prompt, written) = tokens.split_at(self.headers.iter().filter_map(end).max().unwrap_or(0));
        self.replies.take_if(|(known, _)| known != prompt);
        let respond = || (prompt.to_vec(), (self.script.respond)(&tokenizer.decode(prompt)));
        let (_, replies) = self.replies.get_or_insert_with(respond);
        let written: Vec<u8> = written.iter().flat_map(|&token| tokenizer.bytes(token)).copied().collect();

        let mut logits = vec![0.0; tokenizer.vocab_size()];
        for (rank, closer) in tokenizer.encode_bytes(b"]}\"").into_iter().chain([tokenizer.eos]).enumerate() {
            logits[closer as usize] = 20.0 * (rank + 1) as f32;
        }
        for (rank, reply) in replies.iter().enumerate().rev() {
            let after_lead = || reply.strip_prefix(written.strip_prefix(self.lead.as_bytes())?);
            let Some(rest) = reply.strip_prefix(&written[..]).or_else(after_lead) else { continue };
            for (token, logit) in (0..).zip(&mut logits) {
                let bytes = tokenizer.bytes(token);
                if if rest.is_empty() {
                    token == tokenizer.eos
                } else {
                    tokenizer.is_in_reply(token) && rest.starts_with(bytes)
                } {
                    *logit = 1000.0 * (replies.len() - rank) as f32 + bytes.len() as f32;
                }
            }
        }
        logits
    }
}

impl Sequence for Scripted {
    fn forward(&mut self, tokens: &[u32], wanted: usize, cancel: &Cancel) -> Result<Vec<Vec<f32>>> {
        cancel.check()?;
        self.tokens.extend(tokens);
        Ok((self.tokens.len() + 1 - wanted..=self.tokens.len()).map(|len| self.logits(len)).collect())
    }

    fn rewind(&mut self, position: usize) -> usize {
        self.tokens.truncate(position);
        self.tokens.len()
    }

    fn fork(&self, position: usize) -> Option<Box<dyn Sequence>> {
        let mut fork = self.clone();
        fork.rewind(position);
        Some(Box::new(fork))
    }
}
