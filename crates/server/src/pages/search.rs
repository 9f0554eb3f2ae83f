use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Skill, SkillFilter, Upstream};
use maud::{Markup, html};

use super::parts::{PAGE, badge, empty, more, team_select, text, with_query};
use crate::http::{Call, Needs, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/", Needs::Nothing, "Browse and search skills", catalogue);
}

async fn catalogue(call: Call, filter: SkillFilter) -> Result<Response> {
    let skills = call
        .catalogue
        .skills(
            &call.who,
            &SkillFilter {
                limit: Some(PAGE),
                ..filter.clone()
            },
        )
        .await?;
    let teams = call.catalogue.teams(&call.who).await?;
    let is_narrowed = filter.q.is_some()
        || filter.namespace.is_some()
        || filter.source.is_some()
        || filter.after.is_some();
    let content = html! {
        .heading { h1 { "Skills" } @if call.who.has_anywhere(Role::Member) { a.button href="/publish" { "Publish a skill" } } }
        form.bar role="search" {
            input.wide type="search" name="q" value=[&filter.q] placeholder="Search names, descriptions and instructions" aria-label="Search" data-key="/";
            (team_select(&teams, Some("All namespaces"), filter.namespace.as_deref()))
            input name="source" value=[&filter.source] placeholder="Source, as owner/repo" aria-label="Source";
            button.primary { "Search" }
        }
        @if !skills.is_empty() {
            (cards(&skills))
            @if filter.q.is_none() {
                (more(&skills, PAGE, |last| with_query("/", &SkillFilter { after: Some(format!("{}/{}", last.namespace, last.slug)), ..filter.clone() })))
            } @else if skills.len() >= PAGE as usize { p.more.quiet { "These are the best " (PAGE) " matches. Add a word to narrow them." } }
        } @else if is_narrowed {
            (empty("No skill matches", html! { "Try fewer words, or " a href="/" { "clear the filters" } "." }))
        } @else if call.who.name.is_none() {
            (empty("No public skills yet", html! { a href="/sign-in" { "Sign in" } " to see your teams' skills. On a new hub, open the link that " code { "headwater serve" } " printed." }))
        } @else {
            (empty("Nothing is published yet", html! { a href="/sources" { "Add a source" } ", then " a href="/reviews" { "approve what it brings" } "." }))
        }
    };
    call.page("Skills", content).await
}

pub(super) fn cards(skills: &[Skill]) -> Markup {
    html! {
        ul.cards {
            @for skill in skills {
                li data-row {
                    a.title href=(skill.name().path()) { span.quiet { "@" (skill.namespace) "/" } (skill.slug) }
                    p.clamp { (text(&format!("{:.400}", skill.description))) }
                    p.quiet {
                        (skill.version) " · " (text(&skill.source)) " "
                        @if !skill.public { (badge("members only")) " " }
                        @if skill.upstream != Upstream::Present { (badge(skill.upstream)) }
                    }
                }
            }
        }
    }
}
