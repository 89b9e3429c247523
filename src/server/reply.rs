//! Runs a job on a thread of its own, and sends what comes of it as a stream or as one body.

use std::convert::Infallible;
use std::time::Duration;

use axum::response::sse::{Event as Frame, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::fields::Fields;
use super::guard::Admitted;
use super::job::Job;
use super::refusal::{Outcome, Refusal};
use crate::agent::Finish;
use crate::message::Message;
use crate::tools::Toolbox;
use crate::{Answer, Cancel, Event};

const KEEP_ALIVE: Duration = Duration::from_secs(2);

/// The frames of a stream. For a reply that is not streamed they go nowhere.
#[derive(Clone)]
pub(super) struct Frames(mpsc::UnboundedSender<Frame>);

impl Frames {
    /// If nobody listens any more, the job is being cancelled.
    pub fn send(&self, data: impl ToString) {
        let _ = self.0.send(Frame::default().data(data.to_string()));
    }

    /// A frame that is named after the `type` of its data.
    pub fn send_typed(&self, data: &Value) {
        let _ = self.0.send(Frame::default().event(data["type"].as_str().unwrap_or_default()).data(data.to_string()));
    }
}

/// A call for the client to run.
pub(super) struct ClientCall {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

/// What a client is shown of a reply as it is written.
pub(super) enum Delta<'a> {
    Thinking(&'a str),
    Text(&'a str),
    /// With the call's index among the client's.
    Call(usize, &'a ClientCall),
    Arguments(usize, &'a str),
}

/// A reply, whole.
#[derive(Default)]
pub(super) struct Written {
    pub thinking: String,
    pub calls: Vec<ClientCall>,
    pub answer: Answer,
    pub messages: Vec<Message>,
    tools: Toolbox,
    /// The call that is being written is the client's.
    is_in_call: bool,
}

impl Written {
    fn add<'a>(&'a mut self, event: &'a Event, id_prefix: &str) -> Option<Delta<'a>> {
        let index = self.calls.len();
        match event {
            Event::Text(text) => Some(Delta::Text(text)),
            Event::Thinking(text) => {
                self.thinking += text;
                Some(Delta::Thinking(text))
            }
            Event::CallStarted { name, .. } => {
                self.is_in_call = self.tools.get(name)?.is_declared;
                let call = ClientCall { id: super::random_id(id_prefix), name: name.clone(), arguments: String::new() };
                self.calls.extend(self.is_in_call.then_some(call));
                Some(Delta::Call(index, self.calls.get(index)?))
            }
            Event::CallArguments { fragment, .. } if self.is_in_call => {
                self.calls.last_mut()?.arguments += fragment;
                Some(Delta::Arguments(index - 1, fragment))
            }
            _ => None,
        }
    }

    /// All that was read, results of ruki's own tools included.
    pub fn input_tokens(&self) -> usize {
        self.answer.usage.prompt_tokens + self.answer.usage.spliced_tokens
    }

    /// What neither protocol has a place for.
    pub fn extension(&self) -> Value {
        let Answer { calls, sources, found, unsupported, notices, timings, pending, .. } = &self.answer;
        // A grammar cannot enforce every keyword of a schema.
        let faults =
            pending.iter().filter_map(|call| Some(self.tools.check(&call.name, &call.arguments).err()?.to_string()));
        json!({
            "calls": calls, "sources": sources, "found": found, "unsupported": unsupported, "notices": notices,
            "invalid_calls": Vec::from_iter(faults), "timings": timings,
        })
    }
}

/// How one protocol writes a reply.
pub(super) trait Protocol {
    const CALL_ID_PREFIX: &str = "call_";

    fn begin(&mut self, _prompt_tokens: usize, _frames: &Frames) {}

    fn event(&mut self, _event: &Event, _frames: &Frames) {}

    fn delta(&mut self, _delta: Delta, _frames: &Frames) {}

    /// Ends the stream, and returns the body for a reply that is not streamed.
    fn end(&mut self, written: &Written, frames: &Frames) -> Value;

    fn fail(&mut self, refusal: &Refusal, frames: &Frames) {
        frames.send(refusal.body(false));
    }
}

/// The client has gone when its handler, or its stream, is dropped.
struct CancelOnDrop(Cancel);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// `read` makes a job of the request.
pub(super) async fn respond<P: Protocol>(
    Admitted { shared, caller, body, place }: Admitted,
    read: impl FnOnce(&mut Job, Fields, &Frames) -> Outcome<P> + Send + 'static,
) -> Outcome<Response> {
    let (client, (frames, mut stream), (checked, streams)) =
        (CancelOnDrop(Cancel::default()), mpsc::unbounded_channel(), oneshot::channel());
    let (cancel, frames) = (client.0.clone(), Frames(frames));
    let work = tokio::task::spawn_blocking(move || {
        let mut job = Job::new(&shared, caller, cancel);
        let mut protocol = read(&mut job, body, &frames)?;
        let (is_streamed, ready) = (job.streams, job.check()?);
        let _ = checked.send(is_streamed);
        protocol.begin(ready.prompt.len(), &frames);
        let mut written = Written { tools: ready.tools.clone(), ..Written::default() };
        let run = std::panic::AssertUnwindSafe(|| {
            ready.run(&shared, |event| {
                protocol.event(&event, &frames);
                written.add(&event, P::CALL_ID_PREFIX).into_iter().for_each(|delta| protocol.delta(delta, &frames));
            })
        });
        let outcome = std::panic::catch_unwind(run).map_err(|_| Refusal::crashed()).and_then(|outcome| Ok(outcome?));
        // A client may ask again as soon as it has its answer.
        drop(place);
        (written.answer, written.messages) = outcome.inspect_err(|refusal| protocol.fail(refusal, &frames))?;
        written.calls.retain(|_| written.answer.finish == Finish::ToolCalls);
        Ok::<_, Refusal>(protocol.end(&written, &frames))
    });
    if streams.await != Ok(true) {
        drop(stream);
        return Ok(axum::Json(work.await.map_err(|_| Refusal::crashed())??).into_response());
    }
    let frames = futures_util::stream::poll_fn(move |context| {
        let _kept = &client;
        stream.poll_recv(context).map(|frame| frame.map(Ok::<_, Infallible>))
    });
    Ok(Sse::new(frames).keep_alive(KeepAlive::new().interval(KEEP_ALIVE)).into_response())
}
