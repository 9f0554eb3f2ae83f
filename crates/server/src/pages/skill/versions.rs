//! A skill's versions, with yanking and rolling back.

use axum::response::Response;
use headwater_hub::catalogue::names::holders;
use headwater_hub::catalogue::versions;
use headwater_hub::review;
use headwater_protocol::Result;
use headwater_protocol::api::{BlockTarget, Role, Rollback, Skill, SkillRef, describe_yank};
use maud::{Markup, html};
use serde::Deserialize;

use super::heading::{Tab, heading};
use super::rename;
use crate::http::Call;
use crate::pages::blocks::{block_button, purge_button};
use crate::pages::forms::{Reason, hidden_field, ignore_enter, reason_field};
use crate::pages::history;
use crate::pages::parts::{badge, link, table, text};

/// What a version's form sends. There is no default action.
#[derive(Deserialize)]
pub(super) struct VersionForm {
    action: Action,
    /// The id of the skill that the page showed.
    skill: Option<i64>,
    reason: Option<String>,
    /// Whether the page said that the version is yanked.
    #[serde(default)]
    shown_as_yanked: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Yank,
    RollBack,
}

pub(super) async fn list(call: Call, wanted: SkillRef) -> Result<Response> {
    let versions = versions::list(&call.store, &call.who, &wanted).await?;
    let live = versions.iter().find(|version| version.live);
    let rows = versions.iter().enumerate().map(|(place, version)| {
        let row = Row {
            version,
            is_newest: place == 0,
        };
        row.render(&call)
    });
    let why_none = versions.first().and_then(Skill::why_not_offered);
    let page = html! {
        @if let Some(newest) = live.or(versions.first()) {
            (heading(&call, newest, Tab::Versions))
        }
        @if let Some(why) = why_none.filter(|_| live.is_none()) {
            p.problem { "No version can be installed. The newest " (text(&why)) }
        }
        (table(&["Version", "History", "Commit", "", ""], rows))
        @if let Some(skill) = versions.first() {
            @if call.who.has(&skill.namespace, Role::Reviewer) {
                (rename::form(skill))
                p.actions {
                    (block_button("Block the whole skill", &BlockTarget::Skill(skill.name())))
                }
            }
        }
    };
    call.page(&wanted.to_string(), page).await
}

struct Row<'a> {
    version: &'a Skill,
    is_newest: bool,
}

impl Row<'_> {
    fn render(&self, call: &Call) -> Markup {
        let version = self.version;
        let path = version.pinned().path();
        html! {
            tr {
                td {
                    @if version.is_offered() {
                        (link(&path, &version.version)) " "
                    } @else {
                        (version.version) " "
                        (badge(version.state()))
                        @if let Some(reason) = &version.reason {
                            p.quiet { (text(reason)) }
                        }
                    }
                    @if version.live {
                        (badge("live"))
                    }
                }
                td { (history::decisions(call, &version.decisions)) }
                td {
                    code { (format!("{:.8}", version.commit)) }
                    @if let Some(tag) = &version.tag {
                        " " (text(tag))
                    }
                }
                td {
                    @if version.is_offered() {
                        a href={ (path) "/diff" } { "Changes" }
                    }
                }
                td {
                    @if call.who.has(&version.namespace, Role::Reviewer) {
                        (self.form(call, &path))
                    }
                }
            }
        }
    }

    /// Each row needs a reason of its own, so a repeated click cannot act on another version.
    fn form(&self, call: &Call, path: &str) -> Markup {
        let target = BlockTarget::Skill(self.version.pinned());
        html! {
            form.inline method="post" action=(path) {
                (ignore_enter())
                (hidden_field("skill", &self.version.id.to_string()))
                (hidden_field("shown_as_yanked", &self.version.yanked.to_string()))
                (reason_field(Reason::Required))
                @if !(self.version.blocked || (self.version.live && self.is_newest)) {
                    button name="action" value="roll_back" { "Roll back to this" }
                }
                @if !self.version.yanked {
                    button.danger name="action" value="yank" { "Yank" }
                }
                @if !self.version.blocked {
                    (block_button("Block", &target))
                }
                @if call.who.is_admin() && !self.version.is_purged() {
                    (purge_button(&target))
                }
            }
        }
    }
}

pub(super) async fn change(call: Call, version: SkillRef, form: VersionForm) -> Result<Response> {
    holders::check_still_names(&call.store, &call.who, &version, form.skill).await?;
    let notice = match form.action {
        Action::Yank => {
            let versions = review::yank(&call.store, &call.who, &version, &form.reason).await?;
            describe_yank(&version, &versions)
        }
        Action::RollBack => {
            let request = Rollback {
                reason: form.reason,
                unless_yanked: !form.shown_as_yanked,
            };
            review::roll_back(&call.store, &call.who, &version, &request).await?;
            format!("The content of {version} is the newest version.")
        }
    };
    let skill = SkillRef {
        version: None,
        ..version
    };
    call.done(&format!("{}/versions", skill.path()), &notice)
}
