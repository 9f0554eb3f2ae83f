//! Browsing and searching the published skills.

use axum::response::Response;
use headwater_access::teams;
use headwater_hub::catalogue::{search, skills, unapproved};
use headwater_protocol::Result;
use headwater_protocol::api::{
    Found, Role, SearchFilter, SearchHit, Skill, SkillFilter, Team, UnapprovedFilter, Upstream,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::forms::{source_filter, team_filter};
use super::parts::{PAGE, badge, beginning, empty, link, more, text, with_query};
use super::requests;
use crate::http::{Call, Needs, Routes, in_query};

const HITS_ON_A_PAGE: u32 = 20;

/// A search if it has words, and else a list.
#[derive(Deserialize)]
struct Wanted {
    q: Option<String>,
    namespace: Option<String>,
    source: Option<String>,
    after: Option<String>,
    page: Option<u32>,
}

in_query!(Wanted);

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/", Needs::Anyone, "Browse and search skills", catalogue);
}

async fn catalogue(call: Call, wanted: Wanted) -> Result<Response> {
    let results = match wanted.q.as_deref().filter(|typed| !typed.trim().is_empty()) {
        Some(typed) => matches(&call, typed, &wanted).await?,
        None => list(&call, &wanted).await?,
    };
    let teams = teams::list(&call.store, &call.who).await?;
    let content = html! {
        .heading {
            h1 { "Skills" }
            @if call.who.has_anywhere(Role::Member) {
                a.button href="/publish" { "Publish a skill" }
            }
        }
        (search_form(&wanted, &teams))
        (results)
    };
    call.page("Skills", content).await
}

async fn list(call: &Call, wanted: &Wanted) -> Result<Markup> {
    let after = |after, limit| SkillFilter {
        namespace: wanted.namespace.clone(),
        source: wanted.source.clone(),
        after,
        limit,
        ..SkillFilter::default()
    };
    let filter = after(wanted.after.clone(), Some(PAGE));
    let skills = skills::list(&call.store, &call.who, &filter).await?;
    if skills.is_empty() {
        return Ok(nothing(call, wanted));
    }
    let path_after = |last: &Skill| {
        let last = format!("{}/{}", last.namespace, last.slug);
        with_query("/", &after(Some(last), None))
    };
    Ok(html! {
        ul.cards {
            @for skill in &skills {
                li data-row { (card(skill)) }
            }
        }
        (more(&skills, PAGE, path_after))
    })
}

async fn matches(call: &Call, typed: &str, wanted: &Wanted) -> Result<Markup> {
    let filter = SearchFilter {
        q: typed.into(),
        namespace: wanted.namespace.clone(),
        source: wanted.source.clone(),
        page: wanted.page,
        limit: Some(HITS_ON_A_PAGE),
        ..SearchFilter::default()
    };
    let awaiting_review = async {
        match UnapprovedFilter::beside(&filter).filter(|_| call.who.name().is_some()) {
            Some(filter) => unapproved::search(&call.store, &call.who, &filter).await,
            None => Ok(Vec::new()),
        }
    };
    let found = search::find(&call.store, &call.who, &filter);
    let (found, waiting) = tokio::try_join!(found, awaiting_review)?;
    Ok(html! {
        @for notice in &found.notices {
            p.trouble role="status" { (text(notice)) }
        }
        @if found.hits.is_empty() {
            (nothing(call, wanted))
        } @else {
            p.quiet {
                (found.matches) @if found.matches == 1 { " skill matches." } @else { " skills match." }
            }
            ul.cards {
                @for one in &found.hits {
                    li data-row { (card(&one.skill)) (about_the_hit(one)) }
                }
            }
        }
        (other_pages(&filter, &found))
        (requests::unapproved(&waiting))
    })
}

fn about_the_hit(hit: &SearchHit) -> Markup {
    html! {
        p.quiet { "Matched by " (hit.matched) }
        @if let Some(and_copies) = hit.and_copies() {
            details.copies {
                summary { (and_copies) }
                @for copy in &hit.copies {
                    p {
                        a href={ "/skills/" (copy.namespace) "/" (copy.slug) } {
                            "@" (copy.namespace) "/" (copy.slug)
                        }
                        span.quiet { " · " (text(&copy.source)) }
                    }
                }
                @let unnamed = hit.copy_count.saturating_sub(hit.copies.len() as u64);
                @if unnamed > 0 {
                    p.quiet { "and " (unnamed) " more" }
                }
            }
        }
    }
}

fn other_pages(filter: &SearchFilter, found: &Found) -> Markup {
    let path_of = |page| {
        let other = SearchFilter {
            page: Some(page),
            limit: None,
            ..filter.clone()
        };
        with_query("/", &other)
    };
    let previous = filter.page.filter(|page| *page > 1).map(|page| page - 1);
    html! {
        @if previous.is_some() || found.next_page.is_some() {
            p.more {
                @if let Some(page) = previous {
                    a.button href=(path_of(page)) rel="prev" { "Previous page" } " "
                }
                @if let Some(page) = found.next_page {
                    a.button href=(path_of(page)) rel="next" { "Next page" }
                }
            }
        }
    }
}

fn search_form(filter: &Wanted, teams: &[Team]) -> Markup {
    html! {
        form.bar role="search" {
            input.wide type="search" name="q" value=[&filter.q]
                placeholder="A few words, a name, or what you are trying to do" aria-label="Search"
                data-key="/";
            (team_filter(teams, "All namespaces", filter.namespace.as_deref()))
            (source_filter(filter.source.as_deref()))
            button.primary { "Search" }
        }
    }
}

pub(super) fn card(skill: &Skill) -> Markup {
    html! {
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

fn nothing(call: &Call, filter: &Wanted) -> Markup {
    let is_narrowed = filter.q.is_some()
        || filter.namespace.is_some()
        || filter.source.is_some()
        || filter.after.is_some();
    if is_narrowed {
        let next_step = html! {
            "Try other words, or " (link("/", "clear the filters")) "."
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
