//! Earlier refusals that bear on an open item. Policy waits for them, and a reviewer is told.

use headwater_access::{ActorKind, Caller};
use headwater_protocol::Result;
use headwater_protocol::api::{Action, Role};
use headwater_store::{Connection, sql, unindexed};
use serde::Deserialize;

/// SQL: whether the bytes of the item `i` stand yanked in its team, under any name.
pub(super) const WAS_YANKED: &str = "
    (i.content_id, i.namespace) IN (
        SELECT content_id, namespace FROM items WHERE state = 'yanked'
    )";

#[derive(Deserialize)]
struct PastDecision {
    id: i64,
    action: Action,
    actor_kind: ActorKind,
}

/// The ids of the rejections, yanks and rollbacks that an item descends from.
///
/// Upstream goes on from what was refused, so its later content may still hold that. Only a
/// person who approves a later item ends the doubt.
pub(super) async fn before(db: &mut Connection, item: i64) -> Result<Vec<i64>> {
    let newest_first = "
        SELECT d.id, d.action, (SELECT kind FROM actors WHERE id = d.actor_id) AS actor_kind
        FROM decisions d
        WHERE d.item_id IN (
            SELECT v.item_id
            FROM items i
            JOIN skills k ON k.source_id = i.source_id AND k.path = i.path
            JOIN versions v ON v.skill_id = k.id
            WHERE i.id = $1
            UNION
            SELECT other.id
            FROM items i
            JOIN items other ON other.source_id = i.source_id AND other.path = i.path
            WHERE i.id = $1
        )
        ORDER BY d.id DESC";
    let history: Vec<PastDecision> = db.all(sql!(newest_first, item)).await?;
    let mut refusals = Vec::new();
    for decision in history {
        match decision.action {
            Action::Reject | Action::Yank | Action::Rollback => refusals.push(decision.id),
            Action::Approve if decision.actor_kind != ActorKind::Rule => break,
            Action::Approve | Action::Reopen | Action::Resolve => {}
        }
    }
    Ok(refusals)
}

/// The ids of the decisions by which an item's bytes stand refused, in the caller's teams.
pub(super) async fn of_copies(db: &mut Connection, caller: &Caller, item: i64) -> Result<Vec<i64>> {
    let query = format!(
        "SELECT d.id
         FROM items copy
         CROSS JOIN decisions d
         WHERE copy.content_id = (SELECT content_id FROM items WHERE id = $1)
           AND {state} IN ('rejected', 'yanked') AND {is_own}
           AND d.item_id = copy.id AND d.action IN ('reject', 'yank')",
        state = unindexed("copy.state"),
        is_own = caller.has_in(&unindexed("copy.namespace"), Role::Member),
    );
    Ok(db.all(sql!(query, item)).await?)
}
