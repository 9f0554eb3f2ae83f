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

/// A rejection, a yank or a rollback.
pub(super) struct Refusal {
    pub decision: i64,
    /// The team that made it, whose members alone may hear of it.
    pub namespace: String,
}

/// An item that another goes on from, or that one itself.
#[derive(Deserialize)]
struct Forebear {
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
}

/// The last approval by a person. The default is earlier than everything.
#[derive(Default)]
struct Acceptance {
    decision: i64,
    item: i64,
}

const DECISIONS: &str = "
    SELECT d.id, d.action, d.item_id, i.content_id, i.namespace,
           (SELECT kind FROM actors WHERE id = d.actor_id) AS actor_kind
    FROM items i
    CROSS JOIN decisions d";

/// Those of the item's forebears, and of their bytes at any path in any team.
pub(super) async fn bearing_on(db: &mut Connection, item: i64) -> Result<Vec<Refusal>> {
    let forebears = forebears_of(db, item).await?;
    let ids = forebears.iter().map(|one| one.id);
    let query = format!("{DECISIONS} WHERE i.id IN ({{rows}}) AND d.item_id = i.id");
    let mut own: Vec<PastDecision> = db.all(sql!(query).list(ids)).await?;
    let accepted = last_acceptance(&own);
    own.retain(|one| one.is_refusal() && one.id > accepted.decision);

    // Bytes that arrived after the acceptance are in doubt, however long ago they were refused.
    let in_order = forebears.iter().sorted_by_key(|one| one.id);
    let last_arrival: HashMap<_, _> = in_order.map(|one| (one.content_id, one.id)).collect();
    let mut elsewhere = standing_against(db, last_arrival.keys().copied().collect()).await?;
    elsewhere.retain(|one| {
        let arrived_since = last_arrival.get(&one.content_id) > Some(&accepted.item);
        arrived_since || one.id > accepted.decision
    });

    let refusals = own.into_iter().chain(elsewhere).map(|one| Refusal {
        decision: one.id,
        namespace: one.namespace,
    });
    Ok(refusals.collect())
}

/// The items at its path, its skill's versions, and rejected conflicts that may be that skill.
async fn forebears_of(db: &mut Connection, item: i64) -> Result<Vec<Forebear>> {
    let query = r#"
        SELECT other.id, other.content_id
        FROM items i
        JOIN items other ON other.source_id = i.source_id AND other.path = i.path
        WHERE i.id = $1
        UNION
        SELECT other.id, other.content_id
        FROM items i
        JOIN skills k ON k.source_id = i.source_id AND k.path = i.path
        JOIN versions v ON v.skill_id = k.id
        JOIN items other ON other.id = v.item_id
        WHERE i.id = $1
        UNION
        SELECT other.id, other.content_id
        FROM items i
        JOIN skills k ON k.source_id = i.source_id AND k.path = i.path
        CROSS JOIN items other
        WHERE i.id = $1 AND other.state IN ('rejected', 'reopened')
          AND other.namespace = k.namespace
          AND other.candidates LIKE '%"slug":"' || k.slug || '"%'"#;
    Ok(db.all(sql!(query, item)).await?)
}

/// The decisions by which any of these contents stands rejected or yanked.
async fn standing_against(db: &mut Connection, contents: Vec<i64>) -> Result<Vec<PastDecision>> {
    let query = format!(
        "{DECISIONS}
         WHERE i.content_id IN ({{rows}}) AND {state} IN ('rejected', 'yanked')
           AND d.item_id = i.id AND d.action IN ('reject', 'yank')",
        state = unindexed("i.state"),
    );
    Ok(db.all(sql!(query).list(contents)).await?)
}

fn last_acceptance(history: &[PastDecision]) -> Acceptance {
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
            Action::Reject | Action::Yank | Action::Rollback
        )
    }
}
