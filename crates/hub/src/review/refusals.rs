//! Earlier refusals that bear on an open item. Policy waits for them, and a reviewer is told.
//!
//! Upstream goes on from what was refused, so its later content may still hold that. Only a
//! person who approves a later item ends the doubt.

use std::collections::HashMap;

use headwater_access::ActorKind;
use headwater_protocol::Result;
use headwater_protocol::api::Action;
use headwater_store::{Connection, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

/// SQL: whether the bytes of the item `i` stand yanked in its team, under any name.
pub(super) const WAS_YANKED: &str = "
    (i.content_id, i.namespace) IN (
        SELECT content_id, namespace FROM items WHERE state = 'yanked'
    )";

/// A rejection, a yank, a block or a rollback.
#[derive(Clone)]
pub(super) struct Refusal {
    pub decision: i64,
    /// The team that made it, whose members alone may hear of it.
    pub namespace: String,
}

/// An item that another goes on from, or that one itself.
#[derive(Deserialize)]
struct Forebear {
    heir: i64,
    id: i64,
    content_id: i64,
}

#[derive(Deserialize)]
struct PastDecision {
    id: i64,
    action: Action,
    actor_kind: ActorKind,
    item_id: i64,
    content_id: i64,
    namespace: String,
    base: Option<String>,
    version: Option<String>,
}

/// The last approval by a person. The default is earlier than everything.
#[derive(Default)]
struct Acceptance {
    decision: i64,
    item: i64,
}

const DECISIONS: &str = "
    SELECT d.id, d.action, d.item_id, d.base, d.version, i.content_id, i.namespace,
           (SELECT kind FROM actors WHERE id = d.actor_id) AS actor_kind
    FROM items i
    CROSS JOIN decisions d";

/// For each item that has any: those of its forebears, and of their bytes at any path in any team.
pub(super) async fn bearing_on(
    db: &mut Connection,
    items: &[i64],
) -> Result<HashMap<i64, Vec<Refusal>>> {
    if !is_anything_refused(db).await? {
        return Ok(HashMap::new());
    }
    let forebears = forebears_of(db, items).await?;
    let query = format!("{DECISIONS} WHERE i.id IN ({{rows}}) AND d.item_id = i.id");
    let ids = forebears.iter().map(|one| one.id).unique();
    let own: Vec<PastDecision> = db.all(sql!(query).page(ids.collect())).await?;
    let contents = forebears.iter().map(|one| one.content_id).unique();
    let elsewhere = standing_against(db, contents.collect()).await?;
    let history = History {
        by_item: own.into_iter().into_group_map_by(|one| one.item_id),
        against_content: elsewhere
            .into_iter()
            .into_group_map_by(|one| one.content_id),
    };
    let lines = forebears.into_iter().into_group_map_by(|one| one.heir);
    let refusals = lines
        .into_iter()
        .map(|(heir, line)| (heir, history.refusals_in(heir, &line)));
    Ok(refusals
        .filter(|(_, refusals)| !refusals.is_empty())
        .collect())
}

/// The index of refusals is partial, and is used only by a query that has these very words.
async fn is_anything_refused(db: &mut Connection) -> Result<bool> {
    let query = "
        SELECT 1 FROM decisions WHERE action IN ('reject', 'yank', 'rollback', 'block') LIMIT 1";
    Ok(db.any(sql!(query)).await?)
}

/// The decisions about some forebears, and about their bytes.
struct History {
    by_item: HashMap<i64, Vec<PastDecision>>,
    against_content: HashMap<i64, Vec<PastDecision>>,
}

impl History {
    fn refusals_in(&self, heir: i64, line: &[Forebear]) -> Vec<Refusal> {
        let own = line
            .iter()
            .filter_map(|one| self.by_item.get(&one.id))
            .flatten()
            .collect_vec();
        let accepted = last_acceptance(&own);
        let content = line
            .iter()
            .find(|one| one.id == heir)
            .map(|one| one.content_id);
        // No later approval vouches for the very bytes that a rollback replaced.
        let replaced_it = |one: &PastDecision| {
            one.action == Action::Rollback
                && Some(one.content_id) != content
                && own
                    .iter()
                    .any(|made| made.version == one.base && Some(made.content_id) == content)
        };
        let is_lifted = |one: &PastDecision| {
            let lifts = |later: &&PastDecision| {
                later.action == Action::Unblock && later.item_id == one.item_id && later.id > one.id
            };
            one.action == Action::Block && own.iter().any(lifts)
        };
        let is_open = |one: &&PastDecision| {
            (one.is_refusal() && one.id > accepted.decision && !is_lifted(one)) || replaced_it(one)
        };
        let mut refusals = own.iter().copied().filter(is_open).collect_vec();

        // Bytes that arrived after the acceptance are in doubt, however long ago they were refused.
        for forebear in line {
            let against = self
                .against_content
                .get(&forebear.content_id)
                .into_iter()
                .flatten();
            let arrived_since = forebear.id > accepted.item;
            refusals.extend(against.filter(|one| arrived_since || one.id > accepted.decision));
        }
        let refusals = refusals
            .into_iter()
            .unique_by(|one| one.id)
            .map(|one| Refusal {
                decision: one.id,
                namespace: one.namespace.clone(),
            });
        refusals.collect()
    }
}

/// The items at its path, its skill's versions, and rejected conflicts that may be that skill.
async fn forebears_of(db: &mut Connection, items: &[i64]) -> Result<Vec<Forebear>> {
    let query = r#"
        WITH heirs AS (SELECT id, source_id, path FROM items WHERE id IN ({rows}))
        SELECT i.id AS heir, other.id, other.content_id
        FROM heirs i
        CROSS JOIN items other
        WHERE other.source_id = i.source_id AND other.path = i.path
        UNION
        SELECT i.id, other.id, other.content_id
        FROM heirs i
        CROSS JOIN skills k
        CROSS JOIN versions v
        CROSS JOIN items other
        WHERE k.source_id = i.source_id AND k.path = i.path
          AND v.skill_id = k.id AND other.id = v.item_id
        UNION
        SELECT i.id, other.id, other.content_id
        FROM items other
        CROSS JOIN heirs i
        CROSS JOIN skills k
        WHERE other.candidates <> '[]' AND other.state IN ('rejected', 'reopened')
          AND k.source_id = i.source_id AND k.path = i.path AND other.namespace = k.namespace
          AND other.candidates LIKE '%"slug":"' || k.slug || '"%'"#;
    Ok(db.all(sql!(query).page(items.into())).await?)
}

/// The decisions by which any of these contents stands rejected or yanked.
async fn standing_against(db: &mut Connection, contents: Vec<i64>) -> Result<Vec<PastDecision>> {
    let query = format!(
        "{DECISIONS}
         WHERE i.content_id IN ({{rows}}) AND {state} IN ('rejected', 'yanked')
           AND d.item_id = i.id AND d.action IN ('reject', 'yank')",
        state = unindexed("i.state"),
    );
    Ok(db.all(sql!(query).page(contents)).await?)
}

fn last_acceptance(history: &[&PastDecision]) -> Acceptance {
    let by_people = history
        .iter()
        .filter(|one| one.action == Action::Approve && one.actor_kind != ActorKind::Rule);
    let last = by_people.max_by_key(|one| one.id);
    last.map_or_else(Acceptance::default, |one| Acceptance {
        decision: one.id,
        item: one.item_id,
    })
}

impl PastDecision {
    fn is_refusal(&self) -> bool {
        matches!(
            self.action,
            Action::Reject | Action::Yank | Action::Block | Action::Rollback
        )
    }
}
