//! The background loops and the follow-up jobs, where they need attention.

use headwater_protocol::api::{JobBacklog, LoopFault, Status};
use maud::{Markup, html};

use crate::http::Call;
use crate::pages::parts::{table, text};

pub(super) fn loops(call: &Call, status: &Status) -> Markup {
    html! {
        @for fault in &status.loops {
            (loop_fault(call, fault))
        }
    }
}

fn loop_fault(call: &Call, fault: &LoopFault) -> Markup {
    html! {
        @if fault.recovered_at.is_none() {
            p.problem { "The " (fault.name) " loop is not working: " (text(&fault.error)) }
        } @else {
            p.quiet {
                "The " (fault.name) " loop failed " (call.when(fault.failed_at))
                ", and works again: " (text(&fault.error))
            }
        }
    }
}

pub(super) fn jobs(call: &Call, status: &Status) -> Markup {
    let rows = status.jobs.iter().map(|jobs| job_row(call, jobs));
    html! {
        @if !status.jobs.is_empty() {
            h2 { "Jobs" }
            (table(&["Kind", "Waiting", "Failing", "Next try"], rows))
        }
    }
}

fn job_row(call: &Call, jobs: &JobBacklog) -> Markup {
    html! {
        tr {
            td { (jobs.kind) }
            td { (jobs.waiting) }
            td {
                @if let Some(error) = &jobs.error {
                    span.trouble { (jobs.failing) ": " (text(error)) }
                }
            }
            td.tight { (call.when_due(Some(jobs.due_at))) }
        }
    }
}
