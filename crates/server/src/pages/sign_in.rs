//! Signing in and out, and accepting an invitation.

use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::{IntoResponse, Redirect, Response};
use headwater_access::invitations;
use headwater_access::join;
use headwater_access::sessions;
use headwater_core::Secret;
use headwater_protocol::{Error, ErrorKind, Result};
use maud::{Markup, html};
use serde::Deserialize;

use super::next::Next;
use super::parts::{prose, with_query};
use super::refusal::problem;
use crate::http::{Call, Needs, Nothing, Routes, SESSION_COOKIE, in_path};

/// The secret in an invitation's link.
#[derive(Deserialize)]
struct Key {
    key: String,
}

in_path!(Key);

#[derive(Deserialize)]
struct Credentials {
    #[serde(default)]
    name: String,
    password: Secret,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/sign-in", Needs::Anyone, "Sign in", ask_to_sign_in);
    routes.form("/sign-in", Needs::Anyone, "Check a password", sign_in);
    routes.page("/join/{key}", Needs::Anyone, "An invitation", ask_to_join);
    routes.form("/join/{key}", Needs::Anyone, "Accept it", join);
    routes.form("/sign-out", Needs::SignIn, "End the session", sign_out);
}

async fn ask_to_sign_in(call: Call, next: Next) -> Result<Response> {
    sign_in_page(&call, &next, "", None).await
}

async fn sign_in(call: Call, next: Next, typed: Credentials) -> Result<Response> {
    match sessions::sign_in(&call.store, &typed.name, &typed.password).await {
        Ok(key) => Ok(call.with_session(&key, Redirect::to(next.path()))),
        Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
        Err(error) => sign_in_page(&call, &next, &typed.name, Some(&error)).await,
    }
}

async fn sign_out(call: Call, _: Nothing, _: Nothing) -> Result<Response> {
    let session = call.cookie(SESSION_COOKIE).unwrap_or_default();
    sessions::sign_out(&call.store, session).await?;
    let forget = [(SET_COOKIE, call.set_cookie(SESSION_COOKIE, "", 0))];
    Ok((forget, Redirect::to("/")).into_response())
}

async fn sign_in_page(
    call: &Call,
    next: &Next,
    name: &str,
    error: Option<&Error>,
) -> Result<Response> {
    let ways = call.ways_in().await?;
    let content = html! {
        .narrow.slim {
            h1 { "Sign in" }
            @if let Some(error) = error {
                (problem(error))
            }
            @if ways.provider.is_some() {
                // The provider sends people back to the hub's own address, so they start there.
                @let start = call.base_url() + &with_query("/sign-in/oidc", next);
                p { a.button.primary href=(start) { "Use single sign-on" } }
            }
            @if ways.has_passwords {
                (password_form(name, ways.provider.is_none()))
            }
            @if ways.provider.is_none() {
                p.quiet {
                    "Accounts are by invitation. "
                    (prose("On a new hub, open the link that `headwater serve` printed."))
                }
            } @else if ways.has_passwords {
                p.quiet {
                    "If you have an account with a password, sign in to it first, "
                    "and link it on your account's page."
                }
            }
        }
    };
    Ok((status_of(error), call.page("Sign in", content).await?).into_response())
}

fn password_form(name: &str, is_the_only_way: bool) -> Markup {
    html! {
        form.panel.stack method="post" {
            label {
                "Name"
                input name="name" value=(name) autocomplete="username" autocapitalize="none"
                    required autofocus[is_the_only_way];
            }
            label {
                "Password"
                input type="password" name="password" autocomplete="current-password" required;
            }
            button.primary[is_the_only_way] { "Sign in" }
        }
    }
}

async fn ask_to_join(call: Call, Key { key }: Key) -> Result<Response> {
    join_page(&call, &key, "", None).await
}

async fn join(call: Call, Key { key }: Key, typed: Credentials) -> Result<Response> {
    let is_first_user = invitations::get(&call.store, &key).await?.inviter.is_none();
    let next = if is_first_user { "/reviews" } else { "/" };
    match join::accept(&call.store, &key, &typed.name, &typed.password).await {
        Ok(session) => {
            let welcome = call.done(next, "Welcome. You are signed in.")?;
            Ok(call.with_session(&session, welcome))
        }
        Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
        Err(error) => join_page(&call, &key, &typed.name, Some(&error)).await,
    }
}

async fn join_page(call: &Call, key: &str, name: &str, error: Option<&Error>) -> Result<Response> {
    let offer = invitations::get(&call.store, key).await?;
    let title = if offer.reset.is_some() {
        "Choose a new password"
    } else if offer.admin {
        "Create a super admin"
    } else {
        "Create your account"
    };
    let content = html! {
        .narrow.slim {
            h1 { (title) }
            @if let Some((team, role)) = offer.team.as_ref().zip(offer.role) {
                p { "You are invited to @" (team) ", as " (role) "." }
            }
            @if let Some(error) = error {
                (problem(error))
            }
            form.panel.stack method="post" {
                label {
                    "Name"
                    input name="name" value=(offer.reset.as_deref().unwrap_or(name))
                        readonly[offer.reset.is_some()] autocomplete="username"
                        autocapitalize="none" required autofocus;
                }
                label {
                    "Password, of 10 characters or more"
                    input type="password" name="password" autocomplete="new-password"
                        minlength="10" required;
                }
                button.primary { "Continue" }
            }
        }
    };
    Ok((status_of(error), call.page(title, content).await?).into_response())
}

fn status_of(error: Option<&Error>) -> StatusCode {
    match error.map(|error| error.kind) {
        None => StatusCode::OK,
        Some(ErrorKind::Throttled) => StatusCode::TOO_MANY_REQUESTS,
        Some(_) => StatusCode::BAD_REQUEST,
    }
}
