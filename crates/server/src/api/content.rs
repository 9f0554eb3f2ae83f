//! The files of a version or of a review item.

use axum::response::Response;
use headwater_catalogue::Content;
use headwater_catalogue::archives::FileDownload;
use headwater_protocol::api::SkillRef;
use headwater_protocol::{ErrorKind, Result};

use crate::http::{Call, download};

impl Call {
    pub async fn version_content(&self, skill: &SkillRef) -> Result<Content> {
        let skill = self.catalogue.skill(&self.who, skill).await?;
        self.catalogue.version_content(&skill).await
    }
}

pub(super) async fn file(call: &Call, content: &Content, path: &str) -> Result<Response> {
    Ok(download(path, call.catalogue.file(content, path).await?))
}

pub(super) async fn licence(call: &Call, content: &Content) -> Result<Response> {
    match call.catalogue.licence_text(content).await? {
        Some(text) => Ok(download("LICENSE.txt", FileDownload::of_text(text))),
        None => Err(ErrorKind::NotFound.error("it came with no licence text")),
    }
}
