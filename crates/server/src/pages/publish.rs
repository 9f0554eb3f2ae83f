use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Request};
use axum::response::Response;
use headwater_catalogue::{PRIVATE_NAMESPACE, PUBLIC_NAMESPACE};
use headwater_protocol::api::{Role, Scope, UploadTo};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::bundle::LARGEST_BUNDLE;
use maud::html;

use super::parts::{copyable, team_select};
use super::sources::results;
use crate::http::{Call, MEMBER, Nothing, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/publish", MEMBER, "Publish by hand", form);
    routes
        .post("/publish", MEMBER)
        .about("Submit a zip")
        .raw(submit);
}

async fn form(call: Call, _: Nothing) -> Result<Response> {
    let mut teams = call.teams_as(Role::Member).await?;
    teams.retain(|team| team.name != PUBLIC_NAMESPACE || call.who.is_admin());
    let content = html! {
        .narrow {
            h1 { "Publish a skill" }
            p { "Send a zip of a folder that has a " code { "SKILL.md" } ". It is scanned and reviewed like any other. A skill with the same " code { "name" } " as an earlier upload is its next version." }
            form.panel.stack method="post" enctype="multipart/form-data" {
                label { "Namespace" (team_select(&teams, None, Some(PRIVATE_NAMESPACE))) }
                label { "Zip" input type="file" name="zip" accept=".zip,.skill" required; }
                button.primary { "Submit for review" }
            }
            p { "Or from a terminal:" }
            (copyable("Command", &format!("headwater skill publish ./my-skill --namespace TEAM --hub {}", call.base_url())))
        }
    };
    call.page("Publish", content).await
}

async fn submit(call: Call, body: Body) -> Result<Response> {
    call.who.require_scope(Scope::Publish)?;
    let unreadable = |why: String| {
        ErrorKind::Invalid.error(format!(
            "the upload cannot be read, or is over 200 MiB: {why}"
        ))
    };
    let mut request = Request::from_parts((*call.request).clone(), body);
    DefaultBodyLimit::max(LARGEST_BUNDLE as usize).apply(&mut request);
    let mut form = Multipart::from_request(request, &())
        .await
        .map_err(|error| unreadable(error.body_text()))?;
    let mut to = UploadTo::default();
    let zip = loop {
        let field = form
            .next_field()
            .await
            .map_err(|error| unreadable(error.body_text()))?;
        match field {
            Some(field) if field.name() == Some("namespace") => {
                to.namespace = field.text().await.ok()
            }
            // The zip is not held, so a namespace that came after it would be too late.
            Some(zip) if to.namespace.is_some() => break zip,
            _ => return Err(ErrorKind::Invalid.error("the form must give `namespace`, then `zip`")),
        }
    };
    let sync = call.hub.publish(&call.who, &to, zip).await?.id;
    let mut progress = call.hub.sync_progress(&call.who, &sync, None).await?;
    if progress.active > 0 {
        progress = call
            .hub
            .sync_progress(&call.who, &sync, Some(progress))
            .await?;
    }
    let report = call.hub.sync_report(&call.who, &sync).await?;
    let content = html! {
        h1 { "Your upload" }
        @if progress.active > 0 { p { "It is still being scanned, and will appear in the review queue." } }
        @for source in &report.sources { (results(&call, &source.packages, None)) }
        p.actions { a.button.primary href="/reviews" { "Go to the review queue" } a.button href="/publish" { "Publish another" } }
    };
    call.page("Publish", content).await
}
