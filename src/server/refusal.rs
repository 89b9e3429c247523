//! Errors, in the shape that each protocol gives them.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::Error;

#[derive(Clone, Debug)]
pub(super) struct Refusal {
    status: StatusCode,
    message: String,
    code: Option<&'static str>,
}

pub(super) type Outcome<T> = Result<T, Refusal>;

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), code: None }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn crashed() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "ruki failed on this request")
    }

    pub fn body(&self, is_anthropic: bool) -> Value {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            429 => "rate_limit_error",
            500.. => "api_error",
            _ => "invalid_request_error",
        };
        if is_anthropic {
            return json!({"type": "error", "error": {"type": kind, "message": self.message}});
        }
        json!({"error": {"message": self.message, "type": kind, "param": null, "code": self.code}})
    }

    pub fn respond(&self, is_anthropic: bool) -> Response {
        let retry = (self.status == StatusCode::TOO_MANY_REQUESTS).then_some([("retry-after", "1")]);
        (self.status, retry, axum::Json(self.body(is_anthropic))).into_response()
    }
}

/// The guard knows the protocol, and gives it its shape.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::ContextFull { .. } => Self { code: Some("context_length_exceeded"), ..Self::bad(error.to_string()) },
            Error::Input(_) | Error::Tool { .. } | Error::Template(_) | Error::Grammar(_) => {
                Self::bad(error.to_string())
            }
            _ => Self::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
        }
    }
}
