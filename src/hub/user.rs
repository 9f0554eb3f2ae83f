use headwater_protocol::api::{NewInvitation, Role, User, UserChange};

use crate::choice::one_of;
use crate::context::Context;
use crate::output::{Exit, Result, Text};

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
    /// Print a link with which a user can choose a new password
    Reset { name: String },
    /// Make a user a super admin
    Promote(Named),
    /// Make a super admin an ordinary user
    Demote(Named),
    /// Stop a user's password, sessions and tokens from working
    Disable(Named),
    /// Let a disabled user back in
    Enable(Named),
}

#[derive(clap::Args)]
pub struct Named {
    name: String,
    /// Kept in the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let invite = async |new| {
            let invitation = client.invite(&new).await?;
            context.print(&invitation, |text| {
                text.line(invitation.url.expose());
                text.line(format!("It works once, until {}.", invitation.expires_at));
            })
        };
        let (Named { name, reason }, admin, disabled) = match self {
            Self::List => {
                let users = client.users().await?;
                return context.print(&users, |text| list(text, &users));
            }
            Self::Invite { team, role, admin } => {
                return invite(NewInvitation {
                    team,
                    role,
                    admin,
                    reset: None,
                })
                .await;
            }
            Self::Reset { name } => {
                return invite(NewInvitation {
                    reset: Some(name),
                    ..NewInvitation::default()
                })
                .await;
            }
            Self::Promote(user) => (user, Some(true), None),
            Self::Demote(user) => (user, Some(false), None),
            Self::Disable(user) => (user, None, Some(true)),
            Self::Enable(user) => (user, None, Some(false)),
        };
        let user = client
            .change_user(
                &name,
                &UserChange {
                    admin,
                    disabled,
                    reason,
                },
            )
            .await?;
        context.print(&user, |text| list(text, std::slice::from_ref(&user)))
    }
}

fn list(text: &mut Text, users: &[User]) {
    if users.is_empty() {
        text.line(
            "There are no users yet. `headwater user invite --admin` prints a link for the first.",
        );
    }
    for user in users {
        text.row(&[
            &user.name,
            &if user.admin { "super admin" } else { "user" },
            &if user.disabled { "disabled" } else { "" },
        ]);
    }
}
