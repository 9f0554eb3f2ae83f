//! Errors as JSON-RPC has them.

use axum::http::StatusCode;
use headwater_protocol::{Error, ErrorKind};
use serde::Serialize;
use serde_json::{Value, json};

const NOT_JSON: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL: i32 = -32603;
/// Only revisions before 2026-07-28 have it.
const NO_SUCH_RESOURCE: i32 = -32002;
const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;

#[derive(Serialize)]
pub(super) struct Fault {
    #[serde(skip)]
    pub status: StatusCode,
    code: i32,
    message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    data: Value,
}

impl Fault {
    fn new(status: StatusCode, code: i32, message: impl ToString) -> Self {
        Self {
            status,
            code,
            message: message.to_string(),
            data: Value::Null,
        }
    }

    pub fn not_json(cause: serde_json::Error) -> Self {
        let message = format!("the message is not JSON: {cause}");
        Self::new(StatusCode::BAD_REQUEST, NOT_JSON, message)
    }

    pub fn invalid_request(message: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, INVALID_REQUEST, message)
    }

    pub fn missing_meta(key: &str) -> Self {
        let message = format!("`params._meta` lacks `{key}`");
        Self::new(StatusCode::BAD_REQUEST, INVALID_PARAMS, message)
    }

    pub fn header_mismatch(header: &str) -> Self {
        let message = format!("the header `{header}` is missing, or differs from the message");
        Self::new(StatusCode::BAD_REQUEST, HEADER_MISMATCH, message)
    }

    pub fn unsupported_version(requested: &str, supported: &[&str]) -> Self {
        let message = "this revision of the protocol is not supported";
        Self {
            data: json!({ "supported": supported, "requested": requested }),
            ..Self::new(StatusCode::BAD_REQUEST, UNSUPPORTED_VERSION, message)
        }
    }

    /// An earlier client would take a 404 for the end of its session.
    pub fn no_such_method(method: &str, has_a_status: bool) -> Self {
        let status = match has_a_status {
            true => StatusCode::NOT_FOUND,
            false => StatusCode::OK,
        };
        let message = format!("there is no method `{method:.100}`");
        Self::new(status, NO_SUCH_METHOD, message)
    }

    pub fn invalid_params(message: impl ToString) -> Self {
        Self::new(StatusCode::OK, INVALID_PARAMS, message)
    }

    pub fn about(mut self, uri: &str) -> Self {
        self.data = json!({ "uri": uri });
        self
    }

    pub fn about_a_resource(mut self, is_earlier: bool) -> Self {
        if is_earlier && self.code == INVALID_PARAMS && !self.data.is_null() {
            self.code = NO_SUCH_RESOURCE;
        }
        self
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::Unavailable | ErrorKind::Throttled => INTERNAL,
            _ => INVALID_PARAMS,
        };
        Self::new(StatusCode::OK, code, in_words(error))
    }
}

/// The cause of a failure goes to the log alone, as on every route.
pub(super) fn in_words(error: Error) -> String {
    let error = crate::http::without_cause(error);
    match error.hint {
        Some(hint) => format!("{}. {hint}", error.message),
        None => error.message,
    }
}
