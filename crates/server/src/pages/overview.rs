use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{Pause, PlatformState, Run, RunFilter, Status};
use maud::{Markup, html};

use super::parts::{badge, prose, reason_field, table, text};
use super::runs::seconds;
use crate::http::Needs::Admin;
use crate::http::{Call, Nothing, Routes};

const BARS: u32 = 60;
const MOST_LISTED: usize = 20;

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/overview", Admin, "What runs and what waits", show);
    routes.form(
        "/overview/pause",
        Admin,
        "Pause",
        async |call, _: Nothing, request: Pause| set_paused(call, true, request).await,
    );
    routes.form(
        "/overview/resume",
        Admin,
        "Resume",
        async |call, _: Nothing, request: Pause| set_paused(call, false, request).await,
    );
}

async fn set_paused(call: Call, paused: bool, request: Pause) -> Result<Response> {
    let state = call
        .hub
        .set_paused(&call.who, paused, &request)
        .await?
        .state;
    call.done("/overview", &format!("Collecting for @github is {state}."))
}

async fn show(call: Call, _: Nothing) -> Result<Response> {
    let status = call.hub.status(&call.who).await?;
    let runs = call
        .hub
        .runs(
            &call.who,
            &RunFilter {
                limit: Some(BARS),
                ..RunFilter::default()
            },
        )
        .await?;
    let is_running = status.state == PlatformState::Running;
    let live = status.workers.iter().filter(|worker| worker.live).count();
    let content = html! {
        .heading data-reload[status.state == PlatformState::Pausing && !status.running.is_empty()] {
            h1 { "Overview " (badge(status.state)) }
            form.inline method="post" action=(if is_running { "/overview/pause" } else { "/overview/resume" }) {
                (reason_field(false))
                @if is_running { button { "Pause @github" } } @else { button.primary { "Resume" } }
            }
        }
        @match status.state {
            PlatformState::Running => {},
            PlatformState::Pausing => p.problem { "No new @github work starts, but some is not yet known to have stopped." },
            PlatformState::Paused => p.notice { "All @github work has stopped. Teams, review and installs go on." },
        }
        @if status.staging_bytes > status.staging_alarm {
            p.problem { "Staging holds " (bytesize::ByteSize(status.staging_bytes)) ", which is over " code { "staging.alarm" } ". Look for errors of the intake in the hub's log." }
        }
        .figures {
            .panel { b { (status.sources) } "sources" }
            .panel { b { (status.backlog.first().map_or(0, |all| all.count)) } "in the backlog" }
            .panel { b { (status.pending_leads) } "unread leads" }
            .panel {
                b { (live) } (if live == 1 { "live worker" } else { "live workers" })
                @if live == 0 { p.trouble { @if let Some(last) = status.workers.first() { "Last seen " (call.when(last.seen_at)) ". " } "Start " code { "headwater worker" } "." } }
            }
        }
        section.panel { h2 { "Recent runs" } @if runs.is_empty() { p.quiet { "None yet. " a href="/sources" { "Add a source" } "." } } @else { (chart(&call, &runs)) } }
        .halves { (backlog(&status)) (quotas(&call, &status)) }
        (work(&call, &status))
    };
    call.page("Overview", content).await
}

/// Heights go by the square root, so that one long run does not flatten the rest.
fn chart(call: &Call, runs: &[Run]) -> Markup {
    let longest = runs
        .iter()
        .map(|run| seconds(call, run))
        .fold(0.1, f64::max);
    html! {
        svg.chart viewBox={ "0 0 " (BARS * 10) " 60" } preserveAspectRatio="none" role="img" aria-label="How long each recent run took" {
            @for (place, run) in runs.iter().rev().enumerate() {
                @let height = 3.0 + 57.0 * (seconds(call, run) / longest).sqrt();
                rect class=(run.status) x=(place * 10) y=(format!("{:.1}", 60.0 - height)) width="8" height=(format!("{height:.1}")) {
                    title { (run.source) ": " (run.status) (format!(", {:.1} s", seconds(call, run))) }
                }
            }
        }
        p.quiet { (format!("Oldest first; the tallest took {longest:.1} s. ")) (badge("finished")) " " (badge("deferred")) " " (badge("failed")) " " a href="/runs" { "All runs" } }
    }
}

fn backlog(status: &Status) -> Markup {
    html! {
        section.panel {
            h2 { "Review backlog" }
            @for one in status.backlog.iter().take(MOST_LISTED) {
                .gauge {
                    span { @match &one.namespace { Some(name) => { "@" (name) }, None => "Platform" } " " @if one.closed { (badge("closed")) } }
                    span.quiet { (one.count) " · closes at " (one.high) ", opens at " (one.low) }
                    meter value=(one.count) max=(one.high) low=(one.low) high=(one.high.saturating_sub(1)) optimum="0" aria-label="Backlog" {}
                }
            }
        }
    }
}

fn quotas(call: &Call, status: &Status) -> Markup {
    html! {
        section.panel {
            h2 { "GitHub quotas" }
            @if status.quotas.is_empty() { p.quiet { "They appear when a worker has called GitHub. Give workers a " code { "GITHUB_TOKEN" } " for larger ones." } }
            @for quota in &status.quotas {
                .gauge {
                    span { (quota.bucket) " " span.quiet { (quota.pool) } }
                    @match quota.held_until.filter(|until| *until > call.clock.now()) {
                        Some(until) => span.trouble { "held; free " (call.when(until)) },
                        None => span.quiet { (quota.remaining.unwrap_or(0)) " left, resets " (call.next(quota.resets_at)) },
                    }
                    meter value=(quota.remaining.unwrap_or(0)) max=(quota.allowance.unwrap_or(1)) aria-label="Remaining" {}
                }
            }
        }
    }
}

fn work(call: &Call, status: &Status) -> Markup {
    let close = if status.state == PlatformState::Running {
        "/overview/resume"
    } else {
        "/overview/pause"
    };
    let runs = html! {
        @for (run, is_unconfirmed) in status.unconfirmed.iter().map(|run| (run, true)).chain(status.running.iter().map(|run| (run, false))).take(MOST_LISTED) {
            tr {
                td.quiet { (run.id) } td { (text(&run.source)) " in @" (run.namespace) } td { code { (format!("{:.8}", run.worker)) } } td { (call.when(run.started_at)) }
                td {
                    @if is_unconfirmed {
                        form.inline method="post" action=(close) { span.trouble { "unconfirmed" } (reason_field(true)) button name="close" value=(run.id) { "It has stopped" } }
                    } @else { (badge("running")) }
                }
            }
        }
    };
    let waits = html! {
        @for wait in &status.waiting {
            tr { td { (wait.count) } td { (prose(&wait.reason)) } td { (text(wait.example.as_deref().unwrap_or_default())) } td.tight { @if wait.until.is_some() { (call.next(wait.until)) } @else { "when that changes" } } }
        }
    };
    html! {
        @if !runs.0.is_empty() { h2 { "Under way" } (table(&["Run", "Source", "Worker", "Started", ""], runs)) }
        h2 { "Waiting" }
        @if status.waiting.is_empty() { p.quiet { "Nothing waits." @if status.next_due_at.is_some() { " The next check is " (call.next(status.next_due_at)) "." } } }
        @else { (table(&["Tasks", "Why", "For example", "Next try"], waits)) }
    }
}
