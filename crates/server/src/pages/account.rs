use axum::response::Response;
use headwater_core::Secret;
use headwater_protocol::Result;
use headwater_protocol::api::{IssuedToken, NewToken, Role, Scope};
use maud::html;
use serde::Deserialize;

use super::parts::{badge, copyable, options, select, table, team_select, text};
use crate::http::Needs::SignIn;
use crate::http::{Call, Id, Nothing, Routes};

#[derive(Deserialize)]
struct Passwords {
    old: Secret,
    new: Secret,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/account", SignIn, "Your tokens and password", show);
    routes.form("/account/tokens", SignIn, "Make a token", create);
    routes.form(
        "/account/tokens/{id}",
        SignIn,
        "End one",
        async |call, Id { id }, _: Nothing| {
            call.catalogue.revoke_token(&call.who, id).await?;
            call.done("/account", "The token no longer works.")
        },
    );
    routes.form(
        "/account/password",
        SignIn,
        "Change your password",
        async |call, _: Nothing, Passwords { old, new }| {
            let key = call
                .catalogue
                .change_password(&call.who, &old, &new)
                .await?;
            call.signed_in(
                &key,
                call.done(
                    "/account",
                    "Your password is changed, and your other sessions have ended.",
                ),
            )
        },
    );
}

async fn create(call: Call, _: Nothing, new: NewToken) -> Result<Response> {
    let IssuedToken {
        token, expires_at, ..
    } = call.catalogue.create_token(&call.who, &new).await?;
    let (base, token) = (call.base_url(), token.expose());
    let line = match &new.path {
        Some(path) => {
            format!(
                "DISABLE_TELEMETRY=1 npx skills add {base}/t/{token}/{}",
                path.trim_matches('/')
            )
        }
        None => format!("export HEADWATER_HUB={base} HEADWATER_TOKEN={token}"),
    };
    let content = html! {
        .narrow {
            h1 { "Copy it now" }
            p { "It will not be shown again, and expires " (call.when(expires_at)) "." }
            @if new.path.is_none() { (copyable("The token", token)) }
            (copyable("Command", &line))
            p { a href="/account" { "Back to your account" } }
        }
    };
    call.page("New token", content).await
}

async fn show(call: Call, _: Nothing) -> Result<Response> {
    let (tokens, teams) = (
        call.catalogue.tokens(&call.who).await?,
        call.teams_as(Role::Member).await?,
    );
    let rows = html! {
        @for token in &tokens {
            tr {
                td { b { (text(&token.name)) } } td { (token.user.as_deref().unwrap_or("operator")) } td { (badge(token.scope)) }
                td { (token.path.clone().or(token.namespace.as_ref().map(|name| format!("@{name}"))).unwrap_or("everything".into())) }
                td { (call.when(token.expires_at)) }
                td.tight { form method="post" action={ "/account/tokens/" (token.id) } { button.danger { "Revoke" } } }
            }
        }
    };
    let content = html! {
        .heading { h1 { (call.who.name.as_deref().unwrap_or_default()) } form method="post" action="/sign-out" { button { "Sign out" } } }
        h2 { "Tokens" }
        form.bar.panel method="post" action="/account/tokens" {
            input.wide name="name" placeholder="What it is for" aria-label="Name" required;
            (select("scope", "Scope", None, options([Scope::Read, Scope::Publish, Scope::Review, Scope::Full])))
            (team_select(&teams, Some("All my teams"), None))
            (select("days", "Lifetime", Some("90"), [7, 30, 90, 365].map(|days| (days.to_string(), format!("{days} days")))))
            button.primary { "Create token" }
        }
        @if tokens.is_empty() { p.quiet { "Make one to install members-only skills, or to use the command line from your own machine." } }
        @else { (table(&["Name", "User", "Scope", "Reaches", "Expires", ""], rows)) }
        h2 { "Password" }
        form.bar.panel method="post" action="/account/password" {
            input type="password" name="old" placeholder="Current password" aria-label="Current password" autocomplete="current-password" required;
            input type="password" name="new" placeholder="New password" aria-label="New password" autocomplete="new-password" minlength="10" required;
            button { "Change password" }
        }
    };
    call.page("Account", content).await
}
