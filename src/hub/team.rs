//! `team`: namespaces and their members.

use headwater_protocol::api::{Member, Membership, Reason, RenameTeam, Role, Team, namespace_name};

use crate::choice::one_of;
use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Result, Text};

/// The commands under `team`.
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
    /// Give a team another name; the old one goes on leading to it
    Rename {
        name: String,
        new: String,
        /// Kept in the audit log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Delete a team that has no skills, sources, collections or blocks
    Delete {
        name: String,
        /// Kept in the audit log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// List a team's members
    Members { team: String },
    /// Add a user to a team, or change their role
    Add {
        #[command(flatten)]
        change: Change,
        /// What they may do [default: member, for someone who is not in the team]
        #[arg(long, value_parser = one_of::<Role>())]
        role: Option<Role>,
    },
    /// Take a user out of a team
    Remove(Change),
}

/// A user whose place in a team changes.
#[derive(clap::Args)]
pub struct Change {
    team: String,
    user: String,
    /// Kept in the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Change {
    fn to_no_role(&self) -> Membership {
        Membership {
            user: self.user.clone(),
            role: None,
            only_if_new: false,
            reason: self.reason.clone(),
        }
    }
}

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Create { .. } | Self::Set { .. } => IfAbsent::Create,
            Self::List
            | Self::Rename { .. }
            | Self::Delete { .. }
            | Self::Members { .. }
            | Self::Add { .. }
            | Self::Remove(_) => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let tell_audience = |team: Team| {
            context.print(&team, |text| {
                text.line(format!("@{} is {}.", team.name, team.audience()))
            })
        };
        let send = async |team: &str, membership| {
            let members = client.set_member(team, &membership).await?;
            context.print(&members, |text| list_members(text, &members))
        };
        match self {
            Self::List => {
                let teams = client.teams().await?;
                context.print(&teams, |text| list(text, &teams))
            }
            Self::Create { name, public } => {
                tell_audience(client.create_team(&Team { name, public }).await?)
            }
            Self::Set { name, public, .. } => {
                tell_audience(client.set_visibility(&name, public).await?)
            }
            Self::Rename { name, new, reason } => {
                let team = client
                    .rename_team(&name, &RenameTeam { name: new, reason })
                    .await?;
                context.print(&team, |text| {
                    text.line(format!(
                        "It is now @{}. What people have installed goes on updating.",
                        team.name
                    ))
                })
            }
            Self::Delete { name, reason } => {
                client.delete_team(&name, &Reason { reason }).await?;
                let name = namespace_name(&name);
                context.print(&serde_json::json!({ "deleted": name }), |text| {
                    text.line(format!("@{name} is deleted."))
                })
            }
            Self::Members { team } => {
                let members = client.members(&team).await?;
                context.print(&members, |text| list_members(text, &members))
            }
            Self::Add { change, role } => {
                let membership = Membership {
                    role: Some(role.unwrap_or(Role::Member)),
                    // Only a role that was asked for may replace the one that they have.
                    only_if_new: role.is_none(),
                    ..change.to_no_role()
                };
                send(&change.team, membership).await
            }
            Self::Remove(change) => send(&change.team, change.to_no_role()).await,
        }
    }
}

fn list(text: &mut Text, teams: &[Team]) {
    for team in teams {
        text.row(&[&format!("@{}", team.name), &team.audience()]);
    }
}

fn list_members(text: &mut Text, members: &[Member]) {
    if members.is_empty() {
        text.line("It has no members. Invite one with `headwater user invite --team TEAM`.");
    }
    for member in members {
        text.row(&[&member.user, &member.role, &member.remarks().join(", ")]);
    }
}
