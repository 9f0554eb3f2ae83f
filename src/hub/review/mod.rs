//! `review`: decides what gets published.

mod approve;
pub(super) mod describe;
mod selection;
mod show;

use headwater_protocol::api::{ClearAlerts, Resolution};

use self::approve::Approve;
use self::selection::{Filter, Items, Selection};
use self::show::Show;
use crate::context::Context;
use crate::output::{Exit, Result, count};

/// The commands under `review`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List the items that await review
    List(Filter),
    /// Show an item: its copies, its findings, what it can do, and what is new in it
    Show(Show),
    /// Publish items, and those that are equal to them
    Approve(Approve),
    /// Refuse items, and those that are equal to them; their content does not come back until it
    /// changes
    Reject {
        #[command(flatten)]
        selection: Selection,
        /// They are only duplicates: dismiss them alone, and flag nothing for being like them
        #[arg(long)]
        duplicate: bool,
    },
    /// Put the content of rejected items up for review again, as new items
    Reopen(Items),
    /// List the published versions that have a new high finding, or are near something blocked
    Alerts,
    /// Say that alerts call for nothing more
    Clear {
        #[arg(value_name = "ALERT", required = true)]
        ids: Vec<i64>,
        /// Kept in the audit log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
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
            Self::List(filter) => {
                let resolved = filter.resolve(&client).await?;
                let (items, alerts) = tokio::try_join!(client.pending(&resolved), client.alerts())?;
                context.print(&items, |text| {
                    if items.is_empty() && filter.is_given() {
                        text.line(filter.no_match());
                    } else {
                        describe::queue(text, &items);
                    }
                    if !alerts.is_empty() {
                        let alerts = count(alerts.len(), "alert");
                        text.line(format!(
                            "{alerts} about what is published: `headwater review alerts`"
                        ));
                    }
                })
            }
            Self::Alerts => {
                let alerts = client.alerts().await?;
                context.print(&alerts, |text| describe::alerts(text, &alerts))
            }
            Self::Clear { ids, reason } => {
                let cleared = client.clear_alerts(&ClearAlerts { ids, reason }).await?;
                let done = format!("Cleared {}.", count(cleared.len(), "alert"));
                context.print(&cleared, |text| text.line(done))
            }
            Self::Show(show) => show.run(context, &client).await,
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
            Self::Reject {
                selection,
                duplicate,
            } => {
                let queue = selection.queue(&client).await?;
                let mut decision = selection.decide(&queue, "Reject")?;
                decision.duplicate = duplicate;
                let rejected = client.reject(&decision).await?;
                context.print(&rejected, |text| {
                    describe::rejected(text, &rejected, &decision)
                })
            }
            Self::Reopen(items) => {
                let pending = client.reopen(&items.into()).await?;
                context.print(&pending, |text| describe::reopened(text, &pending))
            }
        }
    }
}
