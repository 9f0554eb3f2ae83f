//! Published skills and their versions.

use headwater_hub::catalogue::names::holders;
use headwater_hub::catalogue::{origin, plugins, search, skills, versions};
use headwater_hub::review;
use headwater_protocol::Result;
use headwater_protocol::api::{PackageKind, Reason, SkillDetail, SkillFilter, SkillRef};
use schemars::JsonSchema;
use serde::Deserialize;

use super::content;
use crate::http::{ANYONE, Call, InVersion, Nothing, REVIEWER, Routes, in_path};

pub(super) const SKILL: &str = "/api/v1/skills/{namespace}/{slug}";
pub(super) const VERSION: &str = "/api/v1/skills/{namespace}/{slug}/versions/{version}";

#[derive(Deserialize, JsonSchema)]
struct FileOfVersion {
    #[serde(flatten)]
    skill: SkillRef,
    file: String,
}

in_path!(FileOfVersion);

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/skills", ANYONE)
        .about("List or search live versions")
        .list(async |call, filter| skills::list(&call.store, &call.who, &filter).await);
    routes
        .get("/api/v1/plugins", ANYONE)
        .about("List or search the live versions of plugins")
        .list(async |call, filter| {
            let kind = PackageKind::Plugin;
            skills::list(&call.store, &call.who, &SkillFilter { kind, ..filter }).await
        });
    routes
        .get("/api/v1/plugins/{namespace}/{slug}", ANYONE)
        .about(
            "A plugin, by its slug or its name in marketplaces; all else of it is under `skills`",
        )
        .json(async |call, name| plugins::detail(&call.store, &call.who, &name).await);
    routes
        .get("/api/v1/search", ANYONE)
        .about("A page of a search, with copies folded and the reason for each hit")
        .json(async |call, filter| search::find(&call.store, &call.who, &filter).await);
    routes
        .get("/api/v1/origin", ANYONE)
        .about("Live versions by their repository's `address`, and their names in `skill`")
        .json(async |call, filter| {
            origin::find(&call.store, &call.github, &call.who, &filter).await
        });
    routes
        .get(SKILL, ANYONE)
        .about("The live version")
        .json(detail);
    routes
        .get(format!("{SKILL}/versions"), ANYONE)
        .about("Every version, on offer or not, with its decisions")
        .json(async |call, skill| versions::list(&call.store, &call.who, &skill).await);
    routes
        .get("/api/v1/shared-slugs", ANYONE)
        .about("The slugs that several skills have had")
        .json(async |call, _: Nothing| holders::shared(&call.store, &call.who).await);
    routes
        .post(format!("{SKILL}/rename"), REVIEWER)
        .about("Give it another slug")
        .json_with_body(async |call, skill, request| {
            review::rename(&call.store, &call.who, &skill, &request).await
        });
    routes
        .get(VERSION, ANYONE)
        .about("One version")
        .json(detail);
    routes
        .get(format!("{VERSION}/diff"), ANYONE)
        .about("What changed since the version before")
        .json(async |call, InVersion { skill, file }| {
            let content = call.version_content(&skill).await?;
            content.diff(&call.store, file.as_deref()).await
        });
    routes
        .get(format!("{VERSION}/files/{{*file}}"), ANYONE)
        .about("One of its files")
        .file(async |call, FileOfVersion { skill, file }| {
            let content = call.version_content(&skill).await?;
            content::file(&call, &content, &file).await
        });
    routes
        .get(format!("{VERSION}/licence"), ANYONE)
        .about("Its licence's text")
        .file(async |call, skill| {
            let content = call.version_content(&skill).await?;
            content::licence(&call, &content).await
        });
    routes
        .post(format!("{VERSION}/yank"), REVIEWER)
        .about("Stop offering it, and every version with its bytes")
        .json_with_body(async |call, skill, Reason { reason }| {
            review::yank(&call.store, &call.who, &skill, &reason).await
        });
    routes
        .post(format!("{VERSION}/rollback"), REVIEWER)
        .about("Offer its content as a new version")
        .json_with_body(async |call, skill, request| {
            review::roll_back(&call.store, &call.who, &skill, &request).await
        });
}

async fn detail(call: Call, skill: SkillRef) -> Result<SkillDetail> {
    versions::detail(&call.store, &call.who, &skill).await
}
