use std::io::{self, IsTerminal, Write};

use headwater_client::Client;
use headwater_protocol::api::{
    Approved, Decision, Only, Resolution, ReviewDetail, ReviewFilter, ReviewItem, ReviewState,
};
use itertools::Itertools;

use super::NAMES;
use super::changes;
use crate::choice::one_of;
use crate::context::Context;
use crate::output::{Exit, Failure, Result, Text, count, excerpt, remark};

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
    /// Show an item: its findings, and how it differs from the published version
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
    /// Put rejected items up for review again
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

#[derive(clap::Args)]
pub struct Filter {
    /// Only items for this namespace
    #[arg(long)]
    namespace: Option<String>,
    /// Only items from this source: its address, or its id in `source list`
    #[arg(long)]
    source: Option<String>,
}

impl Filter {
    async fn resolve(&self, client: &Client) -> Result<ReviewFilter> {
        let mut namespace = self
            .namespace
            .as_ref()
            .map(|name| name.trim_start_matches('@').into());
        let mut source = None;
        if let Some(typed) = &self.source {
            let found = super::source::matching(client, typed).await?;
            source = found.first().map(|one| one.source.clone());
            // Sources of several teams can share a name.
            namespace = namespace.or(found
                .into_iter()
                .exactly_one()
                .ok()
                .map(|one| one.namespace));
        }
        Ok(ReviewFilter {
            namespace,
            source,
            ..ReviewFilter::default()
        })
    }

    fn is_given(&self) -> bool {
        self.namespace.is_some() || self.source.is_some()
    }
}

#[derive(clap::Args)]
pub struct Items {
    #[arg(value_name = "ID", required = true)]
    ids: Vec<i64>,
    /// Kept with the decision
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Args)]
#[command(mut_arg("ids", |ids| ids.required(false).required_unless_present("all")))]
pub struct Approve {
    #[command(flatten)]
    items: Items,
    /// Every pending item that has no high finding; on a terminal, asks first
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    /// With --all, those with a high finding too
    #[arg(long, conflicts_with = "ids")]
    include_flagged: bool,
    #[command(flatten)]
    filter: Filter,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        match self {
            Self::List { filter, only } => {
                let is_filtered = only.is_some() || filter.is_given();
                let items = client
                    .pending(&ReviewFilter {
                        only,
                        ..filter.resolve(&client).await?
                    })
                    .await?;
                context.print(&items, |text| {
                    if items.is_empty() && is_filtered {
                        return text.line(format!("No item that awaits review matches. {NAMES}"));
                    }
                    list(text, &items);
                    if !items.is_empty() {
                        text.line("");
                        text.line(
                            "Next: `headwater review show ID`, then `headwater review approve ID` (or --all)",
                        );
                    }
                })
            }
            Self::Show { id, file } => {
                let (detail, diff) = (
                    client.review_item(id).await?,
                    client.item_diff(id, file.as_deref()).await?,
                );
                let mut document = serde_json::json!(detail);
                document["diff"] = serde_json::json!(diff);
                context.print(&document, |text| {
                    show(text, &detail);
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
                context.print(&item, |text| match item.state {
                    ReviewState::Pending => {
                        text.line(format!("Item {id} is pending. Next: `headwater review approve {id}`"))
                    }
                    _ => text.line(format!(
                        "The skill is now at `{}`. Its content is the same, so nothing needs review.",
                        item.path
                    )),
                })
            }
            Self::Reject(Items { ids, reason }) => {
                let items = client.reject(&Decision { ids, reason }).await?;
                context.print(&items, |text| {
                    text.line(format!("Rejected {}.", count(items.len(), "item")))
                })
            }
            Self::Reopen(Items { ids, reason }) => {
                let items = client.reopen(&Decision { ids, reason }).await?;
                context.print(&items, |text| match &items[..] {
                    [] => text.line(
                        "The rejection is lifted. The content is up for review when upstream holds it.",
                    ),
                    items => list(text, items),
                })
            }
        }
    }
}

impl Approve {
    async fn run(self, context: &Context, client: &Client) -> Result<Exit> {
        let Items { mut ids, reason } = self.items;
        if self.all {
            let open = client.pending(&self.filter.resolve(client).await?).await?;
            if open.is_empty() && self.filter.is_given() {
                remark(format!("No item that awaits review matches. {NAMES}"));
            }
            let (conflicts, pending): (Vec<_>, Vec<_>) = open
                .into_iter()
                .partition(|item| item.state == ReviewState::Conflict);
            if !conflicts.is_empty() {
                remark(format!(
                    "Leaving out {}; see `headwater review resolve --help`.",
                    count(conflicts.len(), "conflict")
                ));
            }
            let (flagged, chosen): (Vec<_>, Vec<_>) = pending
                .into_iter()
                .partition(|item| item.is_flagged() && !self.include_flagged);
            if !flagged.is_empty() {
                remark(format!(
                    "Leaving out {} with a high finding; --include-flagged takes them.",
                    count(flagged.len(), "item")
                ));
            }
            if !self.yes && !chosen.is_empty() && io::stdin().is_terminal() && !confirm(&chosen)? {
                return Err(Failure::new("nothing was approved")
                    .hint("Approve single items with `headwater review approve ID`"));
            }
            // By id, so that what arrives after this look is not approved unseen.
            ids = chosen.iter().map(|item| item.id).collect();
        }
        let approved = client.approve(&Decision { ids, reason }).await?;
        context.print(&approved, |text| {
            let Some(Approved {
                namespace, slug, ..
            }) = approved.first()
            else {
                return text.line("Nothing was approved.");
            };
            for one in &approved {
                text.line(format!(
                    "Published @{}/{}@{}",
                    one.namespace, one.slug, one.version
                ));
            }
            text.line("");
            text.line(format!(
                "Next: `headwater install @{namespace}/{slug} --agent claude-code`"
            ));
        })
    }
}

fn confirm(items: &[ReviewItem]) -> io::Result<bool> {
    let mut text = Text::default();
    list(&mut text, items);
    text.write_to(io::stderr())?;
    write!(
        io::stderr(),
        "\nPublish {}? [y/N] ",
        count(items.len(), "item")
    )?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn list(text: &mut Text, items: &[ReviewItem]) {
    if items.is_empty() {
        return text.line("Nothing awaits review. `headwater sync` looks for new content.");
    }
    text.row(&[
        &"ID",
        &"NAME",
        &"SOURCE",
        &"PATH",
        &"CHANGE",
        &"LICENCE",
        &"FINDINGS",
    ]);
    for item in items {
        let change = match &item.updates {
            _ if item.state == ReviewState::Conflict => "conflict".into(),
            Some(version) => format!("updates {version}"),
            None => "new".into(),
        };
        let findings = item
            .findings
            .iter()
            .map(|finding| finding.severity)
            .dedup_with_count();
        let findings = findings
            .map(|(number, severity)| format!("{number} {severity}"))
            .join(", ");
        text.row(&[
            &item.id,
            &excerpt(&item.name),
            &item.source,
            &item.path,
            &change,
            &item.licence.as_deref().unwrap_or("unknown"),
            &findings,
        ]);
    }
}

fn show(
    text: &mut Text,
    ReviewDetail {
        item,
        decided_at,
        decided_by,
        reason,
        ..
    }: &ReviewDetail,
) {
    text.line(format!(
        "{} (item {}, for @{}), {}",
        item.name, item.id, item.namespace, item.state
    ));
    text.field(
        "from",
        Some(format!(
            "{}, {}, at {}",
            item.source, item.path, item.commit
        )),
    );
    text.field("content", Some(item.content_hash));
    text.field("licence", item.licence.as_deref().or(Some("unknown")));
    text.field("updates", item.updates.as_ref());
    for candidate in &item.candidates {
        text.field(
            "may be",
            Some(format!(
                "{}, last seen at {}",
                candidate.slug, candidate.path
            )),
        );
    }
    if item.state == ReviewState::Conflict {
        text.row(&[
            &"next",
            &format!(
                "`headwater review resolve {} --same-as SLUG`, or --keep-both",
                item.id
            ),
        ]);
    }
    text.field("decided", *decided_at);
    text.field("reason", reason.as_ref());
    text.field("by", decided_by.as_ref());
    changes::findings(text, &item.findings, item.updates.is_some());
}
