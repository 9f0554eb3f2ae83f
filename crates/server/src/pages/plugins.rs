//! The list of plugins, and the panels that only a plugin's pages have.

use axum::response::{IntoResponse, Redirect, Response};
use headwater_hub::catalogue::{plugins, skills};
use headwater_protocol::Result;
use headwater_protocol::api::{InnerSkill, PackageKind, Skill, SkillDetail, SkillFilter, SkillRef};
use headwater_skill::Run;
use maud::{Markup, html};

use super::parts::{badge, empty, link, more, prose, text, with_query};
use super::search::card;
use crate::http::{ANYONE, Call, Routes};

const PAGE: u32 = 60;

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/plugins", ANYONE, "Find a plugin", list);
    routes.page(
        "/plugins/{namespace}/{slug}",
        ANYONE,
        "Go to a plugin by its name",
        go_to,
    );
}

async fn list(call: Call, filter: SkillFilter) -> Result<Response> {
    let one_page = SkillFilter {
        kind: PackageKind::Plugin,
        limit: Some(PAGE),
        ..filter.clone()
    };
    let plugins = skills::list(&call.store, &call.who, &one_page).await?;
    let path_after = |last: &Skill| {
        let after = Some(format!("{}/{}", last.namespace, last.slug));
        with_query(
            "/plugins",
            &SkillFilter {
                after,
                ..filter.clone()
            },
        )
    };
    let content = html! {
        h1 { "Plugins" }
        p.lead { "Skills together with their commands, agents, hooks and servers." }
        form.bar role="search" {
            input.wide type="search" name="q" value=[&filter.q] placeholder="Search plugins"
                aria-label="Search";
            button.primary { "Search" }
        }
        @if !plugins.is_empty() {
            ul.cards {
                @for plugin in &plugins {
                    li data-row { (card(plugin)) }
                }
            }
            (more(&plugins, PAGE, path_after))
        } @else if filter.q.is_some() {
            (empty("No plugin matches", html! { (link("/plugins", "Show all")) "." }))
        } @else {
            (empty("No plugin is published", prose("A source yields its plugins once it is given `--plugins`.")))
        }
    };
    call.page("Plugins", content).await
}

async fn go_to(call: Call, name: SkillRef) -> Result<Response> {
    let plugin = plugins::detail(&call.store, &call.who, &name).await?.skill;
    Ok(Redirect::to(&plugin.name().path()).into_response())
}

/// A skill has this panel only if it has something that runs. `link` gives the address of a line.
pub(super) fn runs(
    kind: PackageKind,
    runs: &[Run],
    is_update: bool,
    link: &dyn Fn(&Run) -> String,
) -> Markup {
    html! {
        @if kind.is_plugin() || !runs.is_empty() {
            section.panel {
                h2 { "What runs by itself" }
                @if runs.is_empty() {
                    p.quiet { "Nothing. It has no hook, server or program." }
                }
                ul.reach {
                    @for run in runs {
                        li {
                            @if is_update && run.new {
                                (badge("new or changed")) " "
                            }
                            (badge(run.kind)) " " b { (text(&run.name)) } " "
                            code { (text(&run.command)) } " "
                            a.quiet href=(link(run)) { (text(&run.file)) ":" (run.line) }
                            @if let Some(what) = &run.unpinned {
                                p.trouble { "It fetches unpinned code: " (text(what)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub(super) fn skills_inside(skills: &[InnerSkill]) -> Markup {
    html! {
        @if !skills.is_empty() {
            section.panel {
                h2 { "Its skills" }
                ul.reach {
                    @for one in skills {
                        li {
                            @match (one.skill.as_deref().and_then(path_of), one.item) {
                                (Some(path), _) => a href=(path) { (text(&one.folder)) },
                                (None, Some(item)) => a href={ "/reviews/" (item) } { (text(&one.folder)) },
                                (None, None) => (text(&one.folder)),
                            }
                            @if let Some(state) = one.state {
                                " " (badge(state))
                            }
                        }
                    }
                }
            }
        }
    }
}

/// What a skill's page says of the plugin that it lies in.
pub(super) fn around(detail: &SkillDetail) -> Markup {
    html! {
        @if detail.needs_plugin {
            p.problem {
                "This skill needs its plugin, as it names files of that."
                @if detail.plugins.is_empty() {
                    " The hub does not offer the plugin."
                }
            }
        }
        @for outer in &detail.plugins {
            p {
                "It is part of the plugin "
                (link(&path_of(&outer.plugin).unwrap_or_default(), &outer.plugin)) "."
                @if outer.name == detail.lasting_slug {
                    " Claude Code and Codex get all of that under this name."
                }
            }
        }
    }
}

fn path_of(name: &str) -> Option<String> {
    Some(name.parse::<SkillRef>().ok()?.path())
}
