use headwater_protocol::api::Team;

use crate::context::Context;
use crate::output::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the namespaces that you can see
    List,
    /// Create a team, or change who sees its skills
    #[command(visible_alias = "set")]
    Create {
        name: String,
        /// Let everyone see its published skills, not only its members
        #[arg(long)]
        public: bool,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let audience = |team: &Team| if team.public { "public" } else { "members-only" };
        match self {
            Self::List => {
                let teams = client.teams().await?;
                context.print(&teams, |text| {
                    teams.iter().for_each(|team| text.row(&[&format!("@{}", team.name), &audience(team)]))
                })
            }
            Self::Create { name, public } => {
                let team = client.save_team(&Team { name, public }).await?;
                context.print(&team, |text| text.line(format!("@{} is {}.", team.name, audience(&team))))
            }
        }
    }
}
