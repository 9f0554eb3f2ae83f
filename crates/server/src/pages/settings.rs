//! The hub's settings, and its signing key.

use axum::response::Response;
use headwater_hub::catalogue::signing;
use headwater_hub::operations::settings;
use headwater_protocol::Result;
use headwater_protocol::api::{RotateKey, SetSetting, Setting, SigningKey};
use maud::{Markup, html};
use serde::Deserialize;

use super::forms::{Reason, hidden_field, ignore_enter, reason_field};
use super::parts::{copyable, prose, table};
use super::single_sign_on;
use crate::http::Needs::Admin;
use crate::http::{Call, Name, Nothing, Routes};

#[derive(Deserialize)]
struct SettingForm {
    #[serde(default)]
    value: String,
    reason: Option<String>,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/settings", Admin, "Settings", list);
    routes.form("/settings/{name}", Admin, "Change one", change);
    routes.form("/keys/rotate", Admin, "Sign with a new key", rotate);
}

async fn change(call: Call, Name { name }: Name, form: SettingForm) -> Result<Response> {
    let request = SetSetting {
        value: form.value,
        reason: form.reason,
    };
    let setting = settings::set(&call.store, &call.who, &name, &request).await?;
    let mut notice = format!("{} = {}", setting.key, setting.value);
    notice.extend(setting.note.map(|note| format!(" — {note}")));
    call.done("/settings", &notice)
}

async fn list(call: Call, _: Nothing) -> Result<Response> {
    let settings = settings::list(&call.store, &call.who).await?;
    let keys = signing::keys(&call.store).await?;
    let content = html! {
        h1 { "Settings" }
        (table(&["Setting", "Value"], settings.iter().map(row)))
        h2 { "Single sign-on" }
        p.quiet { "Give your identity provider this redirect address." }
        (copyable("The redirect address", &(call.base_url() + single_sign_on::CALLBACK)))
        @if let Some(key) = keys.first() {
            (signing_key(&call, key))
        }
    };
    call.page("Settings", content).await
}

async fn rotate(call: Call, _: Nothing, request: RotateKey) -> Result<Response> {
    signing::rotate(&call.store, &call.who, &request).await?;
    let notice = "Every version is signed with the new key. Pin it wherever the old one is pinned.";
    call.done("/settings", notice)
}

fn signing_key(call: &Call, key: &SigningKey) -> Markup {
    html! {
        h2 { "Signing key" }
        p.quiet { "Made " (call.when(key.created_at)) ". CI can pin it." }
        (copyable("The public key", &key.pem))
        form.bar method="post" action="/keys/rotate" {
            (ignore_enter())
            (hidden_field("replaces", &key.fingerprint.to_string()))
            (reason_field(Reason::Required))
            button.danger data-confirm="Replace it? Checks that pin this key will fail." {
                "Replace it with a new key"
            }
        }
    }
}

fn row(setting: &Setting) -> Markup {
    html! {
        tr {
            td {
                code { (setting.key) }
                p.quiet {
                    (prose(&setting.about))
                    @if setting.value != setting.default && !setting.default.is_empty() {
                        ". The default is " (setting.default)
                    }
                }
            }
            td.tight {
                @if setting.key == "scanner.command" {
                    code { (setting.value) }
                    p.quiet { (prose("Set it on the hub's machine, with `headwater config set`")) }
                } @else {
                    form.inline method="post" action={ "/settings/" (setting.key) } {
                        input name="value" size="36" value=(setting.value) aria-label=(setting.key);
                        (reason_field(Reason::Optional))
                        button { "Save" }
                    }
                }
            }
        }
    }
}
