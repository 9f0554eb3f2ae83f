//! The hub's users.

use axum::response::Response;

use headwater_access::users;
use headwater_protocol::Result;
use headwater_protocol::api::{User, UserChange};
use maud::{Markup, html};

use super::forms::{Reason, ignore_enter, reason_field};
use super::parts::{badge, link, table, text};
use super::tokens;
use crate::http::Needs::Admin;
use crate::http::{Call, Name, Routes};

const PROMOTES: &str = "Let this user do everything, in every team?";
const DISABLES: &str = "Disable this user? Their tokens end for good.";
const UNLINKS: &str = "Using the link unlinks this account from the identity provider. Make it?";

pub(super) fn routes(routes: &mut Routes) {
    routes.form("/users/{name}", Admin, "Promote or disable a user", change);
}

async fn change(call: Call, Name { name }: Name, change: UserChange) -> Result<Response> {
    users::change(&call.store, &call.who, &name, &change).await?;
    call.done("/teams", "Done.")
}

/// The part of the teams' page that only a super admin sees.
pub(super) async fn section(call: &Call) -> Result<Markup> {
    let users = users::list(&call.store, &call.who).await?;
    let has_passwords = call.ways_in().await?.has_passwords;
    let rows = users.iter().map(|user| row(call, user, has_passwords));
    Ok(html! {
        .heading {
            h2 { "Users" }
            form.actions method="post" action="/invitations" {
                a.button href="/tokens" { "Everyone's tokens" }
                @if has_passwords {
                    button { "Invite a user" }
                    button name="admin" value="true" { "Invite a super admin" }
                }
            }
        }
        (table(&["User", "Joined", "", ""], rows))
    })
}

fn row(call: &Call, user: &User, has_passwords: bool) -> Markup {
    html! {
        tr {
            td {
                b { (user.name) }
                " "
                @if user.admin {
                    (badge("super admin")) " "
                }
                @if let Some(team) = &user.service_of {
                    (badge(format!("service of @{team}"))) " "
                }
                @match user.vouched_until {
                    Some(until) if until > call.clock.now() => { (badge("single sign-on")) " " },
                    Some(_) => { (badge("lapsed")) " " },
                    None => {},
                }
                @if user.disabled {
                    (badge("disabled"))
                }
                @if !user.groups.is_empty() {
                    p.quiet { "Groups: " (text(&user.groups.join(", "))) }
                }
            }
            td { (call.when(user.created_at)) }
            td { (link(&tokens::path_of(&user.name), "Tokens")) }
            td.tight {
                @if call.who.name() != Some(&user.name) {
                    (forms(user, has_passwords))
                }
            }
        }
    }
}

fn forms(user: &User, has_passwords: bool) -> Markup {
    let is_a_person = user.service_of.is_none();
    html! {
        .inline {
            form.inline method="post" action={ "/users/" (user.name) } {
                (ignore_enter())
                (reason_field(Reason::Optional))
                @if user.disabled {
                    button name="disabled" value="false" { "Enable" }
                } @else {
                    @if user.admin {
                        button name="admin" value="false" { "Demote" }
                    } @else if is_a_person {
                        button name="admin" value="true" data-confirm=(PROMOTES) { "Make super admin" }
                    }
                    button.danger name="disabled" value="true" data-confirm=(DISABLES) { "Disable" }
                }
            }
            @if is_a_person && has_passwords && !user.disabled {
                form method="post" action="/invitations" {
                    button name="reset" value=(user.name)
                        data-confirm=[user.vouched_until.map(|_| UNLINKS)] { "New password" }
                }
            }
        }
    }
}
