//! Teams and their members.

use axum::response::Response;
use headwater_access::teams::{PRIVATE_NAMESPACE, PUBLIC_NAMESPACE};
use headwater_access::{members, services, teams};
use headwater_hub::operations;
use headwater_protocol::Result;
use headwater_protocol::api::{
    self, Member, Membership, NewService, RenameTeam, Role, Team, Visibility,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::forms::{Choice, Reason, hidden_field, ignore_enter, reason_field, select};
use super::parts::{badge, empty, link, table};
use super::{invitations, tokens, users};
use crate::http::Needs::{Admin, SignIn};
use crate::http::{Call, MEMBER, Name, Nothing, OWNER, Routes};

const ROLES: [Role; 3] = [Role::Member, Role::Reviewer, Role::Owner];

#[derive(Deserialize)]
struct CreateForm {
    name: String,
    #[serde(default)]
    public: bool,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/teams", SignIn, "Teams and users", list);
    routes.page("/teams/{name}", MEMBER, "A team", show);
    routes.form("/teams", Admin, "Create a team", create);
    routes.form("/teams/{name}", OWNER, "Give or take a role", set_member);
    routes.form(
        "/teams/{name}/visibility",
        OWNER,
        "Change who sees its skills",
        set_visibility,
    );
    routes.form("/teams/{name}/rename", Admin, "Rename it", rename);
    routes.form("/teams/{name}/delete", Admin, "Delete it", delete);
    routes.form(
        "/services",
        OWNER,
        "Create a service account",
        create_service,
    );
}

async fn create(call: Call, _: Nothing, form: CreateForm) -> Result<Response> {
    let team = Team {
        name: form.name,
        public: form.public,
    };
    let team = teams::create(&call.store, &call.who, &team).await?;
    tell_audience(&call, &team)
}

async fn set_member(call: Call, Name { name }: Name, change: Membership) -> Result<Response> {
    members::change(&call.store, &call.who, &name, &change).await?;
    call.done(&format!("/teams/{name}"), "Done.")
}

async fn set_visibility(call: Call, Name { name }: Name, form: Visibility) -> Result<Response> {
    let team = teams::set_visibility(&call.store, &call.who, &name, form.public).await?;
    tell_audience(&call, &team)
}

async fn rename(call: Call, Name { name }: Name, to: RenameTeam) -> Result<Response> {
    let team = operations::teams::rename(&call.store, &call.who, &name, &to).await?;
    let notice = match team.name == name {
        true => "That is its name already.".into(),
        false => format!(
            "@{name} is now @{}. What people have installed goes on updating.",
            team.name
        ),
    };
    call.done(&format!("/teams/{}", team.name), &notice)
}

async fn delete(call: Call, Name { name }: Name, why: api::Reason) -> Result<Response> {
    operations::teams::delete(&call.store, &call.who, &name, &why).await?;
    call.done("/teams", &format!("@{name} is deleted."))
}

async fn create_service(call: Call, _: Nothing, new: NewService) -> Result<Response> {
    let service = services::create(&call.store, &call.who, &new).await?;
    let notice = format!(
        "{} is a service account. Make a token for it.",
        service.name
    );
    call.done(&tokens::path_of(&service.name), &notice)
}

fn tell_audience(call: &Call, team: &Team) -> Result<Response> {
    let notice = format!("@{} is {}.", team.name, team.audience());
    call.done(&format!("/teams/{}", team.name), &notice)
}

async fn list(call: Call, _: Nothing) -> Result<Response> {
    let teams = call.teams_as(Role::Member).await?;
    let content = html! {
        h1 { "Teams" }
        @if call.who.is_admin() {
            (create_form())
        }
        @if teams.is_empty() {
            (empty("You are in no team", html! {
                "Ask a team's owner to add you. Public skills need no team."
            }))
        } @else {
            (table(&["Team", "Who sees its skills", ""], teams.iter().map(team_row)))
        }
        @if call.who.is_admin() {
            (users::section(&call).await?)
        }
        @if call.who.has_anywhere(Role::Owner) {
            (invitations::section(&call, None).await?)
        }
    };
    call.page("Teams", content).await
}

fn create_form() -> Markup {
    html! {
        form.bar.panel method="post" {
            input.wide name="name" placeholder="platform-team" aria-label="Name" required
                pattern="[a-z0-9]+(-[a-z0-9]+)*" title="Lower-case letters, digits and hyphens";
            label.tick {
                input type="checkbox" name="public" value="true";
                " Public"
            }
            button.primary { "Create team" }
        }
    }
}

fn team_row(team: &Team) -> Markup {
    html! {
        tr data-row {
            td {
                a.title href={ "/teams/" (team.name) } { "@" (team.name) }
            }
            td { (badge(team.audience())) }
            td {
                a href={ "/?namespace=" (team.name) } { "Skills" }
            }
        }
    }
}

async fn show(call: Call, Name { name }: Name) -> Result<Response> {
    let team = teams::follow(&call.store, &call.who, &name).await?;
    if team.name != name {
        return call.done(
            &format!("/teams/{}", team.name),
            &format!("@{name} is now @{}.", team.name),
        );
    }
    let may_invite = headwater_access::invitations::can_be_made_by(&call.store, &call.who).await?;
    let is_built_in = [PUBLIC_NAMESPACE, PRIVATE_NAMESPACE].contains(&&*name);
    let members = members::list(&call.store, &call.who, &name).await?;
    let is_owner = call.who.has(&name, Role::Owner);
    let rows = members
        .iter()
        .map(|member| member_row(member, &name, is_owner));
    let content = html! {
        .heading {
            h1 { "@" (name) " " (badge(team.audience())) }
            @if is_owner {
                (visibility_form(&team))
            }
        }
        p.lead {
            "Members install and submit skills. Reviewers also decide what is published. "
            "Owners also run the team's sources and membership."
        }
        @if members.is_empty() {
            (empty("No members yet", html! { "Add a user by name, or invite someone new." }))
        } @else {
            (table(&["Member", "Role"], rows))
        }
        @if is_owner {
            (new_member_forms(&team, may_invite))
            (invitations::section(&call, Some(&name)).await?)
            (service_form(&team))
        }
        @if call.who.is_admin() && !is_built_in {
            (name_forms(&team))
        }
    };
    call.page(&format!("@{name}"), content).await
}

fn visibility_form(team: &Team) -> Markup {
    const QUESTION: &str = "Let everyone who can reach this hub see its published skills?";
    html! {
        form method="post" action={ "/teams/" (team.name) "/visibility" } {
            @if team.public {
                button name="public" value="false" { "Make members-only" }
            } @else {
                button name="public" value="true" data-confirm=(QUESTION) { "Make public" }
            }
        }
    }
}

fn roles() -> impl Iterator<Item = Choice> {
    ROLES.into_iter().map(Choice::plain)
}

fn member_row(member: &Member, team: &str, may_change: bool) -> Markup {
    // The menu is of the role that is given by name.
    let (given, without) = match member.by_group {
        Some(_) => (member.also_given, "only by their groups"),
        None => (Some(member.role), "no longer a member"),
    };
    let is_of_use = |role: &Role| Some(*role) >= member.by_group || Some(*role) == given;
    let choices = ROLES.into_iter().filter(is_of_use).map(Choice::plain);
    let choices = choices.chain([Choice::none(without)]);
    let chosen = given.map(|role| role.to_string()).unwrap_or_default();
    html! {
        tr {
            td {
                b { (member.user) }
                @for remark in member.remarks() {
                    " " (badge(remark))
                }
                @if may_change && member.service_of.as_deref() == Some(team) {
                    " " (link(&tokens::path_of(&member.user), "Tokens"))
                }
            }
            td.tight {
                @if may_change {
                    form.inline method="post" {
                        (hidden_field("user", &member.user))
                        (select("role", "Role", Some(&chosen), choices))
                        (reason_field(Reason::Optional))
                        button { "Save" }
                    }
                } @else {
                    (member.role)
                }
            }
        }
    }
}

fn new_member_forms(team: &Team, may_invite: bool) -> Markup {
    html! {
        .halves {
            form.bar.panel method="post" {
                input.wide name="user" placeholder="A user's name" aria-label="User" required;
                (select("role", "Role", None, roles()))
                (hidden_field("only_if_new", "true"))
                button { "Add" }
            }
            @if may_invite {
                form.bar.panel method="post" action="/invitations" {
                    (hidden_field("team", &team.name))
                    "Someone new, as"
                    (select("role", "Role", None, roles()))
                    button.primary { "Make an invitation" }
                }
            }
        }
    }
}

fn service_form(team: &Team) -> Markup {
    html! {
        h2 { "A service account" }
        p.quiet { "For CI. It belongs to the team, so its tokens go on working when people leave." }
        form.bar.panel method="post" action="/services" {
            (hidden_field("team", &team.name))
            input.wide name="name" placeholder={ (team.name) "-ci" } aria-label="Its name" required;
            (select("role", "Its role", None, roles()))
            button { "Create service account" }
        }
    }
}

fn name_forms(team: &Team) -> Markup {
    const QUESTION: &str = "Delete this team? Its members lose their roles, \
        and its service accounts are disabled.";
    html! {
        h2 { "Rename or delete" }
        p.quiet { "An old name goes on leading to the team. Only an empty team can be deleted." }
        .halves {
            form.bar.panel method="post" action={ "/teams/" (team.name) "/rename" } {
                input.wide name="name" value=(team.name) aria-label="New name" required;
                button { "Rename" }
            }
            form.bar.panel method="post" action={ "/teams/" (team.name) "/delete" } {
                (ignore_enter())
                (reason_field(Reason::Optional))
                button.danger data-confirm=(QUESTION) { "Delete team" }
            }
        }
    }
}
