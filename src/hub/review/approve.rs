//! `review approve`, of named items or of the whole queue.

use headwater_client::Client;
use headwater_protocol::api::{LeftOut, NewDecision, ReviewItem};
use itertools::Itertools;

use super::describe;
use super::selection::Selection;
use crate::context::Context;
use crate::output::{Exit, Failure, Result, count, remark};

/// The options of `review approve`.
#[derive(clap::Args)]
#[command(
    after_help = "--all leaves out what someone must open first: blocked items, conflicts, high findings, \
    copies of what was refused, plugins in which something new runs by itself, and items with a changed base or a name in doubt."
)]
pub struct Approve {
    #[command(flatten)]
    selection: Selection,
    /// The version that you read the item against, or `none`. Needed only if that has changed
    #[arg(long, value_name = "VERSION", conflicts_with = "all")]
    base: Option<String>,
    /// Refuse if a new skill would get any other slug than this, which `review show` gave
    #[arg(long, value_name = "SLUG", conflicts_with = "all")]
    expect_slug: Option<String>,
    /// With --all, those with a high finding, a refused copy or something that runs by itself too
    #[arg(long, conflicts_with = "ids")]
    include_flagged: bool,
    /// With a plugin, the pending skills in it too, which you have read as part of it
    #[arg(long, conflicts_with = "all")]
    with_skills: bool,
}

impl Approve {
    pub async fn run(self, context: &Context, client: &Client) -> Result<Exit> {
        let chosen = self.choose(self.selection.queue(client).await?);
        let mut decision = self.selection.decide(&chosen, "Publish")?;
        if let Some(base) = self.base {
            let id = only_item(&decision, "--base")?;
            decision
                .bases
                .insert(id, (base != describe::NO_BASE).then_some(base));
        }
        if let Some(slug) = self.expect_slug {
            let id = only_item(&decision, "--expect-slug")?;
            decision.slugs.insert(id, slug);
        }
        decision.with_skills = self.with_skills;
        let approved = client.approve(&decision).await?;
        let mut plugins = Vec::new();
        if chosen.is_empty() && !context.json {
            for plugin in approved.iter().filter(|one| one.kind.is_plugin()) {
                // The approval stands, whether or not this hint can be had.
                plugins.extend(client.review_item(plugin.id).await);
            }
        }
        context.print(&approved, |text| {
            describe::approved(text, &approved, &decision);
            for plugin in &plugins {
                describe::offer_skills(text, plugin);
            }
        })
    }

    /// Says what it leaves out, and why.
    fn choose(&self, queue: Vec<ReviewItem>) -> Vec<ReviewItem> {
        let why_not = |item: &ReviewItem| {
            let is_asked_for = |why: &LeftOut| {
                matches!(why, LeftOut::Flagged | LeftOut::Runs) && self.include_flagged
            };
            item.left_out_of_all().filter(|why| !is_asked_for(why))
        };
        let mut by_reason = queue.into_iter().into_group_map_by(why_not);
        let chosen = by_reason.remove(&None).unwrap_or_default();
        for (why, items) in by_reason.into_iter().sorted_by_key(|(why, _)| *why) {
            if let Some((why, first)) = why.zip(items.first()) {
                remark(leaving_out(why, items.len(), first));
            }
        }
        chosen
    }
}

fn leaving_out(why: LeftOut, number: usize, first: &ReviewItem) -> String {
    let items = count(number, "item");
    let start = format!("start with `headwater review show {}`", first.id);
    match why {
        LeftOut::Blocked => format!("Leaving out {items} that cannot be approved while blocked."),
        LeftOut::Conflict => {
            let conflicts = count(number, "conflict");
            format!("Leaving out {conflicts}; see `headwater review resolve --help`.")
        }
        LeftOut::Flagged => format!(
            "Leaving out {items} with a high finding or a refused copy; --include-flagged takes them."
        ),
        LeftOut::Runs => format!(
            "Leaving out {items} in which something new runs by itself; {start}, or add --include-flagged."
        ),
        LeftOut::Ruled => {
            format!("Leaving out {items} that a rule rejects, or leaves to someone else; {start}.")
        }
        LeftOut::MustBeRead => {
            format!("Leaving out {items} with a changed base or yanked bytes; {start}.")
        }
        LeftOut::NameInDoubt => format!(
            "Leaving out {items} with a name that may belong to {}, which was added \
             earlier and has not been read yet; run `headwater sync`.",
            first.unread_source.as_deref().unwrap_or_default(),
        ),
    }
}

fn only_item(decision: &NewDecision, option: &str) -> Result<i64> {
    let [id] = decision.ids[..] else {
        let failure = Failure::usage(format!("{option} is about one item"));
        return Err(failure.hint("Approve the others in a command of their own"));
    };
    Ok(id)
}
