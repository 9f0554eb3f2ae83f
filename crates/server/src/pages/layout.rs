//! What is around every page, and how one leads to the next.

use axum::http::header::SET_COOKIE;
use axum::response::{AppendHeaders, Html, IntoResponse, Redirect, Response};
use headwater_access::sessions::SESSION_LASTS;
use headwater_core::Secret;
use headwater_hub::review::queue;
use headwater_protocol::Result;
use headwater_protocol::api::Role;
use maud::{DOCTYPE, Markup, html};
use percent_encoding::percent_decode_str;

use super::parts::encoded;
use crate::http::{Call, SESSION_COOKIE};

const NOTICE_COOKIE: &str = "headwater_notice";
const NOTICE_SECONDS: u64 = 60;
const UNDER_REVIEW: [&str; 5] = ["/reviews", "/policy", "/alerts", "/blocks", "/purges"];

impl Call {
    pub(super) async fn page(&self, title: &str, content: Markup) -> Result<Response> {
        let document = self.document(title, self.awaiting_review().await?, content);
        Ok(self.respond(document))
    }

    /// The number beside the Review tab.
    pub(super) async fn awaiting_review(&self) -> Result<u64> {
        if !self.who.has_anywhere(Role::Reviewer) {
            return Ok(0);
        }
        queue::count(&self.store, &self.who).await
    }

    /// Sends a document, and forgets the notice that it shows.
    pub(super) fn respond(&self, document: impl IntoResponse) -> Response {
        let forget = self
            .notice()
            .map(|_| [(SET_COOKIE, self.set_cookie(NOTICE_COOKIE, "", 0))]);
        (forget, Html(document)).into_response()
    }

    /// Goes on to a page, which shows `notice` once.
    pub(super) fn done(&self, path: &str, notice: &str) -> Result<Response> {
        let notice = encoded(&format!("{notice:.300}"));
        let cookie = self.set_cookie(NOTICE_COOKIE, &notice, NOTICE_SECONDS);
        Ok((AppendHeaders([(SET_COOKIE, cookie)]), Redirect::to(path)).into_response())
    }

    pub(super) fn with_session(&self, key: &Secret, response: impl IntoResponse) -> Response {
        let cookie = self.set_cookie(SESSION_COOKIE, key.expose(), SESSION_LASTS.as_secs());
        (AppendHeaders([(SET_COOKIE, cookie)]), response).into_response()
    }

    pub(super) fn set_cookie(&self, name: &str, value: &str, seconds: u64) -> String {
        let secure = match &self.config.public_url {
            Some(url) if url.scheme() == "https" => "; Secure",
            _ => "",
        };
        format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }

    fn notice(&self) -> Option<String> {
        let text = self.cookie(NOTICE_COOKIE).filter(|text| !text.is_empty())?;
        Some(percent_decode_str(text).decode_utf8_lossy().into_owned())
    }

    pub(super) fn document(&self, title: &str, awaiting_review: u64, content: Markup) -> String {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                (head(title))
                body {
                    a.skip href="#main" { "Skip to the content" }
                    (header(self, awaiting_review))
                    main #main {
                        @if let Some(notice) = self.notice() {
                            p.notice role="status" { (notice) }
                        }
                        (content)
                    }
                }
            }
        };
        document.into_string()
    }
}

fn head(title: &str) -> Markup {
    html! {
        head {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            title { (headwater_skill::reveal(title)) " · Headwater" }
            link rel="stylesheet" href="/assets/style.css";
            link rel="icon" href="/assets/icon.svg";
            script type="module" src="/assets/keys.js" {}
        }
    }
}

fn header(call: &Call, awaiting_review: u64) -> Markup {
    html! {
        header.top {
            a.brand href="/" {
                img src="/assets/icon.svg" alt="" width="22" height="22";
                "Headwater"
            }
            (tabs(call, awaiting_review))
            @match call.who.name() {
                Some(name) => a.me href="/account" { (name) },
                None => a.me href="/sign-in" { "Sign in" },
            }
        }
    }
}

fn tabs(call: &Call, awaiting_review: u64) -> Markup {
    let here = call.request.uri.path();
    let tab = |path: &str, name: &str| {
        let is_here = match path {
            "/" => here == "/" || here.starts_with("/skills"),
            "/reviews" => UNDER_REVIEW.iter().any(|page| here.starts_with(page)),
            "/collections" => here.starts_with(path) || here == "/rollout",
            "/teams" => here.starts_with(path) || here == "/tokens",
            _ => here.starts_with(path),
        };
        html! {
            a href=(path) aria-current=[is_here.then_some("page")] {
                (name)
                @if path == "/reviews" && awaiting_review > 0 {
                    " "
                    span.count { (awaiting_review) }
                }
            }
        }
    };
    let who = &call.who;
    html! {
        nav aria-label="Main" {
            (tab("/", "Skills"))
            (tab("/plugins", "Plugins"))
            (tab("/collections", "Collections"))
            @if who.name().is_some() {
                (tab("/requests", "Requests"))
            }
            @if who.has_anywhere(Role::Member) {
                (tab("/reviews", "Review"))
                (tab("/sources", "Sources"))
            }
            @if who.has_anywhere(Role::Owner) {
                (tab("/discovery", "Discovery"))
                (tab("/runs", "Runs"))
            }
            @if who.is_admin() {
                (tab("/overview", "Overview"))
            }
            @if who.name().is_some() {
                (tab("/teams", "Teams"))
            }
            @if who.has_anywhere(Role::Owner) {
                (tab("/audit", "Audit"))
            }
            @if who.is_admin() {
                (tab("/settings", "Settings"))
            }
        }
    }
}
