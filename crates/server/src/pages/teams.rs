//! Teams, their members, and for a super admin the users.

use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{
    Invitation, Membership, NewInvitation, Role, Team, User, UserChange, Visibility,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::parts::{badge, copyable, empty, options, reason_field, select, table};
use crate::http::Needs::{Admin, SignIn};
use crate::http::{Call, MEMBER, Name, Nothing, OWNER, Routes};

const ROLES: [Role; 3] = [Role::Member, Role::Reviewer, Role::Owner];

#[derive(Deserialize)]
struct Typed {
    name: String,
    #[serde(default)]
    public: bool,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/teams", SignIn, "Teams and users", list);
    routes.page("/teams/{name}", MEMBER, "A team", show);
    routes.form(
        "/teams",
        Admin,
        "Create a team",
        async |call, _: Nothing, Typed { name, public }| {
            let team = call
                .catalogue
                .create_team(&call.who, &Team { name, public })
                .await?;
            call.done(
                &format!("/teams/{}", team.name),
                &format!("@{} is {}.", team.name, team.audience()),
            )
        },
    );
    routes.form(
        "/teams/{name}",
        OWNER,
        "Give or take a role",
        async |call, Name { name }, change: Membership| {
            call.catalogue.set_member(&call.who, &name, &change).await?;
            call.done(&format!("/teams/{name}"), "Done.")
        },
    );
    routes.form(
        "/teams/{name}/visibility",
        OWNER,
        "Change who sees its skills",
        async |call, Name { name }, Visibility { public }| {
            let team = call
                .catalogue
                .set_visibility(&call.who, &name, public)
                .await?;
            call.done(
                &format!("/teams/{name}"),
                &format!("@{name} is {}.", team.audience()),
            )
        },
    );
    routes.form("/invitations", OWNER, "Make a one-time link", invite);
    routes.form(
        "/users/{name}",
        Admin,
        "Promote or disable a user",
        async |call, Name { name }, change: UserChange| {
            call.catalogue
                .change_user(&call.who, &name, &change)
                .await?;
            call.done("/teams", "Done.")
        },
    );
}

async fn invite(call: Call, _: Nothing, new: NewInvitation) -> Result<Response> {
    let Invitation { url, expires_at } = call.catalogue.invite(&call.who, &new).await?;
    let link = format!(
        "{}/join/{}",
        call.base_url(),
        url.expose().rsplit('/').next().unwrap_or_default()
    );
    let content = html! {
        .narrow {
            h1 { "Send this link" }
            p { "It works once, and expires " (call.when(expires_at)) ". It will not be shown again." }
            (copyable("The link", &link))
            p { a href="/teams" { "Back to teams" } }
        }
    };
    call.page("Invitation", content).await
}

async fn list(call: Call, _: Nothing) -> Result<Response> {
    let teams = call.teams_as(Role::Member).await?;
    let rows = html! {
        @for team in &teams {
            tr data-row { td { a.title href={ "/teams/" (team.name) } { "@" (team.name) } } td { (badge(team.audience())) } td { a href={ "/?namespace=" (team.name) } { "Skills" } } }
        }
    };
    let content = html! {
        h1 { "Teams" }
        @if call.who.is_admin() {
            form.bar.panel method="post" {
                input.wide name="name" placeholder="platform-team" aria-label="Name" required pattern="[a-z0-9]+(-[a-z0-9]+)*" title="Lower-case letters, digits and hyphens";
                label.tick { input type="checkbox" name="public" value="true"; " Public" }
                button.primary { "Create team" }
            }
        }
        @if teams.is_empty() { (empty("You are in no team", html! { "Ask a team's owner to add you. Public skills need no team." })) } @else { (table(&["Team", "Who sees its skills", ""], rows)) }
        @if call.who.is_admin() { (users(&call, &call.catalogue.users(&call.who).await?)) }
    };
    call.page("Teams", content).await
}

fn users(call: &Call, users: &[User]) -> Markup {
    let rows = html! {
        @for user in users {
            tr {
                td { b { (user.name) } " " @if user.admin { (badge("super admin")) " " } @if user.disabled { (badge("disabled")) } }
                td { (call.when(user.created_at)) }
                td.tight {
                    @if call.who.name.as_ref() != Some(&user.name) {
                        .inline {
                            form.inline method="post" action={ "/users/" (user.name) } {
                                button hidden disabled {}
                                (reason_field(false))
                                button name="admin" value=(!user.admin) { @if user.admin { "Demote" } @else { "Make super admin" } }
                                button.danger name="disabled" value=(!user.disabled) { @if user.disabled { "Enable" } @else { "Disable" } }
                            }
                            form method="post" action="/invitations" { button name="reset" value=(user.name) { "New password" } }
                        }
                    }
                }
            }
        }
    };
    html! {
        .heading {
            h2 { "Users" }
            form.actions method="post" action="/invitations" { button { "Invite a user" } button name="admin" value="true" { "Invite a super admin" } }
        }
        (table(&["User", "Joined", ""], rows))
    }
}

async fn show(call: Call, Name { name }: Name) -> Result<Response> {
    let (team, members) = (
        call.catalogue.team(&call.who, &name).await?,
        call.catalogue.members(&call.who, &name).await?,
    );
    let is_owner = call.who.has(&name, Role::Owner);
    let rows = html! {
        @for member in &members {
            tr {
                td { b { (member.user) } }
                td.tight {
                    @if is_owner {
                        form.inline method="post" {
                            input type="hidden" name="user" value=(member.user);
                            (select("role", "Role", Some(&member.role.to_string()), options(ROLES).chain([(String::new(), "no longer a member".into())])))
                            (reason_field(false)) button { "Save" }
                        }
                    } @else { (member.role) }
                }
            }
        }
    };
    let content = html! {
        .heading {
            h1 { "@" (name) " " (badge(team.audience())) }
            @if is_owner {
                form method="post" action={ "/teams/" (name) "/visibility" } {
                    @if team.public { button name="public" value="false" { "Make members-only" } } @else { button name="public" value="true" data-confirm="Let everyone who can reach this hub see its published skills?" { "Make public" } }
                }
            }
        }
        p.lead { "Members install and submit skills. Reviewers also decide what is published. Owners also run the team's sources and membership." }
        @if members.is_empty() { (empty("No members yet", html! { "Add a user by name, or invite someone new." })) } @else { (table(&["Member", "Role"], rows)) }
        @if is_owner {
            .halves {
                form.bar.panel method="post" { input.wide name="user" placeholder="A user's name" aria-label="User" required; (select("role", "Role", None, options(ROLES))) button { "Add" } }
                form.bar.panel method="post" action="/invitations" { input type="hidden" name="team" value=(name); "Someone new, as" (select("role", "Role", None, options(ROLES))) button.primary { "Make an invitation" } }
            }
        }
    };
    call.page(&format!("@{name}"), content).await
}
