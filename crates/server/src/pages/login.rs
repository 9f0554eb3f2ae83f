//! Letting a command line in: the page that `headwater login` sends people to.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use headwater_access::logins::{self, Verdict, Waiting};
use headwater_protocol::api::Scope;
use headwater_protocol::{Error, ErrorKind, Result};
use maud::{Markup, html};
use serde::Deserialize;

use super::forms::{hidden_field, ignore_enter};
use super::parts::{fact, prose, text};
use super::refusal::problem;
use crate::http::Needs::SignIn;
use crate::http::{Call, Nothing, Routes, in_query};

#[derive(Deserialize)]
struct Code {
    code: Option<String>,
}

in_query!(Code);

#[derive(Deserialize)]
struct Answer {
    code: String,
    verdict: Verdict,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page(
        "/login",
        SignIn,
        "A command line that asks to be let in",
        show,
    );
    routes.form("/login", SignIn, "Approve or deny it", decide);
}

async fn show(call: Call, Code { code }: Code) -> Result<Response> {
    let Some(code) = code else {
        return call.page("Login", code_form("", None)).await;
    };
    match logins::waiting(&call.store, &call.who, &code).await {
        Ok(login) => call.page("Login", question(&call, &login)).await,
        Err(error) if error.kind == ErrorKind::NotFound => {
            let page = call.page("Login", code_form(&code, Some(&error))).await?;
            Ok((StatusCode::NOT_FOUND, page).into_response())
        }
        Err(error) => Err(error),
    }
}

async fn decide(call: Call, _: Nothing, answer: Answer) -> Result<Response> {
    logins::decide(&call.store, &call.who, &answer.code, answer.verdict).await?;
    let notice = match answer.verdict {
        Verdict::Approved => "The login is approved. Go back to your terminal.",
        Verdict::Denied => "The login is denied.",
    };
    call.done("/", notice)
}

fn code_form(typed: &str, error: Option<&Error>) -> Markup {
    html! {
        .narrow.slim {
            h1 { "Let a command line in" }
            @if let Some(error) = error {
                (problem(error))
            }
            form.panel.stack {
                label {
                    "The code in your terminal"
                    input name="code" value=(typed) autocomplete="off" autocapitalize="characters"
                        spellcheck="false" required autofocus;
                }
                button.primary { "Continue" }
            }
        }
    }
}

fn question(call: &Call, login: &Waiting) -> Markup {
    let may = match login.scope {
        Scope::Read => "Look and install",
        Scope::Publish => "Install and submit skills",
        Scope::Review => "Install, submit and review skills",
        Scope::Full => "Do all that you may",
    };
    html! {
        .narrow.slim {
            h1 { "Let a command line in?" }
            p {
                (prose("Approve only if you have just run `headwater login`, and it shows this code. "))
                "If someone sent you this link, they would get your access."
            }
            form.panel.stack method="post" action="/login" {
                (ignore_enter())
                (hidden_field("code", &login.code))
                dl {
                    (fact("Code", html! { b { code { (login.code) } } }))
                    (fact("Says it is", text(&login.machine)))
                    (fact("Acts as", text(call.who.name().unwrap_or_default())))
                    (fact("May", text(may)))
                    (fact("Expires", call.when(login.expires_at)))
                }
                .actions {
                    button.primary name="verdict" value=(Verdict::Approved) { "Approve" }
                    button name="verdict" value=(Verdict::Denied) { "Deny" }
                }
            }
        }
    }
}
