//! The hub's settings.

use axum::response::Response;
use headwater_hub::operations::settings;
use headwater_protocol::Result;
use headwater_protocol::api::{SetSetting, Setting};
use maud::{Markup, html};
use serde::Deserialize;

use super::forms::{Reason, reason_field};
use super::parts::{prose, table};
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
}

async fn change(call: Call, Name { name }: Name, form: SettingForm) -> Result<Response> {
    let request = SetSetting {
        value: form.value,
        reason: form.reason,
    };
    let setting = settings::set(&call.store, &call.who, &name, &request).await?;
    call.done("/settings", &format!("{} = {}", setting.key, setting.value))
}

async fn list(call: Call, _: Nothing) -> Result<Response> {
    let settings = settings::list(&call.store, &call.who).await?;
    let content = html! {
        h1 { "Settings" }
        (table(&["Setting", "Value"], settings.iter().map(row)))
    };
    call.page("Settings", content).await
}

fn row(setting: &Setting) -> Markup {
    html! {
        tr {
            td {
                code { (setting.key) }
                p.quiet {
                    (setting.about)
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
                        input name="value" value=(setting.value) aria-label=(setting.key);
                        (reason_field(Reason::Optional))
                        button { "Save" }
                    }
                }
            }
        }
    }
}
