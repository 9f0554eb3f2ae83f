//! `collection`: named sets of skills.

use headwater_protocol::api::{Collection, CollectionChange, CollectionDetail, SkillRef};

use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Result, Text, excerpt};

/// The commands under `collection`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the collections
    List,
    /// List a collection's skills
    Show(Named),
    /// Add skills to a collection, which is created if it is new
    Add(Addition),
    /// Create a collection; if it exists, its description is never replaced
    Create(Addition),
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

/// A collection, as it was typed.
#[derive(clap::Args)]
pub struct Named {
    #[arg(value_name = "@TEAM/NAME")]
    name: SkillRef,
}

/// What to put into a collection.
#[derive(clap::Args)]
pub struct Addition {
    #[command(flatten)]
    named: Named,
    #[arg(value_name = "@NS/SLUG")]
    skills: Vec<String>,
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

impl Addition {
    fn change(&self) -> CollectionChange {
        CollectionChange {
            description: self.description.clone(),
            add: self.skills.clone(),
            ..CollectionChange::default()
        }
    }
}

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Add(_) | Self::Create(_) => IfAbsent::Create,
            Self::List | Self::Show(_) | Self::Remove { .. } | Self::Delete(_) => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let detail = match self {
            Self::List => {
                let all = client.collections().await?;
                return context.print(&all, |text| list(text, &all));
            }
            Self::Delete(Named { name }) => {
                client.delete_collection(&name).await?;
                let deleted = serde_json::json!({ "deleted": name.to_string() });
                return context.print(&deleted, |text| text.line(format!("Deleted {name}.")));
            }
            Self::Show(Named { name }) => client.collection(&name).await?,
            Self::Add(addition) => {
                let name = &addition.named.name;
                client.change_collection(name, &addition.change()).await?
            }
            Self::Create(addition) => {
                let change = CollectionChange {
                    only_if_new: addition.description.is_some(),
                    ..addition.change()
                };
                client
                    .change_collection(&addition.named.name, &change)
                    .await?
            }
            Self::Remove { named, skills } => {
                let change = CollectionChange {
                    remove: skills,
                    ..CollectionChange::default()
                };
                client.change_collection(&named.name, &change).await?
            }
        };
        context.print(&detail, |text| show(text, &detail))
    }
}

fn list(text: &mut Text, collections: &[Collection]) {
    if collections.is_empty() {
        text.line(
            "There are no collections yet. \
             Make one with `headwater collection add @TEAM/NAME @NS/SLUG`.",
        );
    }
    for one in collections {
        let name = format!("@{}/{}", one.namespace, one.slug);
        text.row(&[&name, &one.description]);
    }
}

fn show(text: &mut Text, detail: &CollectionDetail) {
    let page = detail.collection.path();
    text.line(format!("The hub's page {page} has its install lines."));
    for skill in &detail.skills {
        text.row(&[&skill.pinned(), &excerpt(&skill.description)]);
    }
    for plugin in &detail.plugins {
        let description = format!("(a plugin) {}", excerpt(&plugin.description));
        text.row(&[&plugin.pinned(), &description]);
    }
    for slug in &detail.blocked {
        text.row(&[slug, &"blocked"]);
    }
}
