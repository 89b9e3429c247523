//! OpenAI's completions of a raw prompt.

use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::guard::Admitted;
use super::openai::Envelope;
use super::refusal::Outcome;
use super::reply::{Delta, Frames, Protocol, Written, respond};

/// As in OpenAI's API.
const DEFAULT_TOKENS: usize = 16;

#[derive(Deserialize)]
#[serde(untagged, expecting = "it must be one string or one list of tokens")]
enum Prompt {
    Text(String),
    Tokens(Vec<u32>),
    Listed([Box<Prompt>; 1]),
}

pub(super) async fn complete(request: Admitted) -> Outcome<Response> {
    respond(request, |job, mut body, _| {
        let (model, mut prompt) = (&job.shared.model, body.require("prompt")?);
        let tokens = loop {
            match prompt {
                Prompt::Text(text) => break model.raw_prompt(&text)?,
                Prompt::Tokens(tokens) => break tokens,
                Prompt::Listed([only]) => prompt = *only,
            }
        };
        let vocab = model.tokenizer().vocab_size();
        if tokens.is_empty() || tokens.iter().any(|token| *token as usize >= vocab) {
            return Err(body.refuse("prompt", format!("it needs at least one token, and each must be below {vocab}")));
        }
        let echo = if body.take("echo")? == Some(true) { model.tokenizer().decode(&tokens) } else { String::new() };
        (job.raw, job.options.max_tokens) = (Some(tokens), DEFAULT_TOKENS);
        let envelope = Envelope::read(job, &mut body, "cmpl-")?;
        body.finish("user", &json!({"n": 1, "best_of": 1, "suffix": ""})).map(|()| Completion { envelope, echo })
    })
    .await
}

struct Completion {
    envelope: Envelope,
    echo: String,
}

impl Completion {
    fn wrap(&self, text: &str, written: Option<&Written>) -> Value {
        self.envelope.wrap("text_completion", "text", text.into(), written)
    }
}

impl Protocol for Completion {
    fn begin(&mut self, _: usize, frames: &Frames) {
        if !self.echo.is_empty() {
            frames.send(self.wrap(&self.echo, None));
        }
    }

    fn delta(&mut self, delta: Delta, frames: &Frames) {
        if let Delta::Text(text) = delta {
            frames.send(self.wrap(text, None));
        }
    }

    fn end(&mut self, written: &Written, frames: &Frames) -> Value {
        let body = self.wrap(&format!("{}{}", self.echo, written.answer.text), Some(written));
        self.envelope.end(self.wrap("", Some(written)), body, written, frames)
    }
}
