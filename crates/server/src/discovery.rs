//! The Agent Skills discovery index, and the archives that it names.
//!
//! Each skill has an index of its own. There is none at the root: older clients fall back to it, and
//! would install everything there.

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, ETAG};
use axum::response::IntoResponse;
use headwater_protocol::Result;
use headwater_protocol::api::SkillRef;
use serde_json::{Value, json};

use crate::Needs;
use crate::call::Call;
use crate::reply::Style;
use crate::route::Routes;

/// In UTF-16 units. Clients drop an entry with more, and do not say so.
const LONGEST_DESCRIPTION: usize = 1024;

pub(crate) fn routes(routes: &mut Routes) {
    routes.add(
        Method::GET,
        "/skills/{namespace}/{slug}/.well-known/agent-skills/index.json",
        Needs::Nothing,
        Style::Text,
        "Its index",
        index,
    );
    routes.add(
        Method::GET,
        "/skills/{namespace}/{slug}/versions/{version}/skill.zip",
        Needs::Nothing,
        Style::Text,
        "Its archive",
        archive,
    );
}

async fn index(call: Call, _: Body) -> Result<Json<Value>> {
    let skill = call.catalogue.skill(&call.who, &call.params::<SkillRef>()?).await?;
    let mut units = 0;
    let description = skill.description.chars().take_while(|c| {
        units += c.len_utf16();
        units <= LONGEST_DESCRIPTION
    });
    Ok(Json(json!({
        "$schema": "https://schemas.agentskills.io/discovery/0.2.0/schema.json",
        "skills": [{
            "name": skill.slug,
            "type": "archive",
            "description": description.collect::<String>(),
            "url": format!("../../versions/{}/skill.zip", skill.version),
            "digest": format!("sha256:{}", skill.archive_digest),
        }],
    })))
}

async fn archive(call: Call, _: Body) -> Result<impl IntoResponse> {
    let skill = call.catalogue.skill(&call.who, &call.params::<SkillRef>()?).await?;
    let (size, bytes) = call.catalogue.archive(&skill).await?;
    let headers = [
        (CONTENT_TYPE, "application/zip".to_owned()),
        (CONTENT_LENGTH, size.to_string()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{}-{}.zip\"", skill.slug, skill.version)),
        (ETAG, format!("\"{}\"", skill.archive_digest)),
    ];
    Ok((headers, Body::from_stream(bytes)))
}
