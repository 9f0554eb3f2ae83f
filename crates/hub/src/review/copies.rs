//! The other items that hold an item's content, or one that is near it.

use std::collections::HashMap;
use std::sync::Arc;

use headwater_access::teams::PUBLIC_NAMESPACE;
use headwater_access::{ActorId, ActorKind, Caller};
use headwater_protocol::Result;
use headwater_protocol::api::{ReviewState, Role, SimilarItem, UNNAMED_SOURCE, Verdict};
use headwater_skill::place;
use headwater_store::{Connection, Tx, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

use super::blocks::standing::is_anything_blocked;
use crate::contents::likeness::{self, Shelf};

const MOST_SHOWN: usize = 10;
/// Only equal bytes have a similarity of 1.
const NEAREST: f32 = 0.99;

/// An item whose copies are wanted.
#[derive(Clone)]
pub(super) struct Original {
    pub content: i64,
    pub namespace: String,
    pub source_id: i64,
    pub path: String,
    pub skill: Option<i64>,
    /// The decision that published its base.
    pub base_decision: Option<i64>,
}

/// An item that is open, or whose decision stands.
#[derive(Deserialize)]
struct Offer {
    id: i64,
    content_id: i64,
    namespace: String,
    is_public: bool,
    source_id: i64,
    source: String,
    /// Whether its source's name is a path on the hub's machine.
    is_local: bool,
    path: String,
    state: ReviewState,
    /// Whether it is published, and its version is blocked.
    is_blocked: bool,
    submitted_by: Option<ActorId>,
    skill: Option<i64>,
    decision: Option<i64>,
    decider: Option<String>,
    decider_kind: Option<ActorKind>,
    reason: Option<String>,
}

/// The offers of one content.
#[derive(Clone)]
struct Group {
    similarity: f32,
    offers: Arc<Vec<Offer>>,
}

/// An item's copies in every team, the closest first.
#[derive(Clone)]
pub(super) struct Copies {
    original: Original,
    groups: Vec<Group>,
    /// The last decision before the latest block, in its team, of something that it is near.
    blocked_after: Option<i64>,
}

/// A block of one content.
#[derive(Deserialize)]
struct BlockRow {
    content_id: i64,
    namespace: String,
    last_decision: i64,
}

/// One for each original, in order.
pub(super) async fn of(db: &mut Connection, originals: Vec<Original>) -> Result<Vec<Copies>> {
    let own = originals.iter().map(|one| one.content).collect_vec();
    let near = likeness::near(db, &own).await?;
    let others = near.values().flatten().map(|one| one.content);
    let blocks = blocks_of(db, others.clone().sorted_unstable().dedup().collect()).await?;
    let offers = offers_of(db, others.chain(own).sorted_unstable().dedup().collect()).await?;
    let copies_of = |original: Original| {
        let near = near.get(&original.content).into_iter().flatten();
        let blocked_after = near
            .clone()
            .flat_map(|one| blocks.get(&one.content))
            .flatten()
            .filter(|block| block.namespace.is_empty() || block.namespace == original.namespace)
            .map(|block| block.last_decision)
            .max();
        let near = near.map(|one| (one.content, rounded(one.share).min(NEAREST)));
        let closest_first = near.sorted_by(|a, b| b.1.total_cmp(&a.1));
        let contents = [(original.content, 1.0)].into_iter().chain(closest_first);
        let groups = contents.filter_map(|(content, similarity)| {
            let offers = offers.get(&content)?.clone();
            Some(Group { similarity, offers })
        });
        Copies {
            groups: groups.collect(),
            blocked_after,
            original,
        }
    };
    Ok(originals.into_iter().map(copies_of).collect())
}

/// Makes these contents easy to find for their near copies, as far as they have been decided.
///
/// A rule rejects for a licence or a source, and that says nothing against a similar text.
pub(super) async fn shelve(tx: &mut Tx, contents: &[i64]) -> Result<()> {
    let offers = offers_of(tx, contents.into()).await?;
    let with = |is_meant: fn(&Offer) -> bool| {
        let meant = offers
            .iter()
            .filter(|(_, offers)| offers.iter().any(is_meant));
        meant.map(|(content, _)| *content).collect_vec()
    };
    let approved = with(|offer| offer.state == ReviewState::Approved);
    let refused = with(Offer::is_refused_by_a_person);
    likeness::shelve_known(tx, Shelf::Approved, approved).await?;
    likeness::shelve_known(tx, Shelf::Refused, refused).await
}

impl Copies {
    /// Up to [`MOST_SHOWN`], one for each place. The closest that was approved and the closest that
    /// was refused are among them, however many are closer.
    pub fn shown_to(&self, caller: &Caller) -> Vec<SimilarItem> {
        let visible = || self.all().filter(|(_, offer)| offer.is_visible_to(caller));
        let approved = visible().find(|(_, offer)| offer.is_approved());
        let refused = self.refusals(Some(caller)).next();
        let closest = visible().unique_by(|(_, one)| (one.source_id, &one.path, one.is_refused()));
        let chosen = approved.into_iter().chain(refused).chain(closest);
        let chosen = chosen.unique_by(|(_, offer)| offer.id).take(MOST_SHOWN);
        chosen
            .sorted_by(|a, b| b.0.total_cmp(&a.0))
            .map(|(similarity, offer)| offer.describe(similarity, caller))
            .collect()
    }

    /// With no caller, the refusals of every team count.
    pub fn has_refused(&self, caller: Option<&Caller>) -> bool {
        self.refusals(caller).next().is_some() || self.is_near_blocked()
    }

    /// Its own history counts here, and so does what the caller may not see.
    pub fn is_near_blocked(&self) -> bool {
        self.blocked_after.is_some() && self.blocked_after >= self.last_acceptance()
    }

    pub fn has_approved(&self, item: i64, caller: &Caller) -> bool {
        let mut offers = self.all().map(|(_, offer)| offer);
        offers.any(|one| one.id == item && one.is_approved() && one.is_visible_to(caller))
    }

    /// Whether the very bytes stand approved in the item's team or the platform's.
    pub fn equal_approved(&self) -> bool {
        self.trusted_equals().any(Offer::is_approved)
    }

    /// Whether they stand rejected or yanked there.
    pub fn equal_refused(&self) -> bool {
        self.trusted_equals().any(Offer::is_refused)
    }

    /// Whether this person has uploaded the very bytes as another item.
    pub fn equal_submitted_by(&self, actor: ActorId) -> bool {
        self.equals().any(|one| one.submitted_by == Some(actor))
    }

    /// The open items of its team that have the very bytes.
    pub fn twins(&self) -> impl Iterator<Item = i64> {
        let own = self
            .equals()
            .filter(|one| one.namespace == self.original.namespace);
        own.filter(|one| one.state.is_open()).map(|one| one.id)
    }

    /// A near copy's refusal is answered by a later approval of the base, or of these very bytes.
    fn last_acceptance(&self) -> Option<i64> {
        let approvals = self.trusted_equals().filter(|one| one.is_approved());
        let accepted = approvals.filter_map(|one| one.decision).max();
        accepted.max(self.original.base_decision)
    }

    fn refusals(&self, caller: Option<&Caller>) -> impl Iterator<Item = (f32, &Offer)> {
        let accepted = self.last_acceptance();
        self.all().filter(move |(_, offer)| {
            let counts = if offer.content_id == self.original.content {
                offer.is_refused()
            } else {
                offer.is_refused_by_a_person() && offer.decision > accepted
            };
            counts && caller.is_none_or(|caller| offer.is_visible_to(caller))
        })
    }

    fn trusted_equals(&self) -> impl Iterator<Item = &Offer> {
        let trusted = [&*self.original.namespace, PUBLIC_NAMESPACE];
        self.equals()
            .filter(move |one| trusted.contains(&&*one.namespace))
    }

    fn equals(&self) -> impl Iterator<Item = &Offer> {
        let offers = self.all().map(|(_, offer)| offer);
        offers.take_while(|one| one.content_id == self.original.content)
    }

    /// What the item's own place or skill has held is its history, and no copy.
    fn all(&self) -> impl Iterator<Item = (f32, &Offer)> {
        let own = &self.original;
        let is_own = |offer: &Offer| {
            let is_same_place = offer.source_id == own.source_id && offer.path == own.path;
            is_same_place || (offer.skill.is_some() && offer.skill == own.skill)
        };
        let offers = self
            .groups
            .iter()
            .flat_map(|group| group.offers.iter().map(|offer| (group.similarity, offer)));
        offers.filter(move |(_, offer)| !is_own(offer))
    }
}

impl Offer {
    fn is_approved(&self) -> bool {
        self.state == ReviewState::Approved && !self.is_blocked
    }

    fn is_refused(&self) -> bool {
        self.state.is_refused()
    }

    fn is_refused_by_a_person(&self) -> bool {
        self.is_refused() && self.decider_kind != Some(ActorKind::Rule)
    }

    fn is_visible_to(&self, caller: &Caller) -> bool {
        (self.is_public && self.skill.is_some()) || caller.has(&self.namespace, Role::Member)
    }

    fn describe(&self, similarity: f32, caller: &Caller) -> SimilarItem {
        let is_own = caller.has(&self.namespace, Role::Member);
        let verdict = |by: &String| Verdict {
            by: by.clone(),
            reason: self.reason.clone().filter(|_| is_own),
        };
        let may_name_source = is_own || !self.is_local;
        SimilarItem {
            item: self.id,
            namespace: self.namespace.clone(),
            source: if may_name_source {
                &self.source
            } else {
                UNNAMED_SOURCE
            }
            .into(),
            path: place::shown(&self.path),
            state: if self.is_blocked {
                ReviewState::Blocked
            } else {
                self.state
            },
            similarity,
            is_own,
            decided: self
                .decider
                .as_ref()
                .filter(|_| !self.is_blocked)
                .map(verdict),
        }
    }
}

/// By content. Those that were decided come first.
async fn offers_of(
    db: &mut Connection,
    contents: Vec<i64>,
) -> Result<HashMap<i64, Arc<Vec<Offer>>>> {
    let query = format!(
        "SELECT i.id, i.content_id, i.namespace, i.source_id, i.path, i.state, i.submitted_by,
                s.name AS source, s.kind NOT IN ('github', 'git') AS is_local,
                (SELECT public FROM namespaces WHERE name = i.namespace) AS is_public,
                (SELECT MIN(skill_id) FROM versions WHERE item_id = i.id) AS skill,
                (SELECT COUNT(block_id) FROM versions WHERE item_id = i.id) > 0 AS is_blocked,
                d.id AS decision, d.reason, a.name AS decider, a.kind AS decider_kind
         FROM items i
         CROSS JOIN sources s
         LEFT JOIN decisions d ON d.id = (
             SELECT MAX(id) FROM decisions
             WHERE item_id = i.id AND action IN ('approve', 'reject', 'yank', 'rollback')
         )
         LEFT JOIN actors a ON a.id = d.actor_id
         WHERE i.content_id IN ({{rows}}) AND s.id = i.source_id
           AND {state} IN ('pending', 'conflict', 'approved', 'rejected', 'yanked')",
        state = unindexed("i.state"),
    );
    let mut offers: Vec<Offer> = db.all(sql!(query).page(contents)).await?;
    offers.sort_by_key(|one| (one.state.is_open(), one.id));
    let by_content = offers.into_iter().into_group_map_by(|one| one.content_id);
    Ok(by_content
        .into_iter()
        .map(|(content, offers)| (content, Arc::new(offers)))
        .collect())
}

/// By content.
async fn blocks_of(db: &mut Connection, contents: Vec<i64>) -> Result<HashMap<i64, Vec<BlockRow>>> {
    if contents.is_empty() || !is_anything_blocked(db).await? {
        return Ok(HashMap::new());
    }
    let query = "
        SELECT c.id AS content_id, held.namespace,
               (SELECT last_decision FROM blocks WHERE id = held.block_id) AS last_decision
        FROM contents c
        CROSS JOIN blocked held
        WHERE c.id IN ({rows}) AND held.key IN (c.hash, c.hash_without_bits)";
    let rows: Vec<BlockRow> = db.all(sql!(query).page(contents)).await?;
    Ok(rows.into_iter().into_group_map_by(|row| row.content_id))
}

/// A sample cannot tell finer than whole points.
fn rounded(share: f32) -> f32 {
    (share * 100.0).round() / 100.0
}
