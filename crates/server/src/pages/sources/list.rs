//! The list of sources, and adding to it.

use axum::response::Response;
use headwater_hub::sources;
use headwater_protocol::Result;
use headwater_protocol::api::{AddSources, Role, Source, SourceFilter, Team};
use maud::{Markup, html};
use serde::Deserialize;

use super::state::state;
use crate::http::{Call, Nothing};
use crate::pages::forms::{Choice, destination, name_filter, select, team_with_audience};
use crate::pages::parts::{PAGE, empty, link, more, table, text, with_query};

/// What the form that adds sources sends.
#[derive(Deserialize)]
pub(super) struct AddForm {
    #[serde(default)]
    sources: String,
    namespace: Option<String>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    only: Option<String>,
    #[serde(default)]
    plugins: bool,
}

pub(super) async fn add(call: Call, _: Nothing, form: AddForm) -> Result<Response> {
    let sources = form
        .sources
        .split([' ', ',', '\n'])
        .filter(|one| !one.trim().is_empty())
        .map(|one| one.to_owned().into());
    let request = AddSources {
        sources: sources.collect(),
        namespace: form.namespace,
        reference: form.reference,
        only: Vec::from_iter(form.only),
        plugins: form.plugins,
    };
    match &sources::add(&call.store, &call.github, &call.who, &request).await?[..] {
        [one] => {
            let notice = match &one.notes[..] {
                [] => "Added. A worker reads it next.".into(),
                notes => format!("A worker reads it next. Note that {}.", notes.join("; ")),
            };
            call.done(&format!("/sources/{}", one.id), &notice)
        }
        many => call.done("/sources", &format!("Added {} sources.", many.len())),
    }
}

pub(super) async fn show(call: Call, filter: SourceFilter) -> Result<Response> {
    let one_page = SourceFilter {
        limit: Some(PAGE),
        ..filter.clone()
    };
    let sources = sources::list(&call.store, &call.who, &one_page).await?;
    let teams = call.teams_as(Role::Owner).await?;
    let is_narrowed = filter.name.is_some() || filter.troubled || filter.after.is_some();
    let headings = ["Source", "Namespace", "Commit", "State", "Next check"];
    let path_after = |last: &Source| {
        let rest = SourceFilter {
            after: Some(last.id),
            ..filter.clone()
        };
        with_query("/sources", &rest)
    };
    let content = html! {
        h1 { "Sources" }
        @if !teams.is_empty() {
            (add_form(&call, &teams))
        }
        @if !sources.is_empty() || is_narrowed {
            (filter_form(&filter))
        }
        @if !sources.is_empty() {
            (table(&headings, sources.iter().map(|source| row(&call, source))))
            (more(&sources, PAGE, path_after))
        } @else if is_narrowed {
            (empty("No source matches", html! { (link("/sources", "Show all")) "." }))
        } @else {
            (empty("No sources yet", how_to_add(&teams)))
        }
    };
    call.page("Sources", content).await
}

fn add_form(call: &Call, teams: &[Team]) -> Markup {
    let team = if call.who.is_admin() {
        let automatic = Choice::none("@github if public, else @local");
        let choices = std::iter::once(automatic).chain(teams.iter().map(team_with_audience));
        select("namespace", "Namespace", None, choices)
    } else {
        destination(teams, None)
    };
    html! {
        form.bar.panel method="post" {
            input.wide name="sources" placeholder="owner/repo, or a link to it or a folder"
                aria-label="Repository" required autocomplete="off";
            input name="ref" placeholder="Ref, such as v*" aria-label="Ref" autocomplete="off";
            input name="only" placeholder="Only this folder or glob" aria-label="Only"
                autocomplete="off";
            label.tick {
                input type="checkbox" name="plugins" value="true";
                " Plugins too"
            }
            (team)
            button.primary { "Add source" }
        }
    }
}

fn filter_form(filter: &SourceFilter) -> Markup {
    html! {
        form.bar {
            (name_filter(filter.name.as_deref()))
            label.tick {
                input type="checkbox" name="troubled" value="true" checked[filter.troubled];
                " Waiting or failing"
            }
            button { "Filter" }
        }
    }
}

fn row(call: &Call, source: &Source) -> Markup {
    html! {
        tr data-row {
            td {
                a.title href={ "/sources/" (source.id) } { (text(&source.label())) }
            }
            td { "@" (source.namespace) }
            td {
                @if let Some(commit) = source.commit {
                    code { (format!("{commit:.8}")) }
                }
                @if let Some(tag) = &source.tag {
                    " " (text(tag))
                }
            }
            td { (state(source)) }
            td.tight { (call.when_due(source.due_at)) }
        }
    }
}

fn how_to_add(owned_teams: &[Team]) -> Markup {
    html! {
        @if owned_teams.is_empty() {
            "Ask an owner of your team to add a repository."
        } @else {
            "Add a repository above, such as "
            code { "anthropics/skills" }
            ", or " (link("/discovery", "let a rule find some")) "."
        }
    }
}
