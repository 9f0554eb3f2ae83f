//! The overview's figures, its chart and its meters.

use bytesize::ByteSize;
use headwater_protocol::api::{Backlog, Run, Status};
use headwater_protocol::work::Quota;
use maud::{Markup, html};

use crate::http::Call;
use crate::pages::parts::{badge, link, prose};
use crate::pages::runs::seconds;

/// How many runs the chart shows.
pub(super) const BARS: u32 = 60;
const MOST_BACKLOGS: usize = 20;

pub(super) fn staging_alarm(status: &Status) -> Markup {
    html! {
        @if status.staging_bytes > status.staging_alarm {
            p.problem {
                "Staging holds " (ByteSize(status.staging_bytes)) ", which is over "
                code { "staging.alarm" }
                ". Look for errors of the intake in the hub's log."
            }
        }
    }
}

pub(super) fn figures(call: &Call, status: &Status) -> Markup {
    let figure = |number: u64, one: &str, many: &str| {
        html! {
            .panel {
                b { (number) }
                (if number == 1 { one } else { many })
            }
        }
    };
    let backlog = status.backlog.first().map_or(0, |platform| platform.count);
    html! {
        .figures {
            (figure(status.sources, "source", "sources"))
            (figure(backlog, "item in the backlog", "items in the backlog"))
            (figure(status.pending_leads, "unread lead", "unread leads"))
            (workers(call, status))
        }
    }
}

fn workers(call: &Call, status: &Status) -> Markup {
    let live = status.workers.iter().filter(|worker| worker.live).count();
    html! {
        .panel {
            b { (live) }
            (if live == 1 { "live worker" } else { "live workers" })
            @if live == 0 {
                p.trouble {
                    @if let Some(last) = status.workers.first() {
                        "Last seen " (call.when(last.seen_at)) ". "
                    }
                    (prose("Start `headwater worker`."))
                }
            }
        }
    }
}

pub(super) fn recent_runs(call: &Call, runs: &[Run]) -> Markup {
    html! {
        section.panel {
            h2 { "Recent runs" }
            @if runs.is_empty() {
                p.quiet { "None yet. " (link("/sources", "Add a source")) "." }
            } @else {
                (chart(call, runs))
            }
        }
    }
}

/// Heights go by the square root, so that one long run does not flatten the rest.
fn chart(call: &Call, runs: &[Run]) -> Markup {
    let longest = runs
        .iter()
        .map(|run| seconds(call, run))
        .fold(0.1, f64::max);
    html! {
        svg.chart viewBox={ "0 0 " (BARS * 10) " 60" } preserveAspectRatio="none" role="img"
            aria-label="How long each recent run took"
        {
            @for (place, run) in runs.iter().rev().enumerate() {
                @let took = seconds(call, run);
                @let height = 3.0 + 57.0 * (took / longest).sqrt();
                rect class=(run.outcome()) x=(place * 10) y=(format!("{:.1}", 60.0 - height))
                    width="8" height=(format!("{height:.1}"))
                {
                    title { (run.source) ": " (run.outcome()) (format!(", {took:.1} s")) }
                }
            }
        }
        p.quiet {
            (format!("Oldest first; the tallest took {longest:.1} s. "))
            @for status in ["finished", "deferred", "failed"] {
                (badge(status)) " "
            }
            (link("/runs", "All runs"))
        }
    }
}

pub(super) fn backlog(status: &Status) -> Markup {
    html! {
        section.panel {
            h2 { "Review backlog" }
            @for backlog in status.backlog.iter().take(MOST_BACKLOGS) {
                (backlog_gauge(backlog))
            }
        }
    }
}

fn backlog_gauge(backlog: &Backlog) -> Markup {
    let Backlog {
        count, high, low, ..
    } = backlog;
    html! {
        .gauge {
            span {
                @match &backlog.namespace {
                    Some(name) => { "@" (name) },
                    None => "Platform",
                }
                " "
                @if backlog.closed {
                    (badge("closed"))
                }
            }
            span.quiet { (count) " · closes at " (high) ", opens at " (low) }
            meter value=(count) max=(high) low=(low) high=(high.saturating_sub(1)) optimum="0"
                aria-label="Backlog" {}
        }
    }
}

pub(super) fn quotas(call: &Call, status: &Status) -> Markup {
    html! {
        section.panel {
            h2 { "GitHub quotas" }
            @if status.quotas.is_empty() {
                p.quiet {
                    "They appear when a worker has called GitHub. "
                    (prose("Give workers a `GITHUB_TOKEN` for larger ones."))
                }
            }
            @for quota in &status.quotas {
                (quota_gauge(call, quota))
            }
        }
    }
}

fn quota_gauge(call: &Call, quota: &Quota) -> Markup {
    let remaining = quota.remaining.unwrap_or(0);
    html! {
        .gauge {
            span {
                (quota.bucket) " "
                span.quiet { (quota.pool) }
            }
            @match quota.held_until.filter(|until| *until > call.clock.now()) {
                Some(until) => span.trouble { "held; free " (call.when(until)) },
                None => span.quiet {
                    (remaining) " left, resets " (call.when_due(quota.resets_at))
                },
            }
            meter value=(remaining) max=(quota.allowance.unwrap_or(1)) aria-label="Remaining" {}
        }
    }
}
