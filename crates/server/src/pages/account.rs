//! A user's tokens and password.

use axum::response::Response;
use headwater_access::sessions;
use headwater_access::tokens;
use headwater_core::Secret;
use headwater_protocol::Result;
use headwater_protocol::api::{NewToken, Role, Scope, Team, Token};
use maud::{Markup, html};
use serde::Deserialize;

use super::forms::{Choice, select, team_filter};
use super::parts::{badge, copyable, link, table, text};
use crate::http::Needs::SignIn;
use crate::http::{Call, Id, Nothing, Routes};

#[derive(Deserialize)]
struct PasswordForm {
    old: Secret,
    new: Secret,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/account", SignIn, "Your tokens and password", show);
    routes.form("/account/tokens", SignIn, "Make a token", create_token);
    routes.form("/account/tokens/{id}", SignIn, "End one", revoke_token);
    routes.form(
        "/account/password",
        SignIn,
        "Change your password",
        change_password,
    );
}

async fn create_token(call: Call, _: Nothing, new: NewToken) -> Result<Response> {
    let issued = tokens::create(&call.store, &call.who, &new).await?;
    let base = call.base_url();
    let token = issued.token.expose();
    let command = match new.path.as_deref().map(|path| path.trim_matches('/')) {
        Some(path) => format!("DISABLE_TELEMETRY=1 npx skills add {base}/t/{token}/{path}"),
        None => format!("export HEADWATER_HUB={base} HEADWATER_TOKEN={token}"),
    };
    let content = html! {
        .narrow {
            h1 { "Copy it now" }
            p { "It will not be shown again, and expires " (call.when(issued.expires_at)) "." }
            @if new.path.is_none() {
                (copyable("The token", token))
            }
            (copyable("Command", &command))
            p { (link("/account", "Back to your account")) }
        }
    };
    call.page("New token", content).await
}

async fn revoke_token(call: Call, Id { id }: Id, _: Nothing) -> Result<Response> {
    tokens::revoke(&call.store, &call.who, id).await?;
    call.done("/account", "The token no longer works.")
}

async fn change_password(call: Call, _: Nothing, form: PasswordForm) -> Result<Response> {
    let PasswordForm { old, new } = form;
    let key = sessions::change_password(&call.store, &call.who, &old, &new).await?;
    let notice = "Your password is changed, and your other sessions have ended.";
    Ok(call.with_session(&key, call.done("/account", notice)?))
}

async fn show(call: Call, _: Nothing) -> Result<Response> {
    let tokens = tokens::list(&call.store, &call.who).await?;
    let teams = call.teams_as(Role::Member).await?;
    let headings = ["Name", "User", "Scope", "Reaches", "Expires", ""];
    let content = html! {
        .heading {
            h1 { (call.who.name().unwrap_or_default()) }
            form method="post" action="/sign-out" {
                button { "Sign out" }
            }
        }
        h2 { "Tokens" }
        (token_form(&teams))
        @if tokens.is_empty() {
            p.quiet {
                "Make one to install members-only skills, "
                "or to use the command line from your own machine."
            }
        } @else {
            (table(&headings, tokens.iter().map(|token| token_row(&call, token))))
        }
        h2 { "Password" }
        (password_form())
    };
    call.page("Account", content).await
}

fn token_form(teams: &[Team]) -> Markup {
    let scopes = [Scope::Read, Scope::Publish, Scope::Review, Scope::Full].map(Choice::plain);
    let lifetimes = [7, 30, 90, 365].map(|days| Choice::new(days, format!("{days} days")));
    html! {
        form.bar.panel method="post" action="/account/tokens" {
            input.wide name="name" placeholder="What it is for" aria-label="Name" required;
            (select("scope", "Scope", None, scopes))
            (team_filter(teams, "All my teams", None))
            (select("days", "Lifetime", Some("90"), lifetimes))
            button.primary { "Create token" }
        }
    }
}

fn token_row(call: &Call, token: &Token) -> Markup {
    html! {
        tr {
            td {
                b { (text(&token.name)) }
            }
            td { (token.user.as_deref().unwrap_or("operator")) }
            td { (badge(token.scope)) }
            td {
                @if let Some(path) = &token.path {
                    (path)
                } @else if let Some(team) = &token.namespace {
                    "@" (team)
                } @else {
                    "everything"
                }
            }
            td { (call.when(token.expires_at)) }
            td.tight {
                form method="post" action={ "/account/tokens/" (token.id) } {
                    button.danger { "Revoke" }
                }
            }
        }
    }
}

fn password_form() -> Markup {
    html! {
        form.bar.panel method="post" action="/account/password" {
            input type="password" name="old" placeholder="Current password"
                aria-label="Current password" autocomplete="current-password" required;
            input type="password" name="new" placeholder="New password"
                aria-label="New password" autocomplete="new-password" minlength="10" required;
            button { "Change password" }
        }
    }
}
