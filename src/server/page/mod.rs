//! The page, and the requests that it makes. It holds its conversation itself, and sends it with each question.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};

use super::fields::Fields;
use super::guard::Admitted;
use super::refusal::{Outcome, Refusal};
use super::reply::{Frames, Protocol, Written, respond};
use super::{Shared, random_id};
use crate::language::Language;
use crate::message::{Call, Message, Source};
use crate::process::{Deadline, lock};
use crate::{Cancel, Event};

/// A call that nobody has approved by then is refused, so that a forgotten tab frees its place.
const APPROVAL_TIME: Duration = Duration::from_secs(600);
/// How many passages are shown on each side of a source.
const CONTEXT_PASSAGES: usize = 12;

/// The calls that wait for the user's word, by id.
#[derive(Default)]
pub(super) struct Approvals(Mutex<HashMap<String, mpsc::Sender<bool>>>);

impl Approvals {
    fn ask(&self, call: &Call, frames: &Frames, cancel: &Cancel) -> bool {
        let (id, (sender, receiver)) = (random_id(""), mpsc::channel());
        lock(&self.0).insert(id.clone(), sender);
        frames.send(json!({"type": "approval", "data": {"id": id, "call": call}}));
        let verdict = Deadline::new(APPROVAL_TIME, cancel).receive(&receiver);
        lock(&self.0).remove(&id);
        matches!(verdict, Ok(Some(true)))
    }
}

pub(super) async fn show() -> Response {
    let nonce = random_id("");
    let page = include_str!("index.html")
        .replace("<style></style>", &format!("<style nonce=\"{nonce}\">{}</style>", include_str!("page.css")))
        .replace(
            "<script></script>",
            &format!("<script type=\"module\" nonce=\"{nonce}\">{}</script>", include_str!("page.js")),
        );
    // Even if text did become markup, it could load and run nothing.
    let policy = format!(
        "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    );
    let headers =
        [("content-security-policy", &*policy), ("referrer-policy", "no-referrer"), ("cache-control", "no-store")];
    (headers, Html(page)).into_response()
}

pub(super) async fn ask(request: Admitted) -> Outcome<Response> {
    respond(request, |job, mut body, frames| {
        let (shared, question) = (Arc::clone(job.shared), body.require::<String>("question")?);
        if question.trim().is_empty() {
            return Err(body.refuse("question", "it is empty"));
        }
        job.messages = body.take("messages")?.unwrap_or_default();
        job.messages.push(Message::user(&question));
        (job.tools, job.streams) = (shared.options.tools.iter().cloned().collect(), true);
        let (cancel, frames, options) = (job.options.cancel.clone(), frames.clone(), &mut job.options);
        (options.as_ruki, options.drops_turns, options.system) = (true, true, shared.options.agent.system.clone());
        options.approve = Arc::new(move |call| {
            shared.options.allowed.contains(&call.name) || shared.approvals.ask(call, &frames, &cancel)
        });
        Ok(Page(Language::of(&question)))
    })
    .await
}

struct Page(Language);

impl Protocol for Page {
    fn event(&mut self, event: &Event, frames: &Frames) {
        match event {
            Event::Reading { .. } => {}
            Event::Notice(notice) => frames.send(json!({"type": "notice", "data": notice.to_string()})),
            event => frames.send(json!(event)),
        }
    }

    fn end(&mut self, Written { answer, messages, .. }: &Written, frames: &Frames) -> Value {
        let places: Vec<_> = answer.sources.iter().map(Source::to_string).collect();
        let data = json!({"answer": answer, "places": places, "labels": self.0.labels(), "messages": messages});
        frames.send(json!({"type": "done", "data": data}));
        Value::Null
    }
}

pub(super) async fn approve(State(shared): State<Arc<Shared>>, mut body: Fields) -> Outcome<StatusCode> {
    let (id, allows) = (body.require::<String>("id")?, body.require("allow")?);
    let waiting = lock(&shared.approvals.0).remove(&id).filter(|waiting| waiting.send(allows).is_ok());
    waiting
        .map(|_| StatusCode::NO_CONTENT)
        .ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "that call no longer waits"))
}

/// The text around a source. It comes from the index, so no path is ever opened.
pub(super) async fn source(State(shared): State<Arc<Shared>>, mut body: Fields) -> Outcome<Json<Value>> {
    let source: Source = body.require("source")?;
    let gone = || Refusal::new(StatusCode::NOT_FOUND, "the archive no longer holds this text");
    let archive = shared.options.archive.clone().ok_or_else(gone)?;
    let around =
        tokio::task::spawn_blocking(move || archive.refresh(&Cancel::default())?.around(&source, CONTEXT_PASSAGES));
    let (passages, at) = around.await.map_err(|_| Refusal::crashed())??.ok_or_else(gone)?;
    Ok(Json(json!({"passages": passages, "at": at})))
}
