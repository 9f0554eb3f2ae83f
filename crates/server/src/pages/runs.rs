use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{Run, RunFilter};
use maud::{Markup, html};

use super::parts::{PAGE, badge, empty, more, prose, table, text, with_query};
use crate::http::{Call, Needs, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/runs", Needs::SignIn, "Runs", list);
}

async fn list(call: Call, filter: RunFilter) -> Result<Response> {
    let runs = call
        .hub
        .runs(
            &call.who,
            &RunFilter {
                limit: Some(PAGE),
                ..filter.clone()
            },
        )
        .await?;
    let content = html! {
        h1 { "Runs" }
        @if runs.is_empty() {
            (empty("No runs here", html! { "A run is one visit by a worker. " a href="/sources" { "Add a source" } " to start one." }))
        } @else {
            (rows(&call, &runs))
            (more(&runs, PAGE, |last| with_query("/runs", &RunFilter { before: Some(last.id), ..filter.clone() })))
        }
    };
    call.page("Runs", content).await
}

pub(super) fn seconds(call: &Call, run: &Run) -> f64 {
    run.finished_at
        .unwrap_or(call.clock.now())
        .since(run.started_at)
        .as_secs_f64()
}

pub(super) fn rows(call: &Call, runs: &[Run]) -> Markup {
    let rows = html! {
        @for run in runs {
            tr {
                td.quiet { (run.id) }
                td { a href={ "/sources/" (run.source_id) } { (text(&run.source)) } " " @if let Some(commit) = run.commit { code.quiet { (format!("{commit:.8}")) } } }
                td.tight { (call.when(run.started_at)) span.quiet { (format!(", for {:.1} s", seconds(call, run))) } }
                td { (badge(run.status)) " " @if run.uploaded > 0 { (run.uploaded) " collected " } (prose(run.reason.as_deref().unwrap_or_default())) }
                td { @for (count, word) in [(run.pending, "pending"), (run.approved, "approved"), (run.rejected, "rejected")] { @if count > 0 { (count) " " (badge(word)) " " } } }
            }
        }
    };
    table(&["Run", "Source", "Started", "Collection", "Review"], rows)
}
