//! The Agent Skills discovery index, the archives that it names, and their signatures.
//!
//! There is none at the root: older clients fall back to it, and would install everything there.

use axum::http::header::{CONTENT_TYPE, ETAG};
use axum::response::{IntoResponse, Response};
use headwater_core::Digest;
use headwater_hub::catalogue::collections;
use headwater_hub::catalogue::names::holders;
use headwater_hub::catalogue::{signing, skills};
use headwater_protocol::api::{Skill, SkillRef};
use headwater_protocol::{ErrorKind, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::archive::{file_name, zip};
use super::cached::{PathCall, with_link};
use crate::http::{ANYONE, Nothing, Routes, in_path};

/// In UTF-16 units. Clients drop an entry with more, and do not say so.
const LONGEST_DESCRIPTION: usize = 1024;
const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

const SKILL: &str = "/skills/{namespace}/{slug}";
const VERSION: &str = "/skills/{namespace}/{slug}/versions/{version}";
const COLLECTION: &str = "/collections/{namespace}/{slug}";
const INDEX: &str = ".well-known/agent-skills/index.json";

#[derive(Deserialize)]
struct ArchiveOfCollection {
    #[serde(flatten)]
    name: SkillRef,
    archive: String,
}

in_path!(ArchiveOfCollection);

pub(super) fn routes(routes: &mut Routes) {
    let path = format!("{SKILL}/{INDEX}");
    with_link(routes, &path, "A skill's index", skill_index);

    let path = format!("{VERSION}/{INDEX}");
    with_link(routes, &path, "A version's index", version_index);

    let path = format!("{VERSION}/skill.zip");
    let about = "Its archive";
    with_link(routes, &path, about, version_archive);

    let path = format!("{VERSION}/skill.sig");
    with_link(routes, &path, "Its signature", version_signature);

    routes
        .get("/signing-key.pem", ANYONE)
        .about("The key that signatures are made with")
        .cached(signing_key);

    let path = format!("{COLLECTION}/{INDEX}");
    with_link(routes, &path, "A collection's index", collection_index);

    let path = format!("{COLLECTION}/archives/{{archive}}");
    with_link(routes, &path, "An archive in it", collection_archive);
}

async fn skill_index(call: PathCall, name: SkillRef) -> Result<Response> {
    let skill = as_named(&call, name).await?;
    let archive = format!("versions/{}/skill.zip", skill.version);
    Ok(index(vec![entry(&skill, &archive)]))
}

async fn version_index(call: PathCall, name: SkillRef) -> Result<Response> {
    let skill = as_named(&call, name).await?;
    Ok(index(vec![entry(&skill, "skill.zip")]))
}

/// The client knows a skill only by the name that it was listed under, so an old slug is kept.
async fn as_named(call: &PathCall, name: SkillRef) -> Result<Skill> {
    if call.is_update_check {
        holders::check_is_lasting(&call.store, &call.who, &name).await?;
    }
    let skill = skills::get(&call.store, &call.who, &name).await?;
    Ok(Skill {
        slug: name.slug,
        ..skill.require_a_skill()?
    })
}

async fn version_archive(call: PathCall, name: SkillRef) -> Result<Response> {
    let skill = skills::get(&call.store, &call.who, &name).await?;
    zip(&call, &skill).await
}

async fn version_signature(call: PathCall, name: SkillRef) -> Result<Response> {
    let signature = signing::signature(&call.store, &call.who, &name).await?;
    Ok(tagged("application/json", signature))
}

async fn signing_key(call: PathCall, _: Nothing) -> Result<Response> {
    let keys = signing::keys(&call.store).await?.into_iter();
    let in_use = keys.take(1).map(|key| key.pem);
    Ok(tagged("text/plain", in_use.collect()))
}

async fn collection_index(call: PathCall, name: SkillRef) -> Result<Response> {
    let skills = collections::get(&call.store, &call.who, &name)
        .await?
        .as_added();
    let entries = skills
        .iter()
        .map(|skill| entry(skill, &format!("archives/{}", file_name(skill))));
    Ok(index(entries.collect()))
}

async fn collection_archive(call: PathCall, wanted: ArchiveOfCollection) -> Result<Response> {
    let ArchiveOfCollection { name, archive } = wanted;
    let skills = collections::get(&call.store, &call.who, &name)
        .await?
        .as_added();
    match skills.iter().find(|skill| file_name(skill) == archive) {
        Some(skill) => zip(&call, skill).await,
        None => Err(ErrorKind::NotFound.error(format!("{name} does not hold this version"))),
    }
}

fn index(entries: Vec<Value>) -> Response {
    let index = json!({ "$schema": SCHEMA, "skills": entries });
    tagged("application/json", index.to_string())
}

fn tagged(content_type: &str, text: String) -> Response {
    let headers = [
        (CONTENT_TYPE, content_type.into()),
        (ETAG, format!("\"{:.32}\"", Digest::of(&text))),
    ];
    (headers, text).into_response()
}

/// Addresses are relative, so they hold behind any proxy and beneath any token.
fn entry(skill: &Skill, archive: &str) -> Value {
    let mut units = 0;
    let description = skill.description.chars().take_while(|character| {
        units += character.len_utf16();
        units <= LONGEST_DESCRIPTION
    });
    json!({
        "name": skill.slug,
        "type": "archive",
        "description": description.collect::<String>(),
        "url": format!("../../{archive}"),
        "digest": format!("sha256:{}", skill.archive_digest),
    })
}
