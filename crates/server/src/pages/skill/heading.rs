//! The top of each of a skill's pages.

use headwater_protocol::api::{Role, Skill};
use maud::{Markup, html};

use crate::http::Call;
use crate::pages::parts::{badge, text};

/// One of a skill's pages.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub(super) enum Tab {
    About,
    Changes,
    Versions,
    Installs,
}

pub(super) fn heading(call: &Call, skill: &Skill, current: Tab) -> Markup {
    let tab = |tab: Tab, path: String| {
        html! {
            a href=(path) aria-current=[(tab == current).then_some("page")] { (tab) }
        }
    };
    html! {
        h1 {
            span.quiet { "@" (skill.namespace) "/" }
            (skill.slug) " "
            @if skill.is_offered() {
                (badge(&skill.version))
                @if let Some(tag) = &skill.tag {
                    " " span.badge title="Upstream's tag" { (text(tag)) }
                }
            }
            " "
            @if skill.kind.is_plugin() {
                (badge("plugin")) " "
            }
            @if !skill.public {
                (badge("members only"))
            }
        }
        p.lead { (text(&skill.description)) }
        nav.tabs aria-label="Skill" {
            (tab(Tab::About, skill.name().path()))
            @if skill.is_offered() {
                (tab(Tab::Changes, format!("{}/diff", skill.pinned().path())))
            }
            (tab(Tab::Versions, format!("{}/versions", skill.name().path())))
            @if call.who.has(&skill.namespace, Role::Reviewer) {
                (tab(Tab::Installs, format!("{}/installs", skill.name().path())))
            }
        }
    }
}
