//! A user's own page: their tokens, and how they sign in.

use axum::response::Response;
use headwater_access::oidc::identities::{self, Linked};
use headwater_access::{passwords, sessions};
use headwater_core::Secret;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, TokenFilter};
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{copyable, fact, text};
use super::tokens;
use crate::http::Needs::SignIn;
use crate::http::{Call, Nothing, Routes};

#[derive(Deserialize)]
struct PasswordForm {
    old: Secret,
    new: Secret,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/account", SignIn, "Your tokens and password", show);
    routes.form(
        "/account/password",
        SignIn,
        "Change your password",
        change_password,
    );
}

async fn change_password(call: Call, _: Nothing, form: PasswordForm) -> Result<Response> {
    let PasswordForm { old, new } = form;
    let key = sessions::change_password(&call.store, &call.who, &old, &new).await?;
    let notice = "Your password is changed, and your other sessions have ended.";
    Ok(call.with_session(&key, call.done("/account", notice)?))
}

async fn show(call: Call, _: Nothing) -> Result<Response> {
    let own = TokenFilter {
        user: call.who.name().map(String::from),
    };
    let own = headwater_access::tokens::list(&call.store, &call.who, &own).await?;
    let teams = call.teams_as(Role::Member).await?;
    let ways = call.ways_in().await?;
    let linked = identities::of(&call.store, &call.who).await?;
    let has_a_password = ways.has_passwords && passwords::is_set(&call.store, &call.who).await?;
    let content = html! {
        .heading {
            h1 { (call.who.name().unwrap_or_default()) }
            form method="post" action="/sign-out" {
                button { "Sign out" }
            }
        }
        h2 { "On your machine" }
        p.quiet { "Run this once, and the command line and your agents reach members-only skills." }
        (copyable("Login", &format!("headwater login {}", call.base_url())))
        h2 { "Tokens" }
        (tokens::form(&teams, None))
        @if !own.is_empty() {
            (tokens::table(&call, &own))
        }
        @if ways.provider.is_some() || linked.is_some() {
            h2 { "Single sign-on" }
        }
        @if let Some(linked) = &linked {
            (identity(&call, linked))
        }
        @if let Some(provider) = &ways.provider
            && linked.as_ref().is_none_or(|linked| linked.issuer != provider.issuer)
        {
            form.bar.panel method="post" action="/account/link" {
                "Keep this account, and sign in to it through " (provider.issuer) "."
                button.primary { "Link my account" }
            }
        }
        @if has_a_password {
            h2 { "Password" }
            (password_form())
        }
    };
    call.page("Account", content).await
}

fn identity(call: &Call, linked: &Linked) -> Markup {
    let groups = match &linked.group_names[..] {
        [] => "It names none".into(),
        names => names.join(", "),
    };
    html! {
        dl.panel {
            (fact("Provider", text(&linked.issuer)))
            (fact("Your groups", text(&groups)))
            (fact("Access ends", html! {
                (call.when(linked.vouched_until))
                @if linked.is_rechecked {
                    ", unless the provider vouches for you again. The hub asks it by itself."
                } @else {
                    ", unless you sign in again. The provider gave the hub no refresh token."
                }
            }))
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
