//! `plugin`: the published plugins.

use headwater_protocol::api::{PackageKind, SkillFilter, SkillRef};

use super::skill::{self, describe};
use crate::context::Context;
use crate::output::{Exit, Result};

/// The commands under `plugin`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the published plugins, or those that match some words
    List {
        words: Vec<String>,
        #[command(flatten)]
        filter: skill::Filter,
    },
    /// Show what in a plugin runs by itself, its skills, its files and how to install it
    #[command(
        after_help = "The `skill` commands versions, diff, yank, rollback, block and rename take a plugin's slug too."
    )]
    Show {
        #[arg(value_name = "@NS/NAME[@VERSION]")]
        plugin: SkillRef,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::List { words, filter } => {
                let filter = SkillFilter {
                    kind: PackageKind::Plugin,
                    q: (!words.is_empty()).then(|| words.join(" ")),
                    ..filter.into()
                };
                skill::list(context, filter).await
            }
            Self::Show { plugin } => {
                let detail = context.client().await?.plugin(&plugin).await?;
                context.print(&detail, |text| describe::detail(text, &detail))
            }
        }
    }
}
