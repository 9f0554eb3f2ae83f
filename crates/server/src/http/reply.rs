//! The headers of every reply.

use axum::body::Body;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_SECURITY_POLICY, CONTENT_TYPE,
    ETAG, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use headwater_hub::contents::archives::FileDownload;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::call::Call;
use super::refusal::name_a_wait;

const POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The last step of every reply, refusals too.
pub(super) fn finish(call: &Call, response: Response) -> Response {
    let mut response = unless_known(call, response);
    name_a_wait(&mut response);
    let keeping = keeping(call, &response);
    let headers = response.headers_mut();
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.entry(CACHE_CONTROL).or_insert(keeping);
    response
}

/// Only tagged content that anyone may see is kept, and it is asked for again before each use, so
/// that a yank counts at once. `no-cache` would not do for the rest: a browser's Back button shows
/// such a page without asking, even after its reader has signed out.
fn keeping(call: &Call, response: &Response) -> HeaderValue {
    if call.who.name().is_none() && response.headers().contains_key(ETAG) {
        HeaderValue::from_static("private, no-cache")
    } else {
        HeaderValue::from_static("no-store")
    }
}

/// A proxy that compresses makes a tag weak, so only the quoted part is compared.
fn unless_known(call: &Call, response: Response) -> Response {
    if let Some(known) = call.header("if-none-match")
        && let Some(tag) = response.headers().get(ETAG)
        && tag.to_str().is_ok_and(|tag| known.contains(tag))
    {
        return (StatusCode::NOT_MODIFIED, [(ETAG, tag.clone())]).into_response();
    }
    response
}

/// A skill's file is never shown by the browser, which would run it as this site.
pub(crate) fn download(path: &str, file: FileDownload) -> Response {
    let name = path.rsplit('/').next().unwrap_or(path);
    let name = utf8_percent_encode(name, NON_ALPHANUMERIC)
        .to_string()
        .replace("%2E", ".");
    let disposition = format!("attachment; filename*=UTF-8''{name}");
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".into()),
        (ETAG, format!("\"{}\"", file.sha256)),
        (CONTENT_LENGTH, file.download.size.to_string()),
        (CONTENT_DISPOSITION, disposition),
    ];
    (headers, Body::from_stream(file.download.bytes)).into_response()
}
