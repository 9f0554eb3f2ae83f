//! Browsing and searching the published skills.

use axum::response::Response;
use headwater_access::teams;
use headwater_hub::catalogue::{skills, unapproved};
use headwater_protocol::Result;
use headwater_protocol::api::{
    Role, Skill, SkillFilter, Team, Unapproved, UnapprovedFilter, Upstream,
};
use maud::{Markup, html};

use super::forms::{source_filter, team_filter};
use super::parts::{PAGE, badge, beginning, empty, link, more, text, with_query};
use super::requests;
use crate::http::{Call, Needs, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/", Needs::Anyone, "Browse and search skills", catalogue);
}

async fn catalogue(call: Call, filter: SkillFilter) -> Result<Response> {
    let one_page = SkillFilter {
        limit: Some(PAGE),
        ..filter.clone()
    };
    let skills = skills::list(&call.store, &call.who, &one_page).await?;
    let teams = teams::list(&call.store, &call.who).await?;
    let waiting = awaiting_review(&call, &filter).await?;
    let content = html! {
        .heading {
            h1 { "Skills" }
            @if call.who.has_anywhere(Role::Member) {
                a.button href="/publish" { "Publish a skill" }
            }
        }
        (search_form(&filter, &teams))
        @if skills.is_empty() {
            (nothing(&call, &filter))
        } @else {
            ul.cards {
                @for skill in &skills {
                    (card(skill))
                }
            }
            (the_rest(&filter, &skills))
        }
        (requests::unapproved(&waiting))
    };
    call.page("Skills", content).await
}

async fn awaiting_review(call: &Call, filter: &SkillFilter) -> Result<Vec<Unapproved>> {
    match UnapprovedFilter::beside(filter) {
        Some(filter) if call.who.name().is_some() => {
            unapproved::search(&call.store, &call.who, &filter).await
        }
        _ => Ok(Vec::new()),
    }
}

fn search_form(filter: &SkillFilter, teams: &[Team]) -> Markup {
    html! {
        form.bar role="search" {
            input.wide type="search" name="q" value=[&filter.q]
                placeholder="Search names, descriptions and instructions" aria-label="Search"
                data-key="/";
            (team_filter(teams, "All namespaces", filter.namespace.as_deref()))
            (source_filter(filter.source.as_deref()))
            button.primary { "Search" }
        }
    }
}

fn card(skill: &Skill) -> Markup {
    html! {
        li data-row {
            a.title href=(skill.name().path()) {
                span.quiet { "@" (skill.namespace) "/" }
                (skill.slug)
            }
            p.clamp { (beginning(&skill.description, 400)) }
            p.quiet {
                (text(&skill.version_and_tag())) " · " (text(&skill.source)) " "
                @if skill.installs > 0 {
                    "· " (skill.installs) @if skill.installs == 1 { " install " } @else { " installs " }
                }
                @if !skill.public {
                    (badge("members only")) " "
                }
                @if skill.upstream != Upstream::Present {
                    (badge(skill.upstream))
                }
            }
        }
    }
}

/// A list has more pages, but a search has only one.
fn the_rest(filter: &SkillFilter, shown: &[Skill]) -> Markup {
    let path_after = |last: &Skill| {
        let rest = SkillFilter {
            after: Some(format!("{}/{}", last.namespace, last.slug)),
            ..filter.clone()
        };
        with_query("/", &rest)
    };
    html! {
        @if filter.q.is_none() {
            (more(shown, PAGE, path_after))
        } @else if shown.len() >= PAGE as usize {
            p.more.quiet { "These are the best " (PAGE) " matches. Add a word to narrow them." }
        }
    }
}

fn nothing(call: &Call, filter: &SkillFilter) -> Markup {
    let is_narrowed = filter.q.is_some()
        || filter.namespace.is_some()
        || filter.source.is_some()
        || filter.after.is_some();
    if is_narrowed {
        let next_step = html! {
            "Try fewer words, or " (link("/", "clear the filters")) "."
            @if call.who.name().is_some() {
                " You can also " (link("/requests", "ask for a skill")) "."
            }
        };
        empty("No skill matches", next_step)
    } else if call.who.name().is_none() {
        let next_step = html! {
            (link("/sign-in", "Sign in")) " to see your teams' skills. "
            "On a new hub, open the link that "
            code { "headwater serve" }
            " printed."
        };
        empty("No public skills yet", next_step)
    } else {
        let next_step = html! {
            (link("/sources", "Add a source")) ", then "
            (link("/reviews", "approve what it brings")) "."
        };
        empty("Nothing is published yet", next_step)
    }
}
