//! `skill block`, `unblock`, `blocks` and `purge`.

use std::cmp::Reverse;

use headwater_client::Client;
use headwater_protocol::api::{
    Block, BlockReach, BlockTarget, ReachedItem, ReachedVersion, TakeBack, namespace_name,
};
use itertools::Itertools;

use crate::context::Context;
use crate::hub::source;
use crate::output::{self, Exit, Failure, Result, Text, count};

/// Of each list, on a terminal. The JSON has all.
const MOST_ROWS: usize = 50;
/// Of each kind of command that is suggested.
const MOST_ADVICE: usize = 5;

/// The options that name some bytes.
#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Target {
    /// @NS/SLUG@VERSION, a whole @NS/SLUG, or a content hash
    #[arg(value_name = "WHAT")]
    what: Option<String>,
    /// All that a source has offered: its address, or its id in `source list`
    #[arg(long)]
    source: Option<String>,
    /// A review item
    #[arg(long, value_name = "ID")]
    item: Option<i64>,
}

/// The options of `skill block`.
#[derive(clap::Args)]
pub struct BlockArgs {
    #[command(flatten)]
    target: Target,
    /// Only within this team [default: the whole hub for a super admin, else its own team]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

/// The options of `skill purge`.
#[derive(clap::Args)]
pub struct PurgeArgs {
    /// @NS/SLUG@VERSION, or a content hash
    #[arg(value_name = "WHAT", required_unless_present = "item")]
    what: Option<String>,
    /// A review item, in any state
    #[arg(long, value_name = "ID", conflicts_with = "what")]
    item: Option<i64>,
    #[command(flatten)]
    consent: Consent,
}

/// The options of both.
#[derive(clap::Args)]
struct Consent {
    /// All who have the skill will see this
    #[arg(long, value_name = "TEXT", required_unless_present = "dry_run")]
    reason: Option<String>,
    /// Show what it would reach, and stop
    #[arg(long)]
    dry_run: bool,
    /// On a terminal, do not ask first
    #[arg(long, short)]
    yes: bool,
}

/// The options of `skill unblock`.
#[derive(clap::Args)]
#[command(mut_arg("what", |what| what.help("As for `skill block`, or an id from `skill blocks`")))]
pub struct UnblockArgs {
    #[command(flatten)]
    target: Target,
    /// The team whose block it is [default: as for `skill block`]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// Kept in the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Take these bytes out of wider blocks too, such as that of a source
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, strum::Display)]
enum Deed {
    Block,
    Purge,
}

impl BlockArgs {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let request = self.target.request(&client, self.namespace).await?;
        self.consent
            .go(context, &client, Deed::Block, request)
            .await
    }
}

impl PurgeArgs {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let target = Target {
            what: self.what,
            source: None,
            item: self.item,
        };
        let request = target.request(&client, None).await?;
        self.consent
            .go(context, &client, Deed::Purge, request)
            .await
    }
}

impl UnblockArgs {
    pub async fn run(mut self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        if let Some(id) = self.target.what.as_ref().and_then(|what| what.parse().ok()) {
            self.target.what = Some(BlockTarget::Block(id).to_string());
        }
        let request = TakeBack {
            reason: self.reason,
            force: self.force,
            ..self.target.request(&client, self.namespace).await?
        };
        let unblocked = client.unblock(&request).await?;
        context.print(&unblocked, |text| {
            text.line(&unblocked);
            for name in unblocked.versions.iter().take(MOST_ROWS) {
                text.line(format!("  {name}"));
            }
        })
    }
}

impl Target {
    async fn request(self, client: &Client, namespace: Option<String>) -> Result<TakeBack> {
        let target = match (self.source, self.item) {
            (Some(typed), _) => BlockTarget::Source(source_id(client, &typed, &namespace).await?),
            (None, Some(id)) => BlockTarget::Item(id),
            (None, None) => self.what.unwrap_or_default().parse()?,
        };
        Ok(TakeBack {
            target: target.to_string(),
            namespace,
            ..TakeBack::default()
        })
    }
}

/// Any source of a repository stands for all of them. Those that are uploads have no address.
async fn source_id(client: &Client, typed: &str, namespace: &Option<String>) -> Result<i64> {
    let mut sources = source::matching(client, typed).await?;
    let team = namespace.as_deref().map(namespace_name);
    if sources.iter().any(|one| Some(&*one.namespace) == team) {
        sources.retain(|one| Some(&*one.namespace) == team);
    }
    match &sources[..] {
        [first, rest @ ..] if rest.is_empty() || !first.url.is_empty() => Ok(first.id),
        several => {
            let mut ids = several
                .iter()
                .map(|one| format!("{} (in @{})", one.id, one.namespace));
            let failure = Failure::usage("several teams have a source of that name");
            Err(failure.hint(format!("Give its id: {}", ids.join(" or "))))
        }
    }
}

impl Consent {
    /// Shows the reach, asks if a person is there, and then acts on just what they agreed to.
    async fn go(
        self,
        context: &Context,
        client: &Client,
        deed: Deed,
        mut request: TakeBack,
    ) -> Result<Exit> {
        let must_ask = !self.yes && output::can_ask();
        if self.dry_run || must_ask {
            let reach = match deed {
                Deed::Block => client.preview_block(&request).await?,
                Deed::Purge => client.preview_purge(&request).await?,
            };
            let mut shown = Text::default();
            describe(&mut shown, &reach);
            let (subject, scope) = (&reach.subject, reach.scope());
            if let Some(caveat) = reach.caveat() {
                shown.line(caveat);
            }
            if self.dry_run {
                shown.line(format!(
                    "Nothing was changed. It would reach {} {scope}.",
                    reach.summary()
                ));
                return context.print(&reach, |text| *text = shown);
            }
            shown.write_to(std::io::stderr())?;
            if !output::confirm(format!("{deed} {subject} {scope}?{}", deed.warning()))? {
                return Err(Failure::new("nothing was changed"));
            }
            request.shown = Some(reach.digest);
        }
        request.reason = self.reason;
        let reach = match deed {
            Deed::Block => client.block(&request).await?,
            Deed::Purge => client.purge(&request).await?,
        };
        context.print(&reach, |text| {
            if !must_ask {
                describe(text, &reach);
            }
            conclude(text, deed, &reach);
        })
    }
}

impl Deed {
    fn warning(self) -> &'static str {
        match self {
            Self::Block => "",
            Self::Purge => " It cannot be undone.",
        }
    }
}

fn describe(text: &mut Text, reach: &BlockReach) {
    if !reach.versions.is_empty() {
        text.headings(&["VERSION", "SOURCE", "FETCHES", "STATE"]);
        for one in reach.versions.iter().take(MOST_ROWS) {
            text.row(&[&one.skill, &one.source, &one.fetches, &one.consequence()]);
        }
        end_list(text, reach.versions.len());
    }
    items(
        text,
        "Awaiting review, and not to be approved:",
        &reach.items,
    );
    names(text, "Collections that lose a skill:", &reach.collections);
    names(
        text,
        "Near copies, which stay on offer and each get an alert:",
        &reach.near,
    );
    items(
        text,
        "Other revisions and near copies, which may hold the secret too (`skill purge --item ID`):",
        &reach.related,
    );
}

fn items(text: &mut Text, heading: &str, items: &[ReachedItem]) {
    let describe = |one: &ReachedItem| {
        format!(
            "item {} of {}, at {}, for @{}",
            one.id, one.source, one.path, one.namespace
        )
    };
    names(text, heading, &items.iter().map(describe).collect_vec());
}

fn names(text: &mut Text, heading: &str, names: &[String]) {
    if names.is_empty() {
        return;
    }
    text.line(heading);
    for name in names.iter().take(MOST_ROWS) {
        text.line(format!("  {name}"));
    }
    end_list(text, names.len());
}

fn end_list(text: &mut Text, length: usize) {
    if length > MOST_ROWS {
        text.line(format!(
            "and {} more, which --json lists",
            length - MOST_ROWS
        ));
    }
    text.line("");
}

fn conclude(text: &mut Text, deed: Deed, reach: &BlockReach) {
    match deed {
        Deed::Block => text.line(reach.outcome("Blocked")),
        Deed::Purge => {
            text.line(reach.outcome("Purged"));
            text.line(
                "Change the secret too: earlier backups, laptops and upstream still have it.",
            );
        }
    }
    if let Some(caveat) = reach.caveat() {
        text.line(caveat);
    }
    let successors = reach
        .versions
        .iter()
        .filter_map(ReachedVersion::successor_name);
    for name in successors.take(MOST_ADVICE) {
        text.line(match deed {
            Deed::Block => {
                format!("For clients that take no lower version: `headwater skill rollback {name}`")
            }
            Deed::Purge => format!(
                "{name} is live now. If it has the secret too: `headwater skill purge {name}`"
            ),
        });
    }
    if reach.versions.iter().any(|one| one.successor.is_some()) {
        text.line("Claude Code goes back to an earlier version only with `claude plugin update`.");
    }
    let by_fetches = reach
        .versions
        .iter()
        .sorted_by_key(|one| Reverse(one.fetches));
    for one in by_fetches.take(MOST_ADVICE) {
        let skill = &one.skill;
        text.line(format!(
            "To see who has it: `headwater skill installs {skill}`"
        ));
    }
    if !reach.near.is_empty() {
        let near = count(reach.near.len(), "look-alike");
        text.line(format!("To go through {near}: `headwater review alerts`"));
    }
}

pub fn list(text: &mut Text, blocks: &[Block]) {
    if blocks.is_empty() {
        return text.line(
            "No block of your teams stands. One of the whole hub shows in `skill versions`.",
        );
    }
    text.headings(&["ID", "WHAT", "WHERE", "SINCE", "BY", "REASON"]);
    for one in blocks {
        let scope = if one.purged {
            "purged".into()
        } else {
            one.scope()
        };
        text.row(&[&one.id, &one.subject, &scope, &one.at, &one.by, &one.reason]);
    }
}
