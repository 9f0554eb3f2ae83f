//! The hub's users, and invitations to become one.

use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{Invitation, NewInvitation, User, UserChange};
use maud::{Markup, html};

use super::forms::{Reason, ignore_enter, reason_field};
use super::parts::{badge, copyable, link, table};
use crate::http::Needs::Admin;
use crate::http::{Call, Name, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.form("/invitations", OWNER, "Make a one-time link", invite);
    routes.form("/users/{name}", Admin, "Promote or disable a user", change);
}

async fn invite(call: Call, _: Nothing, new: NewInvitation) -> Result<Response> {
    let Invitation { url, expires_at } = call.catalogue.invite(&call.who, &new).await?;
    let key = url.expose().rsplit('/').next().unwrap_or_default();
    let content = html! {
        .narrow {
            h1 { "Send this link" }
            p {
                "It works once, and expires " (call.when(expires_at)) ". "
                "It will not be shown again."
            }
            (copyable("The link", &format!("{}/join/{key}", call.base_url())))
            p { (link("/teams", "Back to teams")) }
        }
    };
    call.page("Invitation", content).await
}

async fn change(call: Call, Name { name }: Name, change: UserChange) -> Result<Response> {
    call.catalogue
        .change_user(&call.who, &name, &change)
        .await?;
    call.done("/teams", "Done.")
}

/// The part of the teams' page that only a super admin sees.
pub(super) fn section(call: &Call, users: &[User]) -> Markup {
    html! {
        .heading {
            h2 { "Users" }
            form.actions method="post" action="/invitations" {
                button { "Invite a user" }
                button name="admin" value="true" { "Invite a super admin" }
            }
        }
        (table(&["User", "Joined", ""], users.iter().map(|user| row(call, user))))
    }
}

fn row(call: &Call, user: &User) -> Markup {
    html! {
        tr {
            td {
                b { (user.name) }
                " "
                @if user.admin {
                    (badge("super admin")) " "
                }
                @if user.disabled {
                    (badge("disabled"))
                }
            }
            td { (call.when(user.created_at)) }
            td.tight {
                @if call.who.name.as_ref() != Some(&user.name) {
                    (forms(user))
                }
            }
        }
    }
}

fn forms(user: &User) -> Markup {
    html! {
        .inline {
            form.inline method="post" action={ "/users/" (user.name) } {
                (ignore_enter())
                (reason_field(Reason::Optional))
                button name="admin" value=(!user.admin) {
                    (if user.admin { "Demote" } else { "Make super admin" })
                }
                button.danger name="disabled" value=(!user.disabled) {
                    (if user.disabled { "Enable" } else { "Disable" })
                }
            }
            form method="post" action="/invitations" {
                button name="reset" value=(user.name) { "New password" }
            }
        }
    }
}
