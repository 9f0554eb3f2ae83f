//! Making, listing and ending tokens.

use axum::response::Response;
use headwater_access::{services, tokens};
use headwater_protocol::Result;
use headwater_protocol::api::{NewToken, Scope, Team, Token, TokenFilter};
use maud::{Markup, html};

use super::forms::{Choice, hidden_field, select, team_filter};
use super::parts::{self, badge, copyable, empty, encoded, link, text};
use crate::http::Needs::SignIn;
use crate::http::{Call, Id, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/tokens", OWNER, "The tokens that you can end", list);
    routes.form("/account/tokens", SignIn, "Make a token", create_token);
    routes.form("/account/tokens/{id}", SignIn, "End one", revoke_token);
}

/// The page of one user's tokens.
pub(super) fn path_of(user: &str) -> String {
    format!("/tokens?user={}", encoded(user))
}

async fn list(call: Call, filter: TokenFilter) -> Result<Response> {
    let tokens = tokens::list(&call.store, &call.who, &filter).await?;
    let mut service = None;
    if let Some(name) = filter.user.as_deref() {
        service = services::is_owned(&call.store, &call.who, name)
            .await?
            .then_some(name);
    }
    let content = html! {
        .heading {
            h1 { "Tokens" }
            form.inline {
                input type="search" name="user" value=[&filter.user] placeholder="A user's name"
                    aria-label="User";
                button { "Filter" }
            }
        }
        @if service.is_some() {
            (form(&[], service))
        }
        @if tokens.is_empty() {
            (empty("No tokens", html! {
                "Owners see those of their teams' service accounts, and super admins see everyone's."
            }))
        } @else {
            (table(&call, &tokens))
        }
    };
    call.page("Tokens", content).await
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
            @match &new.user {
                Some(user) => p { (link(&path_of(user), "Back to its tokens")) },
                None => p { (link("/account", "Back to your account")) },
            }
        }
    };
    call.page("New token", content).await
}

/// The form names the holder, if that is someone else.
async fn revoke_token(call: Call, Id { id }: Id, holder: TokenFilter) -> Result<Response> {
    tokens::revoke(&call.store, &call.who, id).await?;
    let page = holder.user.map_or("/account".into(), |user| path_of(&user));
    call.done(&page, "The token no longer works.")
}

/// For the caller, or else for a service account.
pub(super) fn form(teams: &[Team], service: Option<&str>) -> Markup {
    let scopes = [Scope::Read, Scope::Publish, Scope::Review, Scope::Full].map(Choice::plain);
    let lifetimes = [7, 30, 90, 365].map(|days| Choice::new(days, format!("{days} days")));
    html! {
        form.bar.panel method="post" action="/account/tokens" {
            input.wide name="name" placeholder="What it is for" aria-label="Name" required;
            (select("scope", "Scope", None, scopes))
            @match service {
                Some(name) => (hidden_field("user", name)),
                None => (team_filter(teams, "All my teams", None)),
            }
            (select("days", "Lifetime", Some("90"), lifetimes))
            button.primary { "Create token" }
        }
    }
}

pub(super) fn table(call: &Call, tokens: &[Token]) -> Markup {
    let headings = [
        "Name",
        "User",
        "Scope",
        "Reaches",
        "Last used",
        "Expires",
        "",
    ];
    parts::table(&headings, tokens.iter().map(|token| row(call, token)))
}

fn row(call: &Call, token: &Token) -> Markup {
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
                    "all its user's teams"
                }
            }
            td {
                @match token.last_used_at {
                    Some(time) => (call.when(time)),
                    None => "never",
                }
            }
            td { (call.when(token.expires_at)) }
            td.tight {
                form method="post" action={ "/account/tokens/" (token.id) } {
                    @if token.user.as_deref() != call.who.name() {
                        (hidden_field("user", token.user.as_deref().unwrap_or("operator")))
                    }
                    button.danger { "Revoke" }
                }
            }
        }
    }
}
