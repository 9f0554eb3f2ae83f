//! The runs that are under way, and the tasks that wait.

use headwater_protocol::api::{ActiveRun, Status, Wait};
use maud::{Markup, html};

use crate::http::Call;
use crate::pages::forms::{Reason, reason_field};
use crate::pages::parts::{badge, prose, table, text};

const MOST_RUNS: usize = 20;

pub(super) fn under_way(call: &Call, status: &Status) -> Markup {
    if status.unconfirmed.is_empty() && status.running.is_empty() {
        return html! {};
    }
    let unconfirmed = status
        .unconfirmed
        .iter()
        .map(|run| run_row(call, run, close_form(run)));
    let running = status
        .running
        .iter()
        .map(|run| run_row(call, run, badge("running")));
    let rows = unconfirmed.chain(running).take(MOST_RUNS);
    html! {
        h2 { "Under way" }
        (table(&["Run", "Source", "Worker", "Started", ""], rows))
    }
}

fn run_row(call: &Call, run: &ActiveRun, state: Markup) -> Markup {
    html! {
        tr {
            td.quiet { (run.id) }
            td { (text(&run.source)) " in @" (run.namespace) }
            td {
                code { (format!("{:.8}", run.worker)) }
            }
            td { (call.when(run.started_at)) }
            td { (state) }
        }
    }
}

fn close_form(run: &ActiveRun) -> Markup {
    html! {
        form.inline method="post" action="/overview/close" {
            span.trouble { "unconfirmed" }
            (reason_field(Reason::Required))
            button name="close" value=(run.id) { "It has stopped" }
        }
    }
}

pub(super) fn waiting(call: &Call, status: &Status) -> Markup {
    let rows = status.waiting.iter().map(|wait| wait_row(call, wait));
    html! {
        h2 { "Waiting" }
        @if status.waiting.is_empty() {
            p.quiet {
                "Nothing waits."
                @if status.next_due_at.is_some() {
                    " The next check is " (call.when_due(status.next_due_at)) "."
                }
            }
        } @else {
            (table(&["Tasks", "Why", "For example", "Next try"], rows))
        }
    }
}

fn wait_row(call: &Call, wait: &Wait) -> Markup {
    html! {
        tr {
            td { (wait.count) }
            td { (prose(&wait.reason)) }
            td { (text(wait.example.as_deref().unwrap_or_default())) }
            td.tight {
                @if wait.until.is_some() {
                    (call.when_due(wait.until))
                } @else {
                    "when that changes"
                }
            }
        }
    }
}
