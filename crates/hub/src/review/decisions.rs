//! The record of who decided what. It is only ever appended to, so the history is true.

use std::collections::{HashMap, HashSet};

use headwater_access::{ActorId, Caller};
use headwater_core::Time;
use headwater_protocol::api::{Action, Decision, given_reason};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, Tx, row, sql};
use itertools::Itertools;
use serde::Deserialize;

/// Who is deciding, and why.
#[derive(Clone, Copy)]
pub(super) struct Decider<'a> {
    pub actor: ActorId,
    pub reason: Option<&'a str>,
}

/// A decision that is about to be recorded.
pub(super) struct Entry {
    pub item: i64,
    pub action: Action,
    /// The version that it is made against.
    pub base: Option<String>,
    /// The version that it publishes or yanks.
    pub version: Option<String>,
    /// The version whose content a rollback offers again.
    pub restores: Option<String>,
}

/// What tells apart the decisions that are recorded together.
#[derive(PartialEq, Eq, Hash, Deserialize)]
struct Key {
    item_id: i64,
    version: Option<String>,
}

#[derive(Deserialize)]
struct Appended {
    id: i64,
    #[serde(flatten)]
    key: Key,
}

#[derive(Deserialize)]
struct DecisionRow {
    id: i64,
    item_id: i64,
    action: Action,
    actor: String,
    at: Time,
    reason: Option<String>,
    base: Option<String>,
    version: Option<String>,
    restores: Option<String>,
}

impl<'a> Decider<'a> {
    pub fn new(caller: &Caller, reason: &'a Option<String>) -> Result<Self> {
        Ok(Self {
            actor: caller.actor()?,
            reason: given_reason(reason)?,
        })
    }
}

impl Entry {
    pub fn new(item: i64, action: Action, base: Option<String>) -> Self {
        Self {
            item,
            action,
            base,
            version: None,
            restores: None,
        }
    }
}

/// Returns their ids, in order. The caller holds the platform's lock, so ids follow time.
pub(super) async fn append(tx: &mut Tx, by: Decider<'_>, entries: &[Entry]) -> Result<Vec<i64>> {
    let now = tx.now();
    let insert = "
        INSERT INTO decisions (item_id, action, actor_id, at, reason, base, version, restores)
        VALUES {rows}
        RETURNING id, item_id, version";
    let rows = entries.iter().map(|entry| {
        row![
            entry.item,
            entry.action,
            by.actor,
            now,
            by.reason,
            entry.base,
            entry.version,
            entry.restores,
        ]
    });
    // Neither database promises to return rows in the order that they were given in.
    let appended: Vec<Appended> = tx.all(sql!(insert).rows(rows)).await?;
    let ids: HashMap<Key, i64> = appended.into_iter().map(|one| (one.key, one.id)).collect();
    let id_of = |entry: &Entry| {
        let key = Key {
            item_id: entry.item,
            version: entry.version.clone(),
        };
        let id = ids.get(&key).copied();
        id.ok_or_else(|| ErrorKind::Unavailable.error("a decision was not recorded"))
    };
    entries.iter().map(id_of).collect()
}

/// Of items that have met `action` already, those for which `by` gives no new reason.
///
/// For the others it is recorded again, as a second person may know of a graver harm.
pub(super) async fn say_nothing_new(
    tx: &mut Tx,
    by: Decider<'_>,
    action: Action,
    items: &[i64],
) -> Result<HashSet<i64>> {
    if by.reason.is_none() {
        return Ok(items.iter().copied().collect());
    }
    let mut history = about(tx, items).await?;
    history.retain(|one| one.action == action && one.reason.as_deref() == by.reason);
    Ok(history.iter().map(|one| one.item).collect())
}

/// Every decision about these items, oldest first.
pub(crate) async fn about(db: &mut Connection, items: &[i64]) -> Result<Vec<Decision>> {
    read(db, "item_id", items).await
}

/// Oldest first.
pub(super) async fn with_ids(db: &mut Connection, ids: &[i64]) -> Result<Vec<Decision>> {
    read(db, "id", ids).await
}

async fn read(db: &mut Connection, column: &str, values: &[i64]) -> Result<Vec<Decision>> {
    let query = format!(
        "SELECT id, item_id, action, at, reason, base, version, restores,
                (SELECT name FROM actors WHERE id = actor_id) AS actor
         FROM decisions
         WHERE {column} IN ({{rows}})"
    );
    let values = values.iter().unique();
    let mut rows: Vec<DecisionRow> = db.all(sql!(query).list(values)).await?;
    rows.sort_by_key(|row| row.id);
    Ok(rows.into_iter().map(Decision::from).collect())
}

impl From<DecisionRow> for Decision {
    fn from(row: DecisionRow) -> Self {
        Self {
            id: row.id,
            item: row.item_id,
            action: row.action,
            by: row.actor,
            at: row.at,
            reason: row.reason,
            base: row.base,
            version: row.version,
            restores: row.restores,
        }
    }
}
