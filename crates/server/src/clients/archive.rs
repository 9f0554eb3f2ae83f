//! A version as a zip.

use axum::Extension;
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, ETAG};
use axum::response::{IntoResponse, Response};
use headwater_hub::catalogue::installs::Fetched;
use headwater_hub::contents::archives;
use headwater_protocol::Result;
use headwater_protocol::api::Skill;

use crate::http::Shared;

pub(super) fn file_name(skill: &Skill) -> String {
    format!("{}-{}.zip", skill.slug, skill.version)
}

pub(super) async fn zip(call: &Shared, skill: &Skill) -> Result<Response> {
    let zip = archives::stream_zip(&call.store, skill.archive_digest).await?;
    let disposition = format!("attachment; filename=\"{}\"", file_name(skill));
    let headers = [
        (CONTENT_TYPE, "application/zip".to_owned()),
        (CONTENT_LENGTH, zip.size.to_string()),
        (CONTENT_DISPOSITION, disposition),
        (ETAG, format!("\"{}\"", skill.archive_digest)),
    ];
    let fetched = Fetched::version_of(skill);
    Ok((headers, Extension(fetched), Body::from_stream(zip.bytes)).into_response())
}
