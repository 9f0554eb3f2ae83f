//! One-time links: making one, seeing those that still work, and withdrawing one.

use axum::response::Response;
use headwater_access::invitations;
use headwater_protocol::Result;
use headwater_protocol::api::{NewInvitation, OpenInvitation};
use maud::{Markup, html};

use super::parts::{copyable, link, table};
use crate::http::{Call, Id, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.form("/invitations", OWNER, "Make a one-time link", invite);
    routes.form("/invitations/{id}/withdraw", OWNER, "End one", withdraw);
}

async fn invite(call: Call, _: Nothing, new: NewInvitation) -> Result<Response> {
    let invitation = invitations::create(&call.store, &call.who, &new).await?;
    let key = invitation
        .url
        .expose()
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let content = html! {
        .narrow {
            h1 { "Send this link" }
            p {
                "It works once, and expires " (call.when(invitation.expires_at)) ". "
                "It will not be shown again."
            }
            (copyable("The link", &format!("{}/join/{key}", call.base_url())))
            p { (link("/teams", "Back to teams")) }
        }
    };
    call.page("Invitation", content).await
}

async fn withdraw(call: Call, Id { id }: Id, _: Nothing) -> Result<Response> {
    invitations::withdraw(&call.store, &call.who, id).await?;
    call.done("/teams", &format!("Invitation {id} no longer works."))
}

/// The links that the caller could have made, or only those into one team.
pub(super) async fn section(call: &Call, team: Option<&str>) -> Result<Markup> {
    let mut open = invitations::list(&call.store, &call.who).await?;
    open.retain(|invitation| team.is_none() || invitation.team.as_deref() == team);
    let rows = open.iter().map(|invitation| row(call, invitation));
    Ok(html! {
        @if !open.is_empty() {
            h2 { "Open invitations" }
            (table(&["Id", "For", "Made by", "Expires", ""], rows))
        }
    })
}

fn row(call: &Call, invitation: &OpenInvitation) -> Markup {
    let action = format!("/invitations/{}/withdraw", invitation.id);
    html! {
        tr {
            td.quiet { (invitation.id) }
            td {
                (invitation.purpose())
                @if let Some(team) = &invitation.team {
                    " in @" (team)
                }
            }
            td { (invitation.inviter.as_deref().unwrap_or("the hub, when it started")) }
            td { (call.when(invitation.expires_at)) }
            td.tight {
                form method="post" action=(action) {
                    button.danger { "Withdraw" }
                }
            }
        }
    }
}
