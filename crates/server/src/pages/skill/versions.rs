//! A skill's versions, with yanking and rolling back.

use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Skill, SkillRef};
use maud::{Markup, html};
use serde::Deserialize;

use super::heading::{Tab, heading};
use crate::http::Call;
use crate::pages::forms::{Reason, ignore_enter, reason_field};
use crate::pages::parts::{badge, link, table};

/// What a version's form sends. There is no default action.
#[derive(Deserialize)]
pub(super) struct VersionForm {
    action: Action,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Yank,
    RollBack,
}

pub(super) async fn list(call: Call, wanted: SkillRef) -> Result<Response> {
    let versions = call.catalogue.versions(&call.who, &wanted).await?;
    let live = versions.iter().find(|version| !version.yanked);
    let rows = versions.iter().enumerate().map(|(place, version)| {
        let row = Row {
            version,
            is_newest: place == 0,
            is_live: live.is_some_and(|live| live.version == version.version),
        };
        row.render(&call)
    });
    let page = html! {
        @if let Some(newest) = live.or(versions.first()) {
            (heading(newest, Tab::Versions))
        }
        @if live.is_none() {
            p.problem { "Every version was yanked, so none can be installed." }
        }
        (table(&["Version", "Approved", "Commit", "", ""], rows))
    };
    call.page(&wanted.to_string(), page).await
}

struct Row<'a> {
    version: &'a Skill,
    is_newest: bool,
    is_live: bool,
}

impl Row<'_> {
    fn render(&self, call: &Call) -> Markup {
        let version = self.version;
        let path = version.pinned().path();
        html! {
            tr {
                td {
                    @if version.yanked {
                        (version.version) " " (badge("yanked"))
                    } @else {
                        (link(&path, &version.version)) " "
                    }
                    @if self.is_live {
                        (badge("live"))
                    }
                }
                td { (call.when(version.published_at)) " by " (version.approved_by) }
                td {
                    code { (format!("{:.8}", version.commit)) }
                }
                td {
                    @if !version.yanked {
                        a href={ (path) "/diff" } { "Changes" }
                    }
                }
                td {
                    @if call.who.has(&version.namespace, Role::Reviewer) {
                        (self.form(&path))
                    }
                }
            }
        }
    }

    /// Each row needs a reason of its own, so a repeated click cannot act on another version.
    fn form(&self, path: &str) -> Markup {
        html! {
            form.inline method="post" action=(path) {
                (ignore_enter())
                (reason_field(Reason::Required))
                @if !(self.is_live && self.is_newest) {
                    button name="action" value="roll_back" { "Roll back to this" }
                }
                @if !self.version.yanked {
                    button.danger name="action" value="yank" { "Yank" }
                }
            }
        }
    }
}

pub(super) async fn change(call: Call, version: SkillRef, form: VersionForm) -> Result<Response> {
    let reason = form.reason.as_deref();
    let notice = match form.action {
        Action::Yank => {
            call.catalogue.yank(&call.who, &version, reason).await?;
            format!("{version} is no longer offered.")
        }
        Action::RollBack => {
            call.catalogue
                .roll_back(&call.who, &version, reason)
                .await?;
            format!("The content of {version} is the newest version.")
        }
    };
    let skill = SkillRef {
        version: None,
        ..version
    };
    call.done(&format!("{}/versions", skill.path()), &notice)
}
