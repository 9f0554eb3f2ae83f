//! What is around every page, and how one leads to the next.

use axum::http::header::SET_COOKIE;
use axum::http::{Method, StatusCode};
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use headwater_protocol::api::Role;
use headwater_protocol::{Error, ErrorKind, Result};
use maud::{DOCTYPE, Markup, html};
use percent_encoding::percent_decode_str;

use super::parts::{encoded, prose};
use crate::http::Call;

const NOTICE_COOKIE: &str = "headwater_notice";

impl Call {
    pub(super) async fn page(&self, title: &str, content: Markup) -> Result<Response> {
        let pending = if self.who.has_anywhere(Role::Reviewer) {
            self.catalogue.count_pending(&self.who).await?
        } else {
            0
        };
        Ok(self.frame(title, pending, content))
    }

    /// Goes on to a page, which shows `notice` once.
    pub(super) fn done(&self, path: &str, notice: &str) -> Result<Response> {
        let notice = self.set_cookie(NOTICE_COOKIE, &encoded(&format!("{notice:.300}")), 60);
        Ok((AppendHeaders([(SET_COOKIE, notice)]), Redirect::to(path)).into_response())
    }

    pub(super) fn set_cookie(&self, name: &str, value: &str, seconds: u64) -> String {
        let is_https = self
            .config
            .public_url
            .as_ref()
            .is_some_and(|url| url.scheme() == "https");
        format!(
            "{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{}",
            if is_https { "; Secure" } else { "" }
        )
    }

    fn frame(&self, title: &str, pending: u64, content: Markup) -> Response {
        let (who, here) = (&self.who, self.request.uri.path());
        let in_a_team = who.has_anywhere(Role::Member);
        let tabs = [
            ("/", "Skills", true),
            ("/collections", "Collections", true),
            ("/reviews", "Review", in_a_team),
            ("/sources", "Sources", in_a_team),
            ("/discovery", "Discovery", who.has_anywhere(Role::Owner)),
            ("/runs", "Runs", who.has_anywhere(Role::Owner)),
            ("/overview", "Overview", who.is_admin()),
            ("/teams", "Teams", who.name.is_some()),
            ("/audit", "Audit", who.has_anywhere(Role::Owner)),
            ("/settings", "Settings", who.is_admin()),
        ];
        let is_here = |path: &str| {
            if path == "/" {
                here == "/" || here.starts_with("/skills")
            } else {
                here.starts_with(path)
            }
        };
        let notice = self
            .cookie(NOTICE_COOKIE)
            .filter(|text| !text.is_empty())
            .map(|text| percent_decode_str(text).decode_utf8_lossy());
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (headwater_skill::reveal(title)) " · Headwater" }
                    link rel="stylesheet" href="/assets/style.css";
                    link rel="icon" href="/assets/icon.svg";
                    script type="module" src="/assets/keys.js" {}
                }
                body {
                    a.skip href="#main" { "Skip to the content" }
                    header.top {
                        a.brand href="/" { img src="/assets/icon.svg" alt="" width="22" height="22"; "Headwater" }
                        nav aria-label="Main" {
                            @for (path, name, _) in tabs.iter().filter(|tab| tab.2) {
                                a href=(path) aria-current=[is_here(path).then_some("page")] {
                                    (name) @if *path == "/reviews" && pending > 0 { " " span.count { (pending) } }
                                }
                            }
                        }
                        @match &who.name {
                            Some(name) => a.me href="/account" { (name) },
                            None => a.me href="/sign-in" { "Sign in" },
                        }
                    }
                    main #main {
                        @if let Some(notice) = &notice { p.notice role="status" { (notice) } }
                        (content)
                    }
                }
            }
        };
        let clear = notice.map(|_| [(SET_COOKIE, self.set_cookie(NOTICE_COOKIE, "", 0))]);
        (clear, Html(page.into_string())).into_response()
    }
}

pub(crate) fn refusal(call: &Call, status: StatusCode, error: &Error) -> Response {
    let is_a_look = call.request.method == Method::GET;
    let here = call
        .request
        .uri
        .path_and_query()
        .filter(|_| is_a_look)
        .map_or("/", |here| here.as_str());
    let sign_in = format!("/sign-in?next={}", encoded(here));
    if error.kind == ErrorKind::Unauthorized && call.header("authorization").is_none() {
        return Redirect::to(&sign_in).into_response();
    }
    let title = if status == StatusCode::NOT_FOUND {
        "Not found"
    } else if is_a_look {
        "This page cannot be shown"
    } else {
        "Nothing was changed"
    };
    let content = html! {
        .narrow {
            h1 { (title) }
            (problem(error))
            p.actions {
                button type="button" data-back { "Go back" }
                @if call.who.name.is_none() { a.button href=(sign_in) { "Sign in" } }
            }
        }
    };
    (status, call.frame(title, 0, content)).into_response()
}

pub(super) fn problem(error: &Error) -> Markup {
    html! {
        .problem role="alert" {
            p { (prose(&error.message)) "." }
            @if let Some(hint) = &error.hint { p { (prose(&hint.replace(", with --reason TEXT", "").replace(", with --reason", ""))) "." } }
        }
    }
}
