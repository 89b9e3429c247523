//! What every request passes before any work: who may ask, from where, and how much.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequest, Request, State};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use subtle::ConstantTimeEq;
use tokio::sync::OwnedSemaphorePermit;

use super::Shared;
use super::fields::Fields;
use super::refusal::{Outcome, Refusal};

const MAX_BODY_BYTES: usize = 4 << 20;
const BODY_TIME: Duration = Duration::from_secs(30);

/// Whether a request has the token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Owner,
    Guest,
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Any other name could be a web site's, pointed at this machine.
fn is_own_host(shared: &Shared, host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let (name, is_open) = (authority.host().to_lowercase(), !shared.options.address.ip().is_loopback());
    let is_machine = |own: &String| own.eq_ignore_ascii_case(name.trim_end_matches(".local"));
    match name.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || is_open,
        Err(_) => name == "localhost" || is_open && shared.host_name.as_ref().is_some_and(is_machine),
    }
}

fn admit(shared: &Shared, request: &Request) -> Outcome<Caller> {
    let host = header(request, "host").filter(|host| is_own_host(shared, host));
    let host = host.ok_or_else(|| Refusal::new(StatusCode::FORBIDDEN, "the Host header does not name this machine"))?;
    if header(request, "origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "requests from other web pages are refused"));
    }
    let path = request.uri().path();
    let bearer = header(request, "authorization").and_then(|value| Some(value.split_once(' ')?.1));
    let in_url = request.uri().query().filter(|_| path == "/").and_then(|query| query.strip_prefix("token="));
    let has = |secret: &String| {
        let mut given = [bearer, header(request, "x-api-key"), in_url].into_iter().flatten();
        given.any(|given| given.as_bytes().ct_eq(secret.as_bytes()).into())
    };
    let caller = if has(&shared.options.token) { Caller::Owner } else { Caller::Guest };
    if caller == Caller::Guest && (path == "/" || path.starts_with("/page/")) {
        return Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "the page needs its token; open the URL that `ruki serve` printed",
        ));
    }
    if caller == Caller::Guest && !shared.options.api_key.as_ref().is_none_or(has) {
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "the API key is missing or wrong"));
    }
    // A form on any web page can post the other types without asking.
    let kind = header(request, "content-type").and_then(|kind| kind.split(';').next()).unwrap_or_default();
    if request.method() == Method::POST && !kind.trim().eq_ignore_ascii_case("application/json") {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the Content-Type must be application/json"));
    }
    Ok(caller)
}

pub(super) async fn guard(State(shared): State<Arc<Shared>>, mut request: Request, next: Next) -> Response {
    let is_anthropic =
        request.uri().path().starts_with("/v1/messages") || header(&request, "anthropic-version").is_some();
    match admit(&shared, &request) {
        Ok(caller) => request.extensions_mut().insert(caller),
        Err(refusal) => return refusal.respond(is_anthropic),
    };
    let mut response = next.run(request).await;
    response.extensions_mut().remove::<Refusal>().map_or(response, |refusal| refusal.respond(is_anthropic))
}

impl<S: Sync> FromRequest<S> for Fields {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Outcome<Self> {
        let too_long =
            || Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a body has at most {MAX_BODY_BYTES} bytes"));
        if header(&request, "content-length").and_then(|length| length.parse::<usize>().ok()) > Some(MAX_BODY_BYTES) {
            return Err(too_long());
        }
        let bytes = tokio::time::timeout(BODY_TIME, axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES)).await;
        let bytes = bytes.map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time"))?;
        // serde_json stops at 128 levels of nesting.
        let value = serde_json::from_slice(&bytes.map_err(|_| too_long())?);
        Self::new("", value.map_err(|error| Refusal::bad(format!("the body is not JSON: {error}")))?)
    }
}

/// A request for the model, which holds a place in the queue until its work has ended.
pub(super) struct Admitted {
    pub shared: Arc<Shared>,
    pub caller: Caller,
    pub body: Fields,
    pub place: OwnedSemaphorePermit,
}

impl FromRequest<Arc<Shared>> for Admitted {
    type Rejection = Refusal;

    async fn from_request(request: Request, shared: &Arc<Shared>) -> Outcome<Self> {
        let caller = request.extensions().get().copied().unwrap_or(Caller::Guest);
        let body = Fields::from_request(request, shared).await?;
        let place = Arc::clone(&shared.places).try_acquire_owned().map_err(|_| {
            let queue = shared.options.queue;
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, format!("{queue} request(s) are running or waiting; try again"))
        })?;
        Ok(Self { shared: Arc::clone(shared), caller, body, place })
    }
}
