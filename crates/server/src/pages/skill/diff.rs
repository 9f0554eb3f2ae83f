//! What changed in a version.

use axum::response::Response;
use headwater_hub::catalogue::versions;
use headwater_protocol::Result;
use maud::html;

use super::heading::{Tab, heading};
use crate::http::{Call, InVersion};
use crate::pages::changes::{self, Links, Targets};
use crate::pages::large::SLOT;

pub(super) async fn show(call: Call, place: InVersion) -> Result<Response> {
    let wanted = place.skill;
    let detail = versions::detail(&call.store, &call.who, &wanted).await?;
    let content = versions::content(&call.store, &detail.skill).await?;
    let diffs = content.diff(&call.store, place.file.as_deref()).await?;
    let page = html! {
        (heading(&call, &detail.skill, Tab::Changes))
        @if diffs.is_empty() {
            p.quiet { "It has the same files as the version that is offered before it." }
        }
        (SLOT)
    };
    let links = Links {
        page: format!("{}/diff?", wanted.path()),
        files: format!("/api/v1{}/files", wanted.path()),
    };
    let diffs = changes::diffs(diffs, detail.findings, Targets::default(), links);
    call.page_around(&wanted.to_string(), page, diffs).await
}
