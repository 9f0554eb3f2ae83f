//! Changes to an item that are no decision in themselves. The caller holds its source's lock.

use headwater_protocol::api::{ReviewState, SkillRef};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_store::{Tx, row, sql, unindexed};

use crate::catalogue::publish::{self, Move};

/// The states of an item that awaits a decision, for `state IN {OPEN}`.
///
/// The indexes of open items are partial, and are used only by a query that has these very words.
pub(crate) const OPEN: &str = "('pending', 'conflict')";

/// Takes the open items at `paths` out of the queue.
pub(crate) async fn close(
    tx: &mut Tx,
    source: i64,
    paths: &[&str],
    state: ReviewState,
) -> Result<()> {
    let update = format!(
        "UPDATE items SET state = $2, closed_at = $3
         WHERE source_id = $1 AND state IN {OPEN} AND path IN ({{rows}})"
    );
    let update = sql!(update, source, state, tx.now()).list(paths);
    Ok(tx.execute(update).await?)
}

/// Gives each new path the skill, the open item and the rejections of an old one.
pub(crate) async fn carry_over(tx: &mut Tx, from: i64, to: i64, moves: &[Move<'_>]) -> Result<()> {
    publish::relocate(tx, from, to, moves).await?;
    let update = format!(
        "WITH moves (old_path, new_path) AS (VALUES {{rows}})
         UPDATE items SET source_id = $2, path = new_path
         FROM moves
         WHERE source_id = $1 AND path = old_path
           AND {state} IN ('pending', 'conflict', 'rejected', 'dismissed', 'reopened')",
        state = unindexed("state"),
    );
    let rows = moves.iter().map(|one| row![one.from, one.to]);
    Ok(tx.execute(sql!(update, from, to).rows(rows)).await?)
}

/// Gives a tag to the open and approved items that have none, if it holds their content.
///
/// The source's packages must be those of that tag.
pub(crate) async fn name_tag(tx: &mut Tx, source: i64, tag: &str) -> Result<()> {
    let update = format!(
        "UPDATE items SET tag = $2
         WHERE tag IS NULL AND id IN (
             SELECT i.id
             FROM packages p
             CROSS JOIN items i
             WHERE p.source_id = $1 AND i.source_id = $1 AND i.path = p.path
               AND i.fingerprint = p.fingerprint AND {package_state} = 'settled'
               AND {item_state} IN ('pending', 'conflict', 'approved')
         )",
        package_state = unindexed("p.state"),
        item_state = unindexed("i.state"),
    );
    Ok(tx.execute(sql!(update, source, tag)).await?)
}

/// Marks each skill's pending item if the live version is not the one that it arrived against.
///
/// The mark stays if that one comes back, as someone may have read the item in between.
pub(super) async fn note_new_base(tx: &mut Tx, skills: &[i64]) -> Result<()> {
    let update = format!(
        "UPDATE items SET base_changed = TRUE
         FROM skills k
         WHERE k.id IN ({{rows}}) AND items.source_id = k.source_id AND items.path = k.path
           AND state IN {OPEN} AND COALESCE(base, '') <> COALESCE(k.live_version, '')"
    );
    Ok(tx.execute(sql!(update).list(skills)).await?)
}

/// Keeps the conflicts that may be a renamed skill, and their rejections, about that skill.
pub(super) async fn rename_candidate(tx: &mut Tx, old: &SkillRef, new: &str) -> Result<()> {
    let update = "
        UPDATE items SET candidates = replace(candidates, $2, $3)
        WHERE state IN ('conflict', 'rejected', 'dismissed', 'reopened') AND namespace = $1
          AND candidates LIKE '%' || $2 || '%'";
    let field = |slug: &str| format!(r#""slug":"{slug}""#);
    let update = sql!(update, old.namespace, field(&old.slug), field(new));
    Ok(tx.execute(update).await?)
}

/// For items that a decision has just moved to a closed state.
pub(super) async fn set_state(tx: &mut Tx, items: &[i64], state: ReviewState) -> Result<()> {
    let update = "UPDATE items SET state = $1, closed_at = $2 WHERE id IN ({rows})";
    let update = sql!(update, state, tx.now()).list(items);
    Ok(tx.execute(update).await?)
}

pub(crate) async fn mark_announced(tx: &mut Tx, items: &[i64]) -> Result<()> {
    let update = sql!("UPDATE items SET announced = TRUE WHERE id IN ({rows})");
    Ok(tx.execute(update.list(items)).await?)
}

pub(super) fn no_such_item(id: i64) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no review item {id}"))
        .next_step(NextStep::ListItems)
}
