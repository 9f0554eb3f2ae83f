//! Carries a change of the blocks through to the versions, the history and the audit log.

use headwater_access::audit::{self, Event};
use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_protocol::api::{Action, BlockReach, SkillRef, scope_of};
use headwater_store::{Tx, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::aim::Aim;
use super::standing::block_of_version;
use crate::catalogue::publish::{self, Blocking};
use crate::contents::parts;
use crate::jobs::news::{self, Topic, inert};
use crate::review::decisions::{self, Decider, Entry};
use crate::review::item;
use crate::review::policy::trigger;

const MOST_NAMED: usize = 10;

/// A version that has been blocked, or is no longer.
#[derive(Deserialize)]
pub(super) struct Turned {
    skill_id: i64,
    source_id: i64,
    namespace: String,
    slug: String,
    version: String,
    item_id: i64,
    live_version: Option<String>,
    old_block: Option<i64>,
    new_block: Option<i64>,
}

impl Turned {
    pub fn name(&self) -> String {
        format!("@{}/{}@{}", self.namespace, self.slug, self.version)
    }
}

/// For contents whose rows in `blocked` have just changed. The caller holds the platform's lock,
/// without which no version is made.
pub(super) async fn carry_out(
    tx: &mut Tx,
    by: Decider<'_>,
    contents: &[Digest],
) -> Result<Vec<Turned>> {
    let contents = parts::with_holders(tx, contents).await?;
    let query = concat!("
        SELECT v.skill_id, k.source_id, k.namespace, k.slug, v.version, v.item_id, k.live_version,
               v.block_id AS old_block, ", block_of_version!(), " AS new_block
        FROM contents c
        CROSS JOIN items i
        CROSS JOIN versions v
        CROSS JOIN skills k
        WHERE c.hash IN ({rows}) AND i.content_id = c.id AND v.item_id = i.id AND k.id = v.skill_id");
    let mut versions: Vec<Turned> = tx.all(sql!(query).list(contents)).await?;
    versions.retain(|one| one.old_block != one.new_block);
    versions.sort_by_cached_key(Turned::name);
    let sources = versions.iter().map(|one| one.source_id).sorted().dedup();
    tx.lock("sources", &sources.collect_vec()).await?;
    let blockings = versions.iter().map(|one| Blocking {
        skill: one.skill_id,
        version: &one.version,
        block: one.new_block,
    });
    publish::mark_blocked(tx, &blockings.collect_vec()).await?;

    versions.retain(|one| one.old_block.is_some() != one.new_block.is_some());
    let entries = versions.iter().map(|one| {
        let action = one.new_block.map_or(Action::Unblock, |_| Action::Block);
        Entry {
            version: Some(one.version.clone()),
            ..Entry::new(one.item_id, action, one.live_version.clone())
        }
    });
    decisions::append(tx, by, &entries.collect_vec()).await?;
    let skills = versions.iter().map(|one| one.skill_id).unique();
    let skills = skills.collect_vec();
    publish::offer_newest(tx, &skills).await?;
    item::note_new_base(tx, &skills).await?;
    trigger::for_all(tx).await?;
    Ok(versions)
}

/// What was done, for the audit log and the webhook.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Deed {
    Block,
    Unblock,
    Purge,
}

/// A version or an item that a deed has reached.
pub(super) struct Reached {
    pub namespace: String,
    pub name: String,
}

impl Reached {
    pub fn all_in(reach: &BlockReach) -> Vec<Self> {
        let versions = reach.versions.iter().filter_map(|one| {
            Some(Self {
                namespace: one.skill.parse::<SkillRef>().ok()?.namespace,
                name: one.skill.clone(),
            })
        });
        let items = reach.items.iter().map(|one| Self {
            namespace: one.namespace.clone(),
            name: format!("item {}", one.id),
        });
        versions.chain(items).collect()
    }
}

impl From<&Turned> for Reached {
    fn from(version: &Turned) -> Self {
        Self {
            namespace: version.namespace.clone(),
            name: version.name(),
        }
    }
}

/// A deed of the whole hub is also written to the log of each team that it reached.
pub(super) async fn record(
    tx: &mut Tx,
    by: Decider<'_>,
    deed: Deed,
    aim: &Aim,
    mut reached: Vec<Reached>,
) -> Result<()> {
    reached.sort_by(|a, b| a.namespace.cmp(&b.namespace));
    let action = format!("skill.{deed}");
    let mut events = vec![Event::new(&action, &aim.subject).in_namespace(aim.namespace.as_deref())];
    if aim.namespace.is_none() {
        for of_team in reached.chunk_by(|a, b| a.namespace == b.namespace) {
            let event = Event::new(&action, first_names(of_team));
            events.push(event.in_namespace(&*of_team[0].namespace));
        }
    }
    let events = events.into_iter().map(|event| event.because(by.reason));
    audit::record_all(tx, by.actor, &events.collect_vec()).await?;

    let actor = sql!("SELECT name FROM actors WHERE id = $1", by.actor);
    let actor: String = tx.one(actor).await?;
    let verb = match deed {
        Deed::Block => "blocked",
        Deed::Unblock => "unblocked",
        Deed::Purge => "purged",
    };
    let scope = scope_of(aim.namespace.as_deref());
    let mut line = format!("{} {verb} {} {scope}", inert(&actor), inert(&aim.subject));
    if !reached.is_empty() {
        line += &format!(", which reaches {}", inert(&first_names(&reached)));
    }
    line.extend(
        by.reason
            .map(|reason| format!(", because {}", inert(reason))),
    );
    news::add(tx, Topic::Blocks, &[line]).await
}

fn first_names(reached: &[Reached]) -> String {
    let first = reached
        .iter()
        .take(MOST_NAMED)
        .map(|one| &one.name)
        .join(", ");
    match reached.len().saturating_sub(MOST_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
