//! Replies. None may be cached: a cached ID is a duplicate.

use std::sync::{Mutex, PoisonError};

use hyper::header::{
    ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use hyper::{Response, StatusCode};
use uniflake::{Error, ErrorKind, ErrorReason};

use super::content::Content;
use crate::failure::error_json;
use crate::output::log;

pub type Reply = Response<Content>;

pub const JSON: HeaderValue = HeaderValue::from_static("application/json");
pub const TEXT: HeaderValue = HeaderValue::from_static("text/plain; charset=utf-8");
const NO_STORE: HeaderValue = HeaderValue::from_static("no-store");

pub fn ok(content_type: HeaderValue, body: impl Into<Content>) -> Reply {
    let mut reply = Response::new(body.into());
    reply.headers_mut().insert(CONTENT_TYPE, content_type);
    reply.headers_mut().insert(CACHE_CONTROL, NO_STORE);
    reply
}

pub struct Refusal {
    pub status: StatusCode,
    pub kind: &'static str,
    pub reason: Option<ErrorReason>,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, kind: &'static str, message: impl Into<String>) -> Self {
        Self { status, kind, reason: None, message: message.into() }
    }

    pub fn into_reply(self) -> Reply {
        let mut reply = ok(JSON, error_json(self.kind, self.reason, &self.message).to_string());
        *reply.status_mut() = self.status;
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
            StatusCode::METHOD_NOT_ALLOWED => (ALLOW, "GET, HEAD, POST"),
            StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            _ => return reply,
        };
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
        reply
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error.kind() {
            ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
            ErrorKind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        // A client is told only of its own mistakes. Other errors may name the store or a file.
        let message = match error.kind() {
            ErrorKind::InvalidInput => error.to_string(),
            _ => {
                log_if_new(&error);
                "cannot issue IDs; see the service's log".into()
            }
        };
        Self { reason: error.reason(), ..Self::new(status, error.kind().as_str(), message) }
    }
}

fn log_if_new(error: &Error) {
    /// The latest messages, so that an outage does not fill the log.
    static LOGGED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let (mut logged, message) =
        (LOGGED.lock().unwrap_or_else(PoisonError::into_inner), error.to_string());
    if !logged.contains(&message) {
        log(format_args!("a request was refused: {message}"));
        logged.insert(0, message);
        logged.truncate(16);
    }
}
