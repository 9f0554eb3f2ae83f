//! The files of a version or of a review item.

use axum::response::Response;
use headwater_hub::catalogue::skills;
use headwater_hub::catalogue::versions;
use headwater_hub::contents::reading::Content;

use headwater_protocol::Result;
use headwater_protocol::api::SkillRef;

use crate::http::{Call, download};

impl Call {
    pub async fn version_content(&self, skill: &SkillRef) -> Result<Content> {
        let skill = skills::get(&self.store, &self.who, skill).await?;
        versions::content(&self.store, &skill).await
    }
}

pub(super) async fn file(call: &Call, content: &Content, path: &str) -> Result<Response> {
    Ok(download(path, content.file(&call.store, path).await?))
}

pub(super) async fn licence(call: &Call, content: &Content) -> Result<Response> {
    Ok(download("LICENSE.txt", content.licence(&call.store).await?))
}
