//! The ClawHub API, where a namespace is an owner.

use axum::Json;
use axum::http::Method;
use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{Skill, SkillDetail, SkillFilter};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Needs;
use crate::call::{Call, Nothing};
use crate::reply::{Style, download};
use crate::route::Routes;

pub(super) const API: &str = "/clawhub/api/v1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Wanted {
    pub slug: String,
    pub owner_handle: Option<String>,
    pub version: Option<String>,
    pub path: Option<String>,
}

#[derive(Deserialize)]
struct Listing {
    q: Option<String>,
    mode: Option<String>,
    prefix: Option<String>,
    cursor: Option<String>,
    limit: Option<u32>,
}

impl Call {
    /// `team--slug` is for clients that cannot name an owner.
    pub(super) async fn claw_skill(
        &self,
        Wanted {
            slug,
            owner_handle,
            version,
            ..
        }: &Wanted,
    ) -> Result<Skill> {
        let (namespace, slug) = slug
            .split_once("--")
            .map_or((owner_handle.as_deref(), &slug[..]), |(team, slug)| {
                (Some(team), slug)
            });
        self.catalogue
            .skill_by_slug(
                &self.who,
                namespace,
                slug,
                version.clone().filter(|version| version != "latest"),
            )
            .await
    }
}

pub(super) fn routes(r: &mut Routes) {
    r.offer(
        "/.well-known/clawhub.json",
        "ClawHub: where its API is",
        async |call, _: Nothing| {
            Ok(Json(
                json!({ "apiBase": format!("{}/clawhub", call.base_url()) }),
            ))
        },
    );
    r.offer(&format!("{API}/search"), "ClawHub: search", search);
    r.offer(&format!("{API}/skills"), "ClawHub: list", list);
    r.offer(&format!("{API}/skills/{{slug}}"), "ClawHub: a skill", async |call, wanted| {
        let skill = call.claw_skill(&wanted).await?;
        let moderation = json!({ "isSuspicious": skill.flagged, "isMalwareBlocked": false });
        Ok(Json(json!({ "skill": summary(&skill), "latestVersion": version(&skill), "owner": { "handle": skill.namespace }, "moderation": moderation })))
    });
    r.offer(&format!("{API}/skills/{{slug}}/versions"), "ClawHub: its versions", async |call, wanted| {
        let versions = call.catalogue.versions(&call.who, &call.claw_skill(&wanted).await?.name()).await?;
        Ok(Json(json!({ "items": versions.iter().filter(|one| !one.yanked).map(version).collect::<Vec<_>>(), "nextCursor": null })))
    });
    r.offer(
        &format!("{API}/skills/{{slug}}/versions/{{version}}"),
        "ClawHub: one version",
        async |call, wanted| {
            let SkillDetail { skill, files, .. } =
                call.catalogue.skill_detail(&call.who, &call.claw_skill(&wanted).await?.pinned()).await?;
            let mut version = version(&skill);
            version["files"] = files
                .iter()
                .map(|file| json!({ "path": file.path, "size": file.size, "sha256": file.sha256 }))
                .collect();
            Ok(Json(
                json!({ "version": version, "skill": { "slug": skill.slug, "displayName": skill.slug } }),
            ))
        },
    );
    r.offer(
        &format!("{API}/skills/{{slug}}/file"),
        "ClawHub: a file",
        file,
    );
    // With no match, clients go by the fingerprint that they noted at install, which differs between their releases.
    r.offer(&format!("{API}/resolve"), "ClawHub: the latest version", async |call, wanted| {
        Ok(Json(
            json!({ "match": null, "latestVersion": { "version": call.claw_skill(&wanted).await?.version } }),
        ))
    });
    r.offer(
        &format!("{API}/download"),
        "ClawHub: an archive",
        async |call, wanted| call.zip(&call.claw_skill(&wanted).await?).await,
    );
    r.add(
        Method::GET,
        &format!("{API}/whoami"),
        Needs::SignIn,
        Style::Text,
        "ClawHub: the token's user",
        async |call, _| Ok(Json(json!({ "user": { "handle": call.who.name } }))),
    );
}

async fn search(call: Call, Listing { q, mode, limit, .. }: Listing) -> Result<Json<Value>> {
    let filter = SkillFilter {
        q,
        limit: Some(limit.unwrap_or(25).min(200)),
        ..SkillFilter::default()
    };
    let mut skills = call.catalogue.skills(&call.who, &filter).await?;
    skills
        .retain(|skill| mode.as_deref() != Some("exact") || Some(&skill.slug) == filter.q.as_ref());
    let results = skills.iter().zip(1..).map(|(skill, rank)| {
        let mut result = summary(skill);
        (result["version"], result["score"], result["source"]) = (
            json!(skill.version),
            json!(1.0 / f64::from(rank)),
            json!("clawhub"),
        );
        result
    });
    Ok(Json(json!({ "results": results.collect::<Vec<_>>() })))
}

async fn list(
    call: Call,
    Listing {
        prefix,
        cursor,
        limit,
        ..
    }: Listing,
) -> Result<Json<Value>> {
    let limit = limit.unwrap_or(25).clamp(1, 200);
    let skills = call
        .catalogue
        .skills(
            &call.who,
            &SkillFilter {
                prefix,
                after: cursor,
                limit: Some(limit),
                ..SkillFilter::default()
            },
        )
        .await?;
    let items = skills.iter().map(|skill| {
        let mut item = summary(skill);
        item["latestVersion"] = version(skill);
        item
    });
    let next = skills
        .last()
        .filter(|_| skills.len() == limit as usize)
        .map(|last| format!("{}/{}", last.namespace, last.slug));
    Ok(Json(
        json!({ "items": items.collect::<Vec<_>>(), "nextCursor": next }),
    ))
}

async fn file(call: Call, wanted: Wanted) -> Result<Response> {
    let content = call
        .catalogue
        .version_content(&call.claw_skill(&wanted).await?)
        .await?;
    let path = wanted.path.as_deref().unwrap_or(headwater_skill::MANIFEST);
    Ok(download(path, call.catalogue.file(&content, path).await?))
}

/// Clients print these as they come, so they are made safe for a terminal.
pub(super) fn summary(skill: &Skill) -> Value {
    let at = skill.published_at.millis();
    json!({
        "slug": skill.slug, "ownerHandle": skill.namespace, "displayName": skill.slug, "summary": headwater_core::one_line(&skill.description),
        "tags": { "latest": skill.version }, "stats": {}, "createdAt": at, "updatedAt": at,
    })
}

/// With no `license`: any but MIT-0 aborts an install.
fn version(skill: &Skill) -> Value {
    json!({ "version": skill.version, "createdAt": skill.published_at.millis(), "changelog": "" })
}
