//! One version: how to install it, what it says, and where it came from.

use axum::response::Response;
use headwater_hub::catalogue::versions;
use headwater_hub::contents::reading::Content;
use headwater_protocol::Result;
use headwater_protocol::api::{
    PackageKind, SkillDetail, SkillFilter, SkillRef, UNNAMED_SOURCE, Upstream,
};
use headwater_skill::Severity;
use maud::{Markup, html};

use super::heading::{Tab, heading};

use crate::http::Call;
use crate::pages::large::SLOT;
use crate::pages::parts::{badge, encoded, fact, licence, link, short_hash, text, with_query};
use crate::pages::{capabilities, changes, install, markdown, plugins};

const MOST_FINDINGS: usize = 5;

pub(super) async fn show(call: Call, wanted: SkillRef) -> Result<Response> {
    let detail = match versions::detail(&call.store, &call.who, &wanted).await {
        // A skill with no version on offer still has its history.
        Err(error) if wanted.version.is_none() => {
            return super::versions::list(call, wanted).await.map_err(|_| error);
        }
        detail => detail?,
    };
    let skill = &detail.skill;
    let content = versions::content(&call.store, skill).await?;
    let files = format!("/api/v1{}/files", skill.pinned().path());
    let manifest = content.manifest(&call.store).await?;
    let page = html! {
        (heading(&call, skill, Tab::About))
        .columns {
            div {
                (high_findings(&detail))
                (plugins::around(&detail))
                @match skill.kind {
                    PackageKind::Skill => (install::skill_lines(&call, &detail, &wanted)),
                    PackageKind::Plugin => (install::plugin_lines(&call, &detail, &wanted)),
                }
                (plugins::runs(skill.kind, &detail.capabilities.runs, false, &|one| format!("{files}/{}", encoded(&one.file))))
                (plugins::skills_inside(&detail.skills))
                article.panel.markdown hidden[manifest.is_empty()] { (SLOT) }
                (capabilities::panel(&detail.capabilities, false, &|one| format!("{files}/{}", encoded(&one.file))))
            }
            aside {
                (facts(&call, &detail, &content))
                section.panel {
                    h2 { "Files" }
                    (changes::files(&detail.files, &files))
                }
            }
        }
    };
    let manifest = markdown::manifest(manifest, files);
    call.page_around(&wanted.to_string(), page, manifest).await
}

/// They may have come to light after the approval.
fn high_findings(detail: &SkillDetail) -> Markup {
    let findings = detail.findings.iter();
    html! {
        @for finding in findings.filter(|one| one.severity == Severity::High).take(MOST_FINDINGS) {
            p.problem {
                (badge("high")) " " (text(&finding.file)) ": " (text(&finding.message))
            }
        }
    }
}

fn facts(call: &Call, detail: &SkillDetail, content: &Content) -> Markup {
    let skill = &detail.skill;
    let same_source = SkillFilter {
        source: Some(skill.source.clone()),
        ..SkillFilter::default()
    };
    html! {
        dl.panel {
            @if !detail.aliases.is_empty() {
                (fact("Also known as", text(&detail.aliases.join(", "))))
            }
            dt { "Source" }
            dd {
                @if skill.source == UNNAMED_SOURCE {
                    (UNNAMED_SOURCE)
                } @else {
                    a href=(with_query("/", &same_source)) { (text(&skill.source)) }
                }
            }
            (fact("Path", text(&skill.path)))
            @if let Some(tag) = &skill.tag {
                (fact("Tag", text(tag)))
            }
            (fact("Commit", short_hash(skill.commit)))
            (fact("Content", short_hash(skill.content_hash)))
            dt { "Approved" }
            dd {
                (call.when(skill.published_at)) " by " (skill.approved_by)
                @if skill.flagged {
                    ", with a " (badge("high")) " finding"
                }
            }
            dt { "Signed" }
            dd {
                (link(&format!("{}/skill.sig", skill.pinned().path()), "signature")) ", "
                (link("/signing-key.pem", "the hub's key"))
            }
            (fact("Installs", html! { (skill.installs) }))
            dt { "Licence" }
            dd {
                (licence(skill.licence.as_deref(), skill.terms))
                @if content.has_licence_text() {
                    " "
                    a href={ "/api/v1" (skill.pinned().path()) "/licence" } { "text" }
                }
            }
            dt { "Upstream" }
            dd {
                (badge(skill.upstream))
                @if skill.upstream != Upstream::Present {
                    " It gets no updates."
                }
            }
        }
    }
}
