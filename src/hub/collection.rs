use headwater_protocol::api::{CollectionChange, SkillRef};

use crate::context::Context;
use crate::output::{Exit, Result, excerpt};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the collections
    List,
    /// List a collection's skills
    Show(Named),
    /// Add skills to a collection, which is created if it is new
    #[command(visible_alias = "create")]
    Add {
        #[command(flatten)]
        named: Named,
        #[arg(value_name = "@NS/SLUG")]
        skills: Vec<String>,
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
    },
    /// Take skills out of a collection
    Remove {
        #[command(flatten)]
        named: Named,
        #[arg(value_name = "@NS/SLUG", required = true)]
        skills: Vec<String>,
    },
    /// Delete a collection; its skills stay
    Delete(Named),
}

#[derive(clap::Args)]
pub struct Named {
    #[arg(value_name = "@TEAM/NAME")]
    name: SkillRef,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let detail = match self {
            Self::List => {
                let all = client.collections().await?;
                return context.print(&all, |text| {
                    if all.is_empty() {
                        text.line("There are no collections yet. Make one with `headwater collection add @TEAM/NAME @NS/SLUG`.");
                    }
                    all.iter().for_each(|one| text.row(&[&format!("@{}/{}", one.namespace, one.slug), &one.description]));
                });
            }
            Self::Delete(Named { name }) => {
                client.delete_collection(&name).await?;
                return context.print(
                    &serde_json::json!({ "deleted": name.to_string() }),
                    |text| text.line(format!("Deleted {name}.")),
                );
            }
            Self::Show(Named { name }) => client.collection(&name).await?,
            Self::Add {
                named,
                skills,
                description,
            } => {
                client
                    .change_collection(
                        &named.name,
                        &CollectionChange {
                            description,
                            add: skills,
                            remove: Vec::new(),
                        },
                    )
                    .await?
            }
            Self::Remove { named, skills } => {
                client
                    .change_collection(
                        &named.name,
                        &CollectionChange {
                            remove: skills,
                            ..CollectionChange::default()
                        },
                    )
                    .await?
            }
        };
        context.print(&detail, |text| {
            text.line(format!(
                "The hub's page {} has its install lines.",
                detail.collection.path()
            ));
            detail
                .skills
                .iter()
                .for_each(|skill| text.row(&[&skill.pinned(), &excerpt(&skill.description)]));
        })
    }
}
