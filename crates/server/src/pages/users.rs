//! The hub's users.

use axum::response::Response;

use headwater_access::users;
use headwater_protocol::Result;
use headwater_protocol::api::{User, UserChange};
use maud::{Markup, html};

use super::forms::{Reason, ignore_enter, reason_field};
use super::parts::{badge, table};
use crate::http::Needs::Admin;
use crate::http::{Call, Name, Routes};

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
    Ok(html! {
        .heading {
            h2 { "Users" }
            form.actions method="post" action="/invitations" {
                button { "Invite a user" }
                button name="admin" value="true" { "Invite a super admin" }
            }
        }
        (table(&["User", "Joined", ""], users.iter().map(|user| row(call, user))))
    })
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
                @if call.who.name() != Some(&user.name) {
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
