//! One source: its state, its latest runs and its paths.

use axum::response::Response;
use headwater_hub::sources;
use headwater_protocol::Result;
use headwater_protocol::api::{
    BlockTarget, Outcome, ReviewFilter, Role, Source, SourceDetail, SourceState,
};
use itertools::Itertools;
use maud::{Markup, html};

use super::action::{Action, ActionForm, enable_or_disable};
use super::following;
use super::packages::results;
use super::state::state;
use crate::http::{Call, Id};
use crate::pages::blocks::block_button;
use crate::pages::forms::hidden_field;
use crate::pages::parts::{fact, prose, short_hash, text, with_query};
use crate::pages::runs;

pub(super) async fn change(call: Call, Id { id }: Id, form: ActionForm) -> Result<Response> {
    let source = sources::change(&call.store, &call.github, &call.who, id, &form.into()).await?;
    match source.state {
        SourceState::Removed => call.done("/sources", "Done."),
        _ => call.done(&format!("/sources/{id}"), "Done."),
    }
}

pub(super) async fn show(call: Call, Id { id }: Id) -> Result<Response> {
    let detail = sources::get(&call.store, &call.who, id).await?;
    let source = &detail.source;
    let content = html! {
        .heading data-reload[is_being_read(&call, &detail)] {
            h1 {
                (text(&source.label())) " "
                span.quiet { "@" (source.namespace) }
            }
            (actions(&call, source))
        }
        .halves {
            (facts(&call, &detail))
            div {
                (following::panel(&call, source))
                (ignored_folders(&call, source))
            }
        }
        h2 { "Latest runs" }
        @if detail.runs.is_empty() {
            p.quiet { "No worker has taken it yet." }
        } @else {
            (runs::listing(&call, &detail.runs))
        }
        (paths(&call, &detail))
    };
    call.page(&source.source, content).await
}

fn is_owner(call: &Call, source: &Source) -> bool {
    call.who.has(&source.namespace, Role::Owner)
}

fn is_being_read(call: &Call, detail: &SourceDetail) -> bool {
    let source = &detail.source;
    let is_due = source.due_at.is_some_and(|due| due <= call.clock.now());
    let is_running = detail
        .runs
        .first()
        .is_some_and(|run| run.finished_at.is_none());
    let is_verifying = source.reason.is_none()
        && detail
            .packages
            .iter()
            .any(|package| package.outcome == Outcome::Deferred && package.reason.is_none());
    detail.waits_for.is_none() && (is_due || is_running || is_verifying)
}

fn actions(call: &Call, source: &Source) -> Markup {
    const QUESTION: &str =
        "Stop following it? Its pending items are withdrawn, and its published skills stay.";
    let its_items = ReviewFilter {
        source_id: Some(source.id),
        ..ReviewFilter::default()
    };
    html! {
        form.actions method="post" {
            a.button.primary href=(with_query("/reviews", &its_items)) { "Review its items" }
            @if call.who.has(&source.namespace, Role::Reviewer) {
                (block_button("Block", &BlockTarget::Source(source.id)))
            }
            @if is_owner(call, source) {
                (Action::Rescan.button("Rescan"))
                (enable_or_disable(source.state))
                button.danger name="action" value=(Action::Remove) data-confirm=(QUESTION) {
                    "Remove"
                }
            }
        }
    }
}

fn facts(call: &Call, detail: &SourceDetail) -> Markup {
    let source = &detail.source;
    html! {
        dl.panel {
            dt { "State" }
            dd {
                @if is_being_read(call, detail) {
                    "being read"
                } @else {
                    (state(source))
                }
            }
            @if let Some(why) = &detail.waits_for {
                dt { "Waiting" }
                dd.trouble { (prose(why)) }
            }
            (fact("Next check", call.when_due(source.due_at)))
            @if let Some(branch) = &source.branch {
                (fact("Branch", text(branch)))
            }
            @if let Some(tag) = &source.tag {
                (fact("Tag", text(tag)))
            }
            @if let Some(commit) = source.commit {
                (fact("Commit", short_hash(commit)))
            }
            (fact("Updates", approval(call, source)))
        }
    }
}

fn approval(call: &Call, source: &Source) -> Markup {
    let switch = if source.auto_approve {
        Action::Manual.button("Review each")
    } else {
        Action::Automatic.button("Approve plain ones automatically")
    };
    html! {
        form.inline method="post" {
            @if source.auto_approve {
                "Approved automatically, if they add no finding, capability, script "
                "or risky passage"
            } @else {
                "Each one is reviewed"
            }
            @if is_owner(call, source) {
                (switch)
            }
        }
    }
}

fn ignored_folders(call: &Call, source: &Source) -> Markup {
    html! {
        section.panel.stack {
            h2 { "Ignored folders" }
            @for folder in &source.ignore {
                form.inline method="post" {
                    code { (text(folder)) }
                    (hidden_field("path", folder))
                    @if is_owner(call, source) {
                        (Action::Unignore.button("Stop ignoring"))
                    }
                }
            }
            @if source.ignore.is_empty() {
                p.quiet { "Only the usual ones, such as tests and node_modules." }
            }
            @if is_owner(call, source) {
                form.inline method="post" {
                    input name="path" placeholder="docs/drafts" aria-label="Folder" required;
                    (Action::Ignore.button("Ignore"))
                }
            }
        }
    }
}

fn paths(call: &Call, detail: &SourceDetail) -> Markup {
    let source = &detail.source;
    let counts = detail.packages.iter().counts_by(|package| package.outcome);
    let page = is_owner(call, source).then(|| format!("/sources/{}", source.id));
    html! {
        h2 {
            "Paths "
            @for (outcome, count) in counts.into_iter().sorted() {
                span.badge { (count) " " (outcome) }
                " "
            }
        }
        @if !detail.packages.is_empty() {
            (results(call, &detail.packages, page.as_deref()))
        } @else if source.commit.is_some() {
            p.quiet {
                "What it follows has no "
                code { "SKILL.md" }
                ". Check the address, or remove the source."
            }
        } @else {
            p.quiet { "They appear when it has been read." }
        }
    }
}
