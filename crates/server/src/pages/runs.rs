//! The visits of workers to sources.

use axum::response::Response;
use headwater_hub::collect::history;
use headwater_protocol::Result;
use headwater_protocol::api::{Run, RunFilter};
use maud::{Markup, html};

use super::parts::{PAGE, badge, empty, link, more, prose, table, text, with_query};
use crate::http::{Call, Needs, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/runs", Needs::SignIn, "Runs", list);
}

async fn list(call: Call, filter: RunFilter) -> Result<Response> {
    let one_page = RunFilter {
        limit: Some(PAGE),
        ..filter.clone()
    };
    let runs = history::list(&call.store, &call.who, &one_page).await?;
    let path_after = |last: &Run| {
        let rest = RunFilter {
            before: Some(last.id),
            ..filter.clone()
        };
        with_query("/runs", &rest)
    };
    let content = html! {
        h1 { "Runs" }
        @if runs.is_empty() {
            (empty("No runs here", html! {
                "A run is one visit by a worker. "
                (link("/sources", "Add a source")) " to start one."
            }))
        } @else {
            (listing(&call, &runs))
            (more(&runs, PAGE, path_after))
        }
    };
    call.page("Runs", content).await
}

/// How long it took, or has taken so far.
pub(super) fn seconds(call: &Call, run: &Run) -> f64 {
    let end = run.finished_at.unwrap_or(call.clock.now());
    end.since(run.started_at).as_secs_f64()
}

pub(super) fn listing(call: &Call, runs: &[Run]) -> Markup {
    let headings = ["Run", "Source", "Started", "Collection", "Review"];
    table(&headings, runs.iter().map(|run| row(call, run)))
}

fn row(call: &Call, run: &Run) -> Markup {
    let counted = |count: u64, state: &str| {
        html! {
            @if count > 0 {
                (count) " " (badge(state)) " "
            }
        }
    };
    html! {
        tr {
            td.quiet { (run.id) }
            td {
                a href={ "/sources/" (run.source_id) } { (text(&run.source)) }
                " "
                @if let Some(commit) = run.commit {
                    code.quiet { (format!("{commit:.8}")) }
                }
            }
            td.tight {
                (call.when(run.started_at))
                span.quiet { (format!(", for {:.1} s", seconds(call, run))) }
            }
            td {
                (badge(run.outcome())) " "
                @if run.uploaded > 0 {
                    (run.uploaded) " collected "
                }
                @if run.failed > 0 {
                    span.trouble { (run.failed) " failed " }
                }
                (prose(run.reason.as_deref().unwrap_or_default()))
            }
            td {
                (counted(run.pending, "pending"))
                (counted(run.approved, "approved"))
                (counted(run.rejected, "rejected"))
            }
        }
    }
}
