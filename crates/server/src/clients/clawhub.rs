//! The ClawHub API, where a namespace is an owner.

use axum::Json;
use axum::response::Response;
use headwater_hub::catalogue::{skills, versions};
use headwater_protocol::api::{Skill, SkillDetail, SkillFilter};
use headwater_protocol::{ErrorKind, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::archive::zip;
use super::wanted::{BySlug, ByVersion, Wanted};
use crate::http::{ANYONE, Call, Needs, Nothing, Routes, download, in_query};

pub(super) const API: &str = "/clawhub/api/v1";
pub(super) const USUAL_PAGE: u32 = 25;
const LARGEST_PAGE: u32 = 200;

#[derive(Deserialize)]
struct Search {
    q: Option<String>,
    mode: Option<String>,
    limit: Option<u32>,
}

#[derive(Deserialize)]
struct Listing {
    prefix: Option<String>,
    cursor: Option<String>,
    limit: Option<u32>,
}

in_query!(Search, Listing);

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/.well-known/clawhub.json", ANYONE)
        .about("ClawHub: where its API is")
        .reply(address);
    routes
        .get(format!("{API}/search"), ANYONE)
        .about("ClawHub: search")
        .reply(search);
    routes
        .get(format!("{API}/skills"), ANYONE)
        .about("ClawHub: list")
        .reply(list);
    routes
        .get(format!("{API}/skills/{{slug}}"), ANYONE)
        .about("ClawHub: a skill")
        .reply(one_skill);
    routes
        .get(format!("{API}/skills/{{slug}}/versions"), ANYONE)
        .about("ClawHub: its versions")
        .reply(versions);
    routes
        .get(
            format!("{API}/skills/{{slug}}/versions/{{version}}"),
            ANYONE,
        )
        .about("ClawHub: one version")
        .reply(one_version);
    routes
        .get(format!("{API}/skills/{{slug}}/file"), ANYONE)
        .about("ClawHub: a file")
        .reply(file);
    routes
        .get(format!("{API}/resolve"), ANYONE)
        .about("ClawHub: the latest version")
        .reply(resolve);
    routes
        .get(format!("{API}/download"), ANYONE)
        .about("ClawHub: an archive")
        .reply(archive);
    routes
        .get(format!("{API}/whoami"), Needs::SignIn)
        .about("ClawHub: the token's user")
        .reply(whoami);
}

async fn address(call: Call, _: Nothing) -> Result<Json<Value>> {
    let base = format!("{}/clawhub", call.base_url());
    Ok(Json(json!({ "apiBase": base })))
}

async fn search(call: Call, Search { q, mode, limit }: Search) -> Result<Json<Value>> {
    let filter = SkillFilter {
        q,
        limit: Some(limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE)),
        ..SkillFilter::default()
    };
    let skills = match mode.as_deref() {
        Some("exact") => with_slug(&call, &filter).await?,
        _ => skills::list(&call.store, &call.who, &filter).await?,
    };
    let mut results = Vec::new();
    for (skill, rank) in skills.iter().zip(1..) {
        let mut result = summary(skill);
        result["version"] = json!(skill.version);
        result["score"] = json!(1.0 / f64::from(rank));
        result["source"] = json!("clawhub");
        results.push(result);
    }
    Ok(Json(json!({ "results": results })))
}

/// The live skills that the filter's query leads to, as a slug.
async fn with_slug(call: &Call, filter: &SkillFilter) -> Result<Vec<Skill>> {
    let slug = filter.q.as_deref().unwrap_or_default();
    let mut namespaces = skills::namespaces_with(&call.store, &call.who, slug).await?;
    namespaces.truncate(filter.limit.unwrap_or(USUAL_PAGE) as usize);
    let mut found = Vec::new();
    for namespace in namespaces {
        let wanted = Wanted {
            slug: slug.into(),
            owner_handle: Some(namespace),
            version: None,
        };
        match wanted.find(call).await {
            // No version is on offer.
            Err(error) if error.kind == ErrorKind::NotFound => {}
            skill => found.push(skill?),
        }
    }
    Ok(found)
}

async fn list(call: Call, listing: Listing) -> Result<Json<Value>> {
    let limit = listing.limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE);
    let filter = SkillFilter {
        prefix: listing.prefix,
        after: listing.cursor,
        limit: Some(limit),
        ..SkillFilter::default()
    };
    let skills = skills::list(&call.store, &call.who, &filter).await?;
    let mut items = Vec::new();
    for skill in &skills {
        let mut item = summary(skill);
        item["latestVersion"] = version(skill);
        items.push(item);
    }
    let next = skills
        .last()
        .filter(|_| skills.len() == limit as usize)
        .map(|last| format!("{}/{}", last.namespace, last.slug));
    Ok(Json(json!({ "items": items, "nextCursor": next })))
}

async fn one_skill(call: Call, BySlug { wanted, .. }: BySlug) -> Result<Json<Value>> {
    let skill = wanted.find(&call).await?;
    Ok(Json(json!({
        "skill": summary(&skill),
        "latestVersion": version(&skill),
        "owner": { "handle": wanted.owner_of(&skill) },
        "moderation": { "isSuspicious": skill.flagged, "isMalwareBlocked": false },
    })))
}

async fn versions(call: Call, BySlug { wanted, .. }: BySlug) -> Result<Json<Value>> {
    let name = wanted.find(&call).await?.name();
    let versions = versions::list(&call.store, &call.who, &name).await?;
    let offered = versions.iter().filter(|version| version.is_offered());
    let items: Vec<Value> = offered.map(version).collect();
    Ok(Json(json!({ "items": items, "nextCursor": null })))
}

async fn one_version(call: Call, ByVersion { wanted }: ByVersion) -> Result<Json<Value>> {
    let name = wanted.find(&call).await?.pinned();
    let SkillDetail { skill, files, .. } = versions::detail(&call.store, &call.who, &name).await?;
    let mut version = version(&skill);
    version["files"] = files
        .iter()
        .map(|file| json!({ "path": file.path, "size": file.size, "sha256": file.sha256 }))
        .collect();
    Ok(Json(json!({
        "version": version,
        "skill": { "slug": skill.slug, "displayName": skill.slug },
    })))
}

async fn file(call: Call, BySlug { wanted, path }: BySlug) -> Result<Response> {
    let skill = wanted.find(&call).await?;
    let content = versions::content(&call.store, &skill).await?;
    let path = path.as_deref().unwrap_or(headwater_skill::MANIFEST);
    Ok(download(path, content.file(&call.store, path).await?))
}

/// With no match, clients go by the fingerprint that they noted at install, which differs between
/// their releases.
async fn resolve(call: Call, wanted: Wanted) -> Result<Json<Value>> {
    let skill = wanted.find_to_update(&call).await?;
    Ok(Json(json!({
        "match": null,
        "latestVersion": { "version": skill.version },
    })))
}

async fn archive(call: Call, wanted: Wanted) -> Result<Response> {
    zip(&call, &wanted.find(&call).await?).await
}

async fn whoami(call: Call, _: Nothing) -> Result<Json<Value>> {
    Ok(Json(json!({ "user": { "handle": call.who.name() } })))
}

/// Clients print these as they come, so they are made safe for a terminal.
pub(super) fn summary(skill: &Skill) -> Value {
    let published_at = skill.published_at.millis();
    json!({
        "slug": skill.slug,
        "ownerHandle": skill.namespace,
        "displayName": skill.slug,
        "summary": headwater_core::one_line(&skill.description),
        "tags": { "latest": skill.version },
        "stats": { "downloads": skill.installs },
        "createdAt": published_at,
        "updatedAt": published_at,
    })
}

/// With no `license`: any but MIT-0 aborts an install.
fn version(skill: &Skill) -> Value {
    json!({ "version": skill.version, "createdAt": skill.published_at.millis(), "changelog": "" })
}
