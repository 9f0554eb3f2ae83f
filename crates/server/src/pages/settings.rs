//! Settings, and the audit log.

use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::SetSetting;
use maud::html;
use serde::Deserialize;

use super::parts::{empty, more, reason_field, table, text};
use crate::http::Needs::Admin;
use crate::http::{Before, Call, Name, Nothing, OWNER, Routes};

#[derive(Deserialize)]
struct Typed {
    #[serde(default)]
    value: String,
    reason: Option<String>,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/settings", Admin, "Settings", settings);
    routes.form(
        "/settings/{name}",
        Admin,
        "Change one",
        async |call, Name { name }, Typed { value, reason }| {
            let setting = call
                .hub
                .set(&call.who, &name, &SetSetting { value, reason })
                .await?;
            call.done("/settings", &format!("{} = {}", setting.key, setting.value))
        },
    );
    routes.page("/audit", OWNER, "The audit log", audit);
}

async fn settings(call: Call, _: Nothing) -> Result<Response> {
    let rows = html! {
        @for setting in call.hub.settings(&call.who).await? {
            tr {
                td { code { (setting.key) } p.quiet { (setting.about) @if setting.value != setting.default && !setting.default.is_empty() { ". The default is " (setting.default) } } }
                td.tight {
                    @if setting.key == "scanner.command" {
                        code { (setting.value) } p.quiet { "Set it on the hub's machine, with " code { "headwater config set" } }
                    } @else {
                        form.inline method="post" action={ "/settings/" (setting.key) } { input name="value" value=(setting.value) aria-label=(setting.key); (reason_field(false)) button { "Save" } }
                    }
                }
            }
        }
    };
    call.page(
        "Settings",
        html! { h1 { "Settings" } (table(&["Setting", "Value"], rows)) },
    )
    .await
}

async fn audit(call: Call, Before { before }: Before) -> Result<Response> {
    let entries = call.catalogue.audit(&call.who, before).await?;
    let rows = html! {
        @for entry in &entries {
            tr {
                td.tight { (call.when(entry.at)) } td { (entry.actor) } td.tight { code { (entry.action) } }
                td { @if let Some(namespace) = &entry.namespace { "@" (namespace) } }
                td { (text(&entry.subject)) } td { (text(entry.reason.as_deref().unwrap_or_default())) }
            }
        }
    };
    let content = html! {
        h1 { "Audit log" }
        @if entries.is_empty() { (empty("Nothing is recorded here", html! { "Decisions and changes appear as they are made. Start with the " a href="/reviews" { "review queue" } "." })) }
        @else { (table(&["When", "Who", "What", "Where", "Subject", "Why"], rows)) (more(&entries, 200, |last| format!("/audit?before={}", last.id))) }
    };
    call.page("Audit log", content).await
}
