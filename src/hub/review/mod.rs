//! `review`: decides what gets published.

mod approve;
mod describe;
mod selection;

use headwater_protocol::api::{Only, Resolution};

use self::approve::Approve;
use self::selection::{Filter, Items, NO_MATCH};
use super::changes;
use super::phrases::NAMES;
use crate::choice::one_of;
use crate::context::Context;
use crate::output::{Exit, Result, count};

/// The commands under `review`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the items that await review
    List {
        #[command(flatten)]
        filter: Filter,
        /// Only items of this kind
        #[arg(long, value_name = "KIND", value_parser = one_of::<Only>())]
        only: Option<Only>,
    },
    /// Show an item: its history, its findings, and how it differs from the live version
    Show {
        id: i64,
        /// Only this file, however long
        #[arg(long, value_name = "PATH")]
        file: Option<String>,
    },
    /// Publish items
    Approve(Approve),
    /// Refuse items; their content does not come back until it changes
    Reject(Items),
    /// Put the content of rejected items up for review again, as new items
    Reopen(Items),
    /// Say whether an item in conflict is a skill that is published already
    Resolve {
        id: i64,
        /// It is the next version of this skill
        #[arg(
            long,
            visible_alias = "bind",
            value_name = "SLUG",
            required_unless_present = "keep_both"
        )]
        same_as: Option<String>,
        /// It is a skill of its own
        #[arg(long, conflicts_with = "same_as")]
        keep_both: bool,
        /// Kept in the audit log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        match self {
            Self::List { filter, only } => {
                let is_narrowed = filter.is_given();
                let mut filter = filter.resolve(&client).await?;
                filter.only = only;
                let items = client.pending(&filter).await?;
                context.print(&items, |text| {
                    if items.is_empty() && is_narrowed {
                        text.line(format!("{NO_MATCH} {NAMES}"));
                    } else if items.is_empty() && only.is_some() {
                        text.line(NO_MATCH);
                    } else {
                        describe::queue(text, &items);
                    }
                })
            }
            Self::Show { id, file } => {
                let detail = client.review_item(id).await?;
                let diff = client.item_diff(id, file.as_deref()).await?;
                let mut document = serde_json::json!(detail);
                document["diff"] = serde_json::json!(diff);
                context.print(&document, |text| {
                    describe::item(text, &detail);
                    changes::diffs(text, &diff);
                })
            }
            Self::Approve(approve) => approve.run(context, &client).await,
            Self::Resolve {
                id,
                same_as,
                reason,
                ..
            } => {
                let item = client.resolve(id, &Resolution { same_as, reason }).await?;
                context.print(&item, |text| describe::resolved(text, &item))
            }
            Self::Reject(items) => {
                let rejected = client.reject(&items.into()).await?;
                context.print(&rejected, |text| {
                    text.line(format!("Rejected {}.", count(rejected.len(), "item")))
                })
            }
            Self::Reopen(items) => {
                let pending = client.reopen(&items.into()).await?;
                context.print(&pending, |text| describe::reopened(text, &pending))
            }
        }
    }
}
