//! What has come to light about published versions, and scanning them again.

use axum::response::Response;
use headwater_hub::review::{alerts, rescan};
use headwater_protocol::Result;
use headwater_protocol::api::{Alert, BlockTarget, ClearAlerts, Rescan, RescanProgress, Role};
use maud::{Markup, html};

use super::blocks::block_button;
use super::forms::{Reason, hidden_field, ignore_enter, reason_field, team_filter};
use super::parts::{empty, table, text};
use crate::http::{Call, Nothing, REVIEWER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/alerts", REVIEWER, "Alerts about published versions", list);
    routes.form("/alerts", REVIEWER, "Clear one", clear);
    routes.form("/rescan", REVIEWER, "Scan again", scan_again);
}

async fn list(call: Call, _: Nothing) -> Result<Response> {
    let alerts = alerts::list(&call.store, &call.who).await?;
    let progress = rescan::progress(&call.store, &call.who).await?;
    let teams = call.teams_as(Role::Reviewer).await?;
    let rows = alerts.iter().map(|alert| row(&call, alert));
    let content = html! {
        h1 { "Alerts" }
        p.lead { "These versions stay on offer until someone blocks or yanks them." }
        @if alerts.is_empty() {
            (empty("No alert is open", html! {
                "A new high finding raises one, and so does a block of something similar."
            }))
        } @else {
            (table(&["Version", "What came to light", "", ""], rows))
        }
        h2 { "Scan again" }
        (describe(&progress))
        form.bar method="post" action="/rescan" {
            (team_filter(&teams, "All your teams", None))
            button { "Scan what is live or pending" }
        }
    };
    call.page("Alerts", content).await
}

fn row(call: &Call, alert: &Alert) -> Markup {
    html! {
        tr {
            td { a href={ "/reviews/" (alert.item) "?whole=true" } { (alert.skill) } }
            td {
                "It " (text(&alert.message))
                p.quiet { (call.when(alert.at)) }
            }
            td.tight { (block_button("Block", &BlockTarget::Item(alert.item))) }
            td.tight {
                form.inline method="post" action="/alerts" {
                    (ignore_enter())
                    (hidden_field("ids", &alert.id.to_string()))
                    (reason_field(Reason::Required))
                    button { "Clear" }
                }
            }
        }
    }
}

fn describe(progress: &RescanProgress) -> Markup {
    html! {
        @if progress.waiting > 0 {
            p { "Contents still to be scanned: " (progress.waiting) }
        }
        @if let Some(error) = &progress.error {
            p.problem {
                "Contents that failed, and will be tried again: " (progress.failing) ". "
                (text(error))
            }
        }
    }
}

async fn clear(call: Call, _: Nothing, request: ClearAlerts) -> Result<Response> {
    let cleared = alerts::clear(&call.store, &call.who, &request).await?;
    let notice = match cleared.first() {
        Some(alert) => format!("Cleared the alert about {}.", alert.skill),
        None => "It had been cleared already.".into(),
    };
    call.done("/alerts", &notice)
}

async fn scan_again(call: Call, _: Nothing, request: Rescan) -> Result<Response> {
    let progress = rescan::start(&call.store, &call.who, &request).await?;
    let notice = format!("Contents queued to be scanned: {}.", progress.waiting);
    call.done("/alerts", &notice)
}
