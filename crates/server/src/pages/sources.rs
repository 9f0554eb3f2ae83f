use axum::response::Response;
use headwater_protocol::api::{
    AddSources, Outcome, PackageResult, ReviewFilter, Role, Source, SourceChange, SourceDetail,
    SourceFilter, SourceState,
};
use headwater_protocol::{ErrorKind, Result};
use itertools::Itertools;
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{PAGE, badge, empty, more, prose, table, team_select, text, with_query};
use super::runs;
use crate::http::{Call, Id, MEMBER, Needs, Nothing, OWNER, Routes};

const MOST_PATHS: usize = 1000;

#[derive(Deserialize)]
struct Addition {
    #[serde(default)]
    sources: String,
    namespace: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Action {
    action: String,
    path: Option<String>,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/sources", Needs::SignIn, "Sources", list);
    routes.page("/sources/{id}", MEMBER, "A source", show);
    routes.form(
        "/sources",
        OWNER,
        "Add sources",
        async |call, _: Nothing, Addition { sources, namespace }| {
            let sources = sources
                .split([' ', ',', '\n'])
                .filter(|one| !one.trim().is_empty())
                .map(|one| one.to_owned().into())
                .collect();
            match &call
                .hub
                .add_sources(&call.who, &AddSources { sources, namespace })
                .await?[..]
            {
                [one] => call.done(
                    &format!("/sources/{}", one.id),
                    "Added. A worker reads it next.",
                ),
                many => call.done("/sources", &format!("Added {} sources.", many.len())),
            }
        },
    );
    routes.form(
        "/sources/{id}",
        OWNER,
        "Change it",
        async |call, Id { id }, action: Action| {
            let source = call
                .hub
                .change_source(&call.who, id, &action.change()?)
                .await?;
            call.done(
                &if source.state == SourceState::Removed {
                    "/sources".into()
                } else {
                    format!("/sources/{id}")
                },
                "Done.",
            )
        },
    );
}

impl Action {
    pub fn change(self) -> Result<SourceChange> {
        let paths = Vec::from_iter(self.path);
        Ok(match &self.action[..] {
            "enable" => SourceChange::Enable,
            "disable" => SourceChange::Disable,
            "remove" => SourceChange::Remove,
            "rescan" => SourceChange::Rescan { adopt: false },
            "retry" => SourceChange::Retry { paths },
            "ignore" => SourceChange::Ignore { paths },
            "unignore" => SourceChange::Unignore { paths },
            "automatic" | "manual" => SourceChange::AutoApprove {
                on: self.action == "automatic",
            },
            _ => return Err(ErrorKind::Invalid.error("there is no such action")),
        })
    }
}

fn standing(source: &Source) -> Markup {
    html! {
        @if source.state != SourceState::Enabled { (badge(source.state)) }
        @else if let Some(reason) = &source.reason { span.trouble { (prose(reason)) } }
        @else if source.commit.is_none() { span.quiet { "not read yet" } }
        @else { span.quiet { "up to date" } }
    }
}

async fn list(call: Call, filter: SourceFilter) -> Result<Response> {
    let sources = call
        .hub
        .sources(
            &call.who,
            &SourceFilter {
                limit: Some(PAGE),
                ..filter.clone()
            },
        )
        .await?;
    let teams = call.teams_as(Role::Owner).await?;
    let rows = html! {
        @for source in &sources {
            tr data-row {
                td { a.title href={ "/sources/" (source.id) } { (text(&source.source)) } }
                td { "@" (source.namespace) }
                td { @if let Some(commit) = source.commit { code { (format!("{commit:.8}")) } } }
                td { (standing(source)) }
                td.tight { (call.next(source.due_at)) }
            }
        }
    };
    let is_narrowed = filter.name.is_some() || filter.troubled || filter.after.is_some();
    let content = html! {
        h1 { "Sources" }
        @if !teams.is_empty() {
            form.bar.panel method="post" {
                input.wide name="sources" placeholder="owner/repo, or a repository's URL" aria-label="Repository" required autocomplete="off";
                (team_select(&teams, call.who.is_admin().then_some("@github if public, else @local"), None))
                button.primary { "Add source" }
            }
        }
        @if !sources.is_empty() || is_narrowed {
            form.bar {
                input.wide type="search" name="name" value=[&filter.name] placeholder="Name" aria-label="Name" data-key="/";
                label.tick { input type="checkbox" name="troubled" value="true" checked[filter.troubled]; " Waiting or failing" }
                button { "Filter" }
            }
        }
        @if !sources.is_empty() {
            (table(&["Source", "Namespace", "Commit", "State", "Next check"], rows))
            (more(&sources, PAGE, |last| with_query("/sources", &SourceFilter { after: Some(last.id), ..filter.clone() })))
        } @else if is_narrowed {
            (empty("No source matches", html! { a href="/sources" { "Show all" } "." }))
        } @else if teams.is_empty() {
            (empty("No sources yet", html! { "Ask an owner of your team to add a repository." }))
        } @else {
            (empty("No sources yet", html! { "Add a repository above, such as " code { "anthropics/skills" } ", or " a href="/discovery" { "let a rule find some" } "." }))
        }
    };
    call.page("Sources", content).await
}

/// The ones that need a look come first. With a source's `path`, each failure can be retried or ignored.
pub(super) fn results(call: &Call, packages: &[PackageResult], path: Option<&str>) -> Markup {
    let rows = html! {
        @for package in packages.iter().sorted_by_key(|package| (package.outcome < Outcome::Moved, std::cmp::Reverse(package.outcome))).take(MOST_PATHS) {
            tr {
                td { (text(&package.path)) }
                td.tight { (badge(package.outcome)) }
                td { (prose(package.reason.as_deref().unwrap_or_default())) @if let Some(at) = package.retry_at { " Next try: " (call.next(Some(at))) } }
                td.tight {
                    @if let Some(action) = path.filter(|_| package.outcome == Outcome::Failed) {
                        form.inline method="post" action=(action) {
                            input type="hidden" name="path" value=(package.path);
                            button name="action" value="retry" { "Retry" } button name="action" value="ignore" { "Ignore" }
                        }
                    }
                }
            }
        }
    };
    html! {
        (table(&["Path", "Latest result", "Reason", ""], rows))
        @if packages.len() > MOST_PATHS { p.quiet { code { "headwater source show" } " lists all " (packages.len()) "." } }
    }
}

async fn show(call: Call, Id { id }: Id) -> Result<Response> {
    let SourceDetail {
        source,
        packages,
        runs,
        waits_for,
    } = call.hub.source(&call.who, id).await?;
    let (path, is_owner) = (
        format!("/sources/{id}"),
        call.who.has(&source.namespace, Role::Owner),
    );
    let queue = with_query(
        "/reviews",
        &ReviewFilter {
            source: Some(source.source.clone()),
            ..ReviewFilter::default()
        },
    );
    let is_busy = waits_for.is_none()
        && (source.due_at.is_some_and(|due| due <= call.clock.now())
            || runs.first().is_some_and(|run| run.finished_at.is_none()));
    let is_verifying = packages
        .iter()
        .any(|package| package.outcome == Outcome::Deferred && package.reason.is_none())
        && source.reason.is_none()
        && waits_for.is_none();
    let content = html! {
        .heading data-reload[is_busy || is_verifying] {
            h1 { (text(&source.source)) " " span.quiet { "@" (source.namespace) } }
            form.actions method="post" {
                a.button.primary href=(queue) { "Review its items" }
                @if is_owner {
                    button name="action" value="rescan" { "Rescan" }
                    @if source.state == SourceState::Enabled { button name="action" value="disable" { "Disable" } } @else { button name="action" value="enable" { "Enable" } }
                    button.danger name="action" value="remove" data-confirm="Stop following it? Its pending items are withdrawn, and its published skills stay." { "Remove" }
                }
            }
        }
        .halves {
            dl.panel {
                dt { "State" } dd { @if is_busy || is_verifying { "being read" } @else { (standing(&source)) } }
                @if let Some(why) = &waits_for { dt { "Waiting" } dd.trouble { (prose(why)) } }
                dt { "Next check" } dd { (call.next(source.due_at)) }
                @if let Some(branch) = &source.branch { dt { "Branch" } dd { (text(branch)) } }
                @if let Some(commit) = source.commit { dt { "Commit" } dd { code title=(commit) { (format!("{commit:.12}")) } } }
                dt { "Updates" } dd {
                    form.inline method="post" {
                        @if source.auto_approve { "Approved automatically, if they add no finding and no executable" } @else { "Each one is reviewed" }
                        @if is_owner { @if source.auto_approve { button name="action" value="manual" { "Review each" } } @else { button name="action" value="automatic" { "Approve plain ones automatically" } } }
                    }
                }
            }
            section.panel.stack {
                h2 { "Ignored folders" }
                @for ignored in &source.ignore {
                    form.inline method="post" { code { (text(ignored)) } input type="hidden" name="path" value=(ignored); @if is_owner { button name="action" value="unignore" { "Stop ignoring" } } }
                }
                @if source.ignore.is_empty() { p.quiet { "Only the usual ones, such as tests and node_modules." } }
                @if is_owner { form.inline method="post" { input name="path" placeholder="docs/drafts" aria-label="Folder" required; button name="action" value="ignore" { "Ignore" } } }
            }
        }
        h2 { "Latest runs" }
        @if runs.is_empty() { p.quiet { "No worker has taken it yet." } } @else { (runs::rows(&call, &runs)) }
        h2 { "Paths " @for (outcome, count) in packages.iter().counts_by(|package| package.outcome).into_iter().sorted() { span.badge { (count) " " (outcome) } " " } }
        @if !packages.is_empty() { (results(&call, &packages, is_owner.then_some(&path))) }
        @else if source.commit.is_some() { p.quiet { "Its default branch has no " code { "SKILL.md" } ". Check the address, or remove the source." } }
        @else { p.quiet { "They appear when it has been read." } }
    };
    call.page(&source.source, content).await
}
