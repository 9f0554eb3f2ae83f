use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Skill, SkillDetail, SkillFilter, SkillRef, Upstream};
use maud::{Markup, html};
use serde::Deserialize;

use super::changes::{self, Links};
use super::parts::{badge, licence, reason_field, table, text, with_query};
use super::{install, markdown};
use crate::http::{Call, InVersion, Needs, REVIEWER, Routes};

#[derive(Deserialize)]
struct Change {
    yank: Option<String>,
    reason: Option<String>,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page(
        "/skills/{namespace}/{slug}",
        Needs::Nothing,
        "A skill",
        about,
    );
    routes.page(
        "/skills/{namespace}/{slug}/versions",
        Needs::Nothing,
        "Its versions",
        versions,
    );
    routes.page(
        "/skills/{namespace}/{slug}/versions/{version}",
        Needs::Nothing,
        "One version",
        about,
    );
    routes.page(
        "/skills/{namespace}/{slug}/versions/{version}/diff",
        Needs::Nothing,
        "What changed in it",
        diff,
    );
    routes.form(
        "/skills/{namespace}/{slug}/versions/{version}",
        REVIEWER,
        "Yank it, or roll back to it",
        change,
    );
}

fn heading(skill: &Skill, tab: &str) -> Markup {
    let tabs = [
        ("About", skill.name().path()),
        ("Changes", format!("{}/diff", skill.pinned().path())),
        ("Versions", format!("{}/versions", skill.name().path())),
    ];
    html! {
        h1 { span.quiet { "@" (skill.namespace) "/" } (skill.slug) " " @if !skill.yanked { (badge(&skill.version)) } " " @if !skill.public { (badge("members only")) } }
        p.lead { (text(&skill.description)) }
        nav.tabs aria-label="Skill" { @for (name, path) in tabs { a href=(path) aria-current=[(name == tab).then_some("page")] { (name) } } }
    }
}

async fn about(call: Call, wanted: SkillRef) -> Result<Response> {
    let SkillDetail {
        skill,
        files,
        findings,
    } = match call.catalogue.skill_detail(&call.who, &wanted).await {
        // A skill with every version yanked still has its history.
        Err(error) if wanted.version.is_none() => {
            return versions(call, wanted).await.map_err(|_| error);
        }
        detail => detail?,
    };
    let content = call.catalogue.version_content(&skill).await?;
    let (manifest, api) = (
        call.catalogue.manifest(&content).await?,
        format!("/api/v1{}", skill.pinned().path()),
    );
    let page = html! {
        (heading(&skill, "About"))
        .columns {
            div {
                (install::lines(&call, &skill, &wanted, &findings, &files))
                article.panel.markdown { (markdown::render(&manifest, &format!("{api}/files"))) }
            }
            aside {
                dl.panel {
                    dt { "Source" } dd { a href=(with_query("/", &SkillFilter { source: Some(skill.source.clone()), ..SkillFilter::default() })) { (text(&skill.source)) } }
                    dt { "Path" } dd { (text(&skill.path)) }
                    dt { "Commit" } dd { code title=(skill.commit) { (format!("{:.12}", skill.commit)) } }
                    dt { "Content" } dd { code title=(skill.content_hash) { (format!("{:.12}", skill.content_hash)) } }
                    dt { "Approved" } dd { (call.when(skill.published_at)) " by " (skill.approved_by) @if skill.flagged { ", with a " (badge("high")) " finding" } }
                    dt { "Licence" } dd { (licence(skill.licence.as_deref())) @if content.has_licence_text() { " " a href={ (api) "/licence" } { "text" } } }
                    dt { "Upstream" } dd { (badge(skill.upstream)) @if skill.upstream != Upstream::Present { " It gets no updates." } }
                }
                section.panel { h2 { "Files" } (changes::files(&files, &format!("{api}/files"))) }
            }
        }
    };
    call.page(&wanted.to_string(), page).await
}

async fn diff(
    call: Call,
    InVersion {
        skill: wanted,
        file,
    }: InVersion,
) -> Result<Response> {
    let SkillDetail {
        skill, findings, ..
    } = call.catalogue.skill_detail(&call.who, &wanted).await?;
    let diffs = call
        .catalogue
        .diff(&call.catalogue.version_content(&skill).await?, file)
        .await?;
    let links = Links {
        page: &format!("{}/diff", wanted.path()),
        files: &format!("/api/v1{}/files", wanted.path()),
    };
    let page = html! {
        (heading(&skill, "Changes"))
        @if diffs.is_empty() { p.quiet { "It has the same files as the version that is offered before it." } }
        (changes::diffs(&diffs, &findings, &links))
    };
    call.page(&wanted.to_string(), page).await
}

async fn versions(call: Call, wanted: SkillRef) -> Result<Response> {
    let versions = call.catalogue.versions(&call.who, &wanted).await?;
    let live = versions.iter().find(|version| !version.yanked);
    let rows = html! {
        @for version in &versions {
            @let (path, is_live) = (version.pinned().path(), live.is_some_and(|live| live.item == version.item));
            tr {
                td { @if version.yanked { (version.version) " " (badge("yanked")) } @else { a href=(path) { (version.version) } " " @if is_live { (badge("live")) } } }
                td { (call.when(version.published_at)) " by " (version.approved_by) }
                td { code { (format!("{:.8}", version.commit)) } }
                td { @if !version.yanked { a href={ (path) "/diff" } { "Changes" } } }
                td {
                    @if call.who.has(&version.namespace, Role::Reviewer) {
                        form.inline method="post" action=(path) {
                            (reason_field(true))
                            @if !is_live || version.item != versions[0].item { button { "Roll back to this" } }
                            @if !version.yanked { button.danger name="yank" value="yes" { "Yank" } }
                        }
                    }
                }
            }
        }
    };
    let page = html! {
        @if let Some(newest) = live.or(versions.first()) { (heading(newest, "Versions")) }
        @if live.is_none() { p.problem { "Every version was yanked, so none can be installed." } }
        (table(&["Version", "Approved", "Commit", "", ""], rows))
    };
    call.page(&wanted.to_string(), page).await
}

async fn change(
    call: Call,
    version: SkillRef,
    Change { yank, reason }: Change,
) -> Result<Response> {
    let notice = match yank {
        Some(_) => call
            .catalogue
            .yank(&call.who, &version, reason.as_deref())
            .await
            .map(|_| format!("{version} is no longer offered."))?,
        None => call
            .catalogue
            .roll_back(&call.who, &version, reason.as_deref())
            .await
            .map(|_| format!("The content of {version} is the newest version."))?,
    };
    call.done(
        &format!(
            "{}/versions",
            SkillRef {
                version: None,
                ..version
            }
            .path()
        ),
        &notice,
    )
}
