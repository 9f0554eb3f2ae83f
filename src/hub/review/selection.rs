//! The options that say which items a command is about.

use std::io;

use headwater_client::Client;
use headwater_protocol::api::{NewDecision, Only, ReviewFilter, ReviewItem, namespace_name};

use super::describe;
use crate::choice::one_of;
use crate::hub::phrases::NAMES;
use crate::hub::source;
use crate::output::{self, Failure, Result, Text, count, remark};

/// The options that narrow a list.
#[derive(clap::Args)]
pub struct Filter {
    /// Only items for this namespace
    #[arg(long)]
    namespace: Option<String>,
    /// Only items from this source: its address, or its id in `source list`
    #[arg(long)]
    source: Option<String>,
    /// Only items of this kind
    #[arg(long, value_name = "KIND", value_parser = one_of::<Only>())]
    only: Option<Only>,
}

impl Filter {
    pub async fn resolve(&self, client: &Client) -> Result<ReviewFilter> {
        let mut filter = ReviewFilter {
            only: self.only,
            ..ReviewFilter::default()
        };
        if let Some(typed) = &self.source {
            let found = source::matching(client, typed).await?;
            filter.source = found.first().map(|one| one.source.clone());
            // Sources of several teams or refs can share a name.
            if let [only] = &found[..] {
                filter.source_id = Some(only.id);
            }
        }
        if let Some(name) = &self.namespace {
            filter.namespace = Some(namespace_name(name).into());
        }
        Ok(filter)
    }

    pub fn is_given(&self) -> bool {
        self.namespace.is_some() || self.source.is_some() || self.only.is_some()
    }

    /// What to say when it lets nothing through.
    pub fn no_match(&self) -> String {
        let sentence = "No item that awaits review matches.";
        if self.namespace.is_some() || self.source.is_some() {
            return format!("{sentence} {NAMES}");
        }
        sentence.into()
    }
}

/// The items that a decision names, and why it is made.
#[derive(clap::Args)]
pub struct Items {
    #[arg(value_name = "ID", required = true)]
    ids: Vec<i64>,
    /// Kept with the decision
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl From<Items> for NewDecision {
    fn from(Items { ids, reason }: Items) -> Self {
        Self {
            ids,
            reason,
            ..Self::default()
        }
    }
}

/// Named items with their equals, or all that a filter lets through.
#[derive(clap::Args)]
#[command(mut_arg("ids", |ids| ids.required(false).required_unless_present("all")))]
pub struct Selection {
    #[command(flatten)]
    items: Items,
    /// Leave the team's other items with the same bytes in the queue
    #[arg(long, conflicts_with = "all")]
    alone: bool,
    /// Every item that the filters let through; on a terminal, asks first
    #[arg(long, conflicts_with = "ids")]
    all: bool,
    #[command(flatten)]
    filter: Filter,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Selection {
    /// What `--all` lets through. Without it, nothing.
    pub async fn queue(&self, client: &Client) -> Result<Vec<ReviewItem>> {
        if !self.all {
            return Ok(Vec::new());
        }
        let queue = client.pending(&self.filter.resolve(client).await?).await?;
        if queue.is_empty() && self.filter.is_given() {
            remark(self.filter.no_match());
        }
        Ok(queue)
    }

    /// The decision about the named items, or about those `chosen` from the queue.
    ///
    /// `verb` begins the question that a terminal is asked first.
    pub fn decide(self, chosen: &[ReviewItem], verb: &str) -> Result<NewDecision> {
        let is_shown = !self.yes && output::can_ask() && !chosen.is_empty();
        if is_shown && !confirm(chosen, verb)? {
            return Err(Failure::new("nothing was changed").hint("Name single items by their ids"));
        }
        let mut decision = NewDecision::from(self.items);
        // By id and alone, so that nothing that was not in this look is decided unseen.
        decision.ids.extend(chosen.iter().map(|item| item.id));
        decision.alone = self.alone || self.all;
        if is_shown {
            let slugs = chosen
                .iter()
                .filter_map(|one| Some((one.id, one.slug.clone()?)));
            decision.slugs.extend(slugs);
        }
        Ok(decision)
    }
}

fn confirm(items: &[ReviewItem], verb: &str) -> io::Result<bool> {
    let mut text = Text::default();
    describe::table(&mut text, items);
    text.write_to(io::stderr())?;
    output::confirm(format!("{verb} {}?", count(items.len(), "item")))
}
