use headwater_protocol::api::{Membership, Role, Team};

use crate::choice::one_of;
use crate::context::Context;
use crate::output::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the namespaces that you can see
    List,
    /// Change who sees a team's skills
    Set {
        name: String,
        #[arg(long, required_unless_present = "members_only")]
        public: bool,
        #[arg(long, conflicts_with = "public")]
        members_only: bool,
    },
    /// Create a team
    Create {
        name: String,
        /// Let everyone see its published skills, not only its members
        #[arg(long)]
        public: bool,
    },
    /// List a team's members
    Members { team: String },
    /// Add a user to a team, or change their role
    Add {
        #[command(flatten)]
        change: Change,
        /// What they may do
        #[arg(long, default_value = "member", value_parser = one_of::<Role>())]
        role: Role,
    },
    /// Take a user out of a team
    Remove(Change),
}

#[derive(clap::Args)]
pub struct Change {
    team: String,
    user: String,
    /// Kept in the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let members = match self {
            Self::List => {
                let teams = client.teams().await?;
                return context.print(&teams, |text| {
                    teams
                        .iter()
                        .for_each(|team| text.row(&[&format!("@{}", team.name), &team.audience()]))
                });
            }
            Self::Create { ref name, public }
            | Self::Set {
                ref name, public, ..
            } => {
                let team = match self {
                    Self::Set { .. } => client.set_visibility(name, public).await?,
                    _ => {
                        client
                            .create_team(&Team {
                                name: name.clone(),
                                public,
                            })
                            .await?
                    }
                };
                return context.print(&team, |text| {
                    text.line(format!("@{} is {}.", team.name, team.audience()))
                });
            }
            Self::Members { team } => client.members(&team).await?,
            Self::Add {
                change: Change { team, user, reason },
                role,
            } => {
                client
                    .set_member(
                        &team,
                        &Membership {
                            user,
                            role: Some(role),
                            reason,
                        },
                    )
                    .await?
            }
            Self::Remove(Change { team, user, reason }) => {
                client
                    .set_member(
                        &team,
                        &Membership {
                            user,
                            role: None,
                            reason,
                        },
                    )
                    .await?
            }
        };
        context.print(&members, |text| {
            if members.is_empty() {
                text.line(
                    "It has no members. Invite one with `headwater user invite --team TEAM`.",
                );
            }
            members
                .iter()
                .for_each(|member| text.row(&[&member.user, &member.role]));
        })
    }
}
