use axum::Json;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use headwater_protocol::work::VERSION_HEADER;
use headwater_protocol::{Error, ErrorKind};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::call::Call;
use crate::pages;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// How a route says no.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Json,
    Page,
    /// For other clients, which show the body to their user.
    Text,
}

pub(crate) fn refusal(call: &Call, style: Style, error: Error) -> Response {
    let status = match error.kind {
        ErrorKind::Invalid | ErrorKind::WrongProtocol => StatusCode::BAD_REQUEST,
        ErrorKind::Unauthorized => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::LeaseLost => StatusCode::GONE,
        ErrorKind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ErrorKind::Throttled => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    };
    match style {
        Style::Json => (status, Json(error)).into_response(),
        Style::Text if call.header(VERSION_HEADER).is_some() => {
            (status, Json(error)).into_response()
        }
        Style::Page => pages::refusal(call, status, &error),
        Style::Text => {
            let challenge = (status == StatusCode::UNAUTHORIZED)
                .then_some([(WWW_AUTHENTICATE, "Basic realm=\"Headwater\"")]);
            (status, challenge, format!("{}\n", error.message)).into_response()
        }
    }
}

pub(crate) fn secured(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    // A proxy must not keep what one caller may see for the next, nor a version after it is yanked.
    headers
        .entry(CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("private, no-cache"));
    response
}

/// A skill's file is never shown by the browser, which would run it as this site.
pub(crate) fn download(path: &str, bytes: Vec<u8>) -> Response {
    let name = utf8_percent_encode(path.rsplit('/').next().unwrap_or(path), NON_ALPHANUMERIC)
        .to_string()
        .replace("%2E", ".");
    (
        [
            (CONTENT_TYPE, "application/octet-stream".into()),
            (
                axum::http::header::ETAG,
                format!("\"{}\"", headwater_core::Digest::of(&bytes)),
            ),
            (
                CONTENT_DISPOSITION,
                format!("attachment; filename*=UTF-8''{name}"),
            ),
        ],
        bytes,
    )
        .into_response()
}
