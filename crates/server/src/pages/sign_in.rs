use axum::http::StatusCode;
use axum::http::header::SET_COOKIE;
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use headwater_catalogue::SESSION_LASTS;
use headwater_core::Secret;
use headwater_protocol::{Error, ErrorKind, Result};
use maud::html;
use serde::Deserialize;

use super::layout::problem;
use crate::http::{Call, Needs, Nothing, Routes, SESSION_COOKIE, in_path, in_query};

#[derive(Deserialize)]
struct Next {
    next: Option<String>,
}

#[derive(Deserialize)]
struct Key {
    key: String,
}

in_query!(Next);
in_path!(Key);

#[derive(Deserialize)]
struct Typed {
    #[serde(default)]
    name: String,
    password: Secret,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page(
        "/sign-in",
        Needs::Nothing,
        "Sign in",
        async |call, _: Next| sign_in_form(&call, "", None).await,
    );
    routes.form("/sign-in", Needs::Nothing, "Check a password", sign_in);
    routes.page(
        "/join/{key}",
        Needs::Nothing,
        "An invitation",
        async |call, Key { key }| join_form(&call, &key, "", None).await,
    );
    routes.form("/join/{key}", Needs::Nothing, "Accept it", join);
    routes.form(
        "/sign-out",
        Needs::SignIn,
        "End the session",
        async |call, _: Nothing, _: Nothing| {
            call.catalogue
                .sign_out(call.cookie(SESSION_COOKIE).unwrap_or_default())
                .await?;
            Ok((
                [(SET_COOKIE, call.set_cookie(SESSION_COOKIE, "", 0))],
                Redirect::to("/"),
            )
                .into_response())
        },
    );
}

impl Call {
    pub(super) fn signed_in(&self, key: &Secret, then: Result<Response>) -> Result<Response> {
        Ok((
            AppendHeaders([(
                SET_COOKIE,
                self.set_cookie(SESSION_COOKIE, key.expose(), SESSION_LASTS.as_secs()),
            )]),
            then?,
        )
            .into_response())
    }
}

fn status_of(error: Option<&Error>) -> StatusCode {
    error.map_or(StatusCode::OK, |error| {
        if error.kind == ErrorKind::Throttled {
            StatusCode::TOO_MANY_REQUESTS
        } else {
            StatusCode::BAD_REQUEST
        }
    })
}

async fn sign_in(
    call: Call,
    Next { next }: Next,
    Typed { name, password }: Typed,
) -> Result<Response> {
    // Browsers read `//host` and `/\host` as another site.
    let is_here = |path: &String| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    match call.catalogue.sign_in(&name, &password).await {
        Ok(key) => call.signed_in(
            &key,
            Ok(Redirect::to(next.filter(is_here).as_deref().unwrap_or("/")).into_response()),
        ),
        Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
        Err(error) => sign_in_form(&call, &name, Some(&error)).await,
    }
}

async fn sign_in_form(call: &Call, name: &str, error: Option<&Error>) -> Result<Response> {
    let content = html! {
        .narrow.slim {
            h1 { "Sign in" }
            @if let Some(error) = error { (problem(error)) }
            form.panel.stack method="post" {
                label { "Name" input name="name" value=(name) autocomplete="username" autocapitalize="none" required autofocus; }
                label { "Password" input type="password" name="password" autocomplete="current-password" required; }
                button.primary { "Sign in" }
            }
            p.quiet { "Accounts are by invitation. On a new hub, open the link that " code { "headwater serve" } " printed." }
        }
    };
    Ok((status_of(error), call.page("Sign in", content).await?).into_response())
}

async fn join(call: Call, Key { key }: Key, Typed { name, password }: Typed) -> Result<Response> {
    let is_first = call.catalogue.offer(&key).await?.inviter.is_none();
    match call.catalogue.join(&key, &name, &password).await {
        Ok(session) => call.signed_in(
            &session,
            call.done(
                if is_first { "/reviews" } else { "/" },
                "Welcome. You are signed in.",
            ),
        ),
        Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
        Err(error) => join_form(&call, &key, &name, Some(&error)).await,
    }
}

async fn join_form(call: &Call, key: &str, name: &str, error: Option<&Error>) -> Result<Response> {
    let offer = call.catalogue.offer(key).await?;
    let title = match (&offer.reset, offer.admin) {
        (Some(_), _) => "Choose a new password",
        (None, true) => "Create a super admin",
        (None, false) => "Create your account",
    };
    let content = html! {
        .narrow.slim {
            h1 { (title) }
            @if let Some((team, role)) = offer.namespace.as_ref().zip(offer.role) { p { "You are invited to @" (team) ", as " (role) "." } }
            @if let Some(error) = error { (problem(error)) }
            form.panel.stack method="post" {
                label { "Name" input name="name" value=(offer.reset.as_deref().unwrap_or(name)) readonly[offer.reset.is_some()] autocomplete="username" autocapitalize="none" required autofocus; }
                label { "Password, of 10 characters or more" input type="password" name="password" autocomplete="new-password" minlength="10" required; }
                button.primary { "Continue" }
            }
        }
    };
    Ok((status_of(error), call.page(title, content).await?).into_response())
}
