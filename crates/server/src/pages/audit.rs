//! The audit log.

use axum::response::Response;
use headwater_access::audit;
use headwater_protocol::Result;
use headwater_protocol::api::AuditEntry;
use maud::{Markup, html};

use super::parts::{empty, link, more, table, text};
use crate::http::{Before, Call, OWNER, Routes};

/// How many entries the hub gives at once.
const PAGE: u32 = 200;

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/audit", OWNER, "The audit log", list);
}

async fn list(call: Call, Before { before }: Before) -> Result<Response> {
    let entries = audit::list(&call.store, &call.who, before).await?;
    let headings = ["When", "Who", "What", "Where", "Subject", "Why"];
    let content = html! {
        h1 { "Audit log" }
        @if entries.is_empty() {
            (empty("Nothing is recorded here", html! {
                "Decisions and changes appear as they are made. "
                "Start with the " (link("/reviews", "review queue")) "."
            }))
        } @else {
            (table(&headings, entries.iter().map(|entry| row(&call, entry))))
            (more(&entries, PAGE, |last| format!("/audit?before={}", last.id)))
        }
    };
    call.page("Audit log", content).await
}

fn row(call: &Call, entry: &AuditEntry) -> Markup {
    html! {
        tr {
            td.tight { (call.when(entry.at)) }
            td { (entry.actor) }
            td.tight {
                code { (entry.action) }
            }
            td {
                @if let Some(namespace) = &entry.namespace {
                    "@" (namespace)
                }
            }
            td { (text(&entry.subject)) }
            td { (text(entry.reason.as_deref().unwrap_or_default())) }
        }
    }
}
