//! How a route says no.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use headwater_protocol::work::VERSION_HEADER;
use headwater_protocol::{Error, ErrorKind};

use super::call::{Call, Door};

/// In seconds, for an error that names no wait of its own.
const USUAL_WAIT: u32 = 2;

/// The form in which a route's callers can read an error.
#[derive(Clone, Copy)]
pub(crate) enum Style {
    Json,
    /// For other clients, which show the body to their user.
    Text,
    /// For browsers. The function makes the page.
    Page(fn(&Call, StatusCode, &Error) -> Response),
}

impl Style {
    pub fn is_page(self) -> bool {
        matches!(self, Self::Page(_))
    }
}

pub(super) fn refuse(call: &Call, style: Style, error: Error) -> Response {
    let error = match call.door {
        Door::Network => without_cause(error),
        Door::InProcess => error,
    };
    let status = status_of(error.kind);
    let is_own_client = call.header(VERSION_HEADER).is_some();
    let mut response = match style {
        Style::Page(page) => page(call, status, &error),
        Style::Text if !is_own_client => text(status, &error),
        Style::Text | Style::Json => (status, Json(&error)).into_response(),
    };
    if let Some(seconds) = error.retry_after {
        response.headers_mut().insert(RETRY_AFTER, seconds.into());
    }
    response
}

/// The cause of a failure may name paths or tables, so it goes to the log.
pub(crate) fn without_cause(error: Error) -> Error {
    if error.kind != ErrorKind::Unavailable {
        return error;
    }
    tracing::error!("{error}");
    Error {
        retry_after: error.retry_after,
        ..ErrorKind::Unavailable.error("the hub failed; its log says why")
    }
}

fn text(status: StatusCode, error: &Error) -> Response {
    let challenge = (status == StatusCode::UNAUTHORIZED)
        .then_some([(WWW_AUTHENTICATE, "Basic realm=\"Headwater\"")]);
    (status, challenge, format!("{}\n", error.message)).into_response()
}

/// Whoever made the reply, one that asks for patience says for how long.
pub(super) fn name_a_wait(response: &mut Response) {
    if let StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE = response.status() {
        let headers = response.headers_mut();
        headers.entry(RETRY_AFTER).or_insert(USUAL_WAIT.into());
    }
}

fn status_of(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::Invalid | ErrorKind::WrongProtocol => StatusCode::BAD_REQUEST,
        ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::LeaseLost => StatusCode::GONE,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Throttled => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}
