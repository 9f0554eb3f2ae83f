//! `user`: accounts and invitations.

use headwater_core::Clock;
use headwater_protocol::api::{NewInvitation, NewService, OpenInvitation, Role, User, UserChange};

use crate::choice::one_of;
use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Result, Text};

/// The commands under `user`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the users
    List,
    /// Print a link with which one person can make an account
    Invite {
        #[arg(long)]
        team: Option<String>,
        /// Their role in that team [default: member]
        #[arg(long, requires = "team", value_parser = one_of::<Role>())]
        role: Option<Role>,
        /// Make them a super admin
        #[arg(long)]
        admin: bool,
    },
    /// Create a service account, which belongs to a team and has only tokens
    Create {
        name: String,
        /// People come by `user invite`, or by single sign-on
        #[arg(long, required = true)]
        service: bool,
        /// Its team [default: the one that you own, or `local` for a super admin]
        #[arg(long, alias = "namespace")]
        team: Option<String>,
        /// Its role there [default: member]
        #[arg(long, value_parser = one_of::<Role>())]
        role: Option<Role>,
    },
    /// Print a link with which a user can choose a new password
    ///
    /// While passwords are on, using it unlinks their account from single sign-on.
    Reset { name: String },
    /// List the links that still work
    Invitations,
    /// Stop a link from working
    Withdraw {
        /// As `user invitations` gives it
        id: i64,
    },
    /// Make a user a super admin
    Promote(Named),
    /// Make a super admin an ordinary user
    Demote(Named),
    /// Keep a user out, and end their sessions and tokens
    Disable(Named),
    /// Let a disabled user back in
    Enable(Named),
}

/// A user, as it was typed.
#[derive(clap::Args)]
pub struct Named {
    name: String,
    /// Kept in the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Invite { .. } | Self::Create { .. } => IfAbsent::Create,
            Self::List
            | Self::Reset { .. }
            | Self::Invitations
            | Self::Withdraw { .. }
            | Self::Promote(_)
            | Self::Demote(_)
            | Self::Disable(_)
            | Self::Enable(_) => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let invite = async |new| {
            let invitation = client.invite(&new).await?;
            context.print(&invitation, |text| {
                text.line(invitation.url.expose());
                text.line(format!("It works once, until {}.", invitation.expires_at));
            })
        };
        let change = async |Named { name, reason }, edit: fn(&mut UserChange)| {
            let mut change = UserChange {
                reason,
                ..UserChange::default()
            };
            edit(&mut change);
            let user = client.change_user(&name, &change).await?;
            context.print(&user, |text| list(text, std::slice::from_ref(&user)))
        };
        match self {
            Self::List => {
                let users = client.users().await?;
                context.print(&users, |text| list(text, &users))
            }
            Self::Invite { team, role, admin } => {
                let new = NewInvitation {
                    team,
                    role,
                    admin,
                    reset: None,
                };
                invite(new).await
            }
            Self::Create {
                name, team, role, ..
            } => {
                let service = client
                    .create_service(&NewService { name, team, role })
                    .await?;
                context.print(&service, |text| {
                    let (name, team) = (&service.name, service.service_of.as_deref());
                    text.line(format!(
                        "{name} is a service account of @{}.",
                        team.unwrap_or_default()
                    ));
                    text.line(format!(
                        "Make it a token with `headwater token create NAME --user {name}`."
                    ));
                })
            }
            Self::Reset { name } => {
                let new = NewInvitation {
                    reset: Some(name),
                    ..NewInvitation::default()
                };
                invite(new).await
            }
            Self::Invitations => {
                let open = client.invitations().await?;
                context.print(&open, |text| list_invitations(text, &open))
            }
            Self::Withdraw { id } => {
                client.withdraw_invitation(id).await?;
                let withdrawn = serde_json::json!({ "withdrawn": id });
                context.print(&withdrawn, |text| {
                    text.line(format!("Invitation {id} no longer works."))
                })
            }
            Self::Promote(user) => change(user, |to| to.admin = Some(true)).await,
            Self::Demote(user) => change(user, |to| to.admin = Some(false)).await,
            Self::Disable(user) => change(user, |to| to.disabled = Some(true)).await,
            Self::Enable(user) => change(user, |to| to.disabled = Some(false)).await,
        }
    }
}

fn list_invitations(text: &mut Text, open: &[OpenInvitation]) {
    if open.is_empty() {
        return text.line("No invitation is open.");
    }
    text.headings(&["ID", "FOR", "TEAM", "BY", "EXPIRES"]);
    for invitation in open {
        let team = invitation.team.as_ref().map(|team| format!("@{team}"));
        text.row(&[
            &invitation.id,
            &invitation.purpose(),
            &team.unwrap_or_default(),
            &invitation.inviter.as_deref().unwrap_or("(first start)"),
            &invitation.expires_at,
        ]);
    }
}

fn list(text: &mut Text, users: &[User]) {
    if users.is_empty() {
        text.line(
            "There are no users yet. `headwater user invite --admin` prints a link for the first.",
        );
    }
    let now = Clock::system().now();
    for user in users {
        let kind = match &user.service_of {
            Some(team) => format!("service account of @{team}"),
            None if user.admin => "super admin".into(),
            None => "user".into(),
        };
        let vouched = match user.vouched_until {
            Some(until) if until > now => "single sign-on",
            Some(_) => "single sign-on, lapsed",
            None => "",
        };
        text.row(&[
            &user.name,
            &kind,
            &if user.disabled { "disabled" } else { "" },
            &vouched,
            &user.groups.join(", "),
        ]);
    }
}
