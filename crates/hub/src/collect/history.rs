//! Past and present runs, as their team sees them.

use headwater_access::Caller;
use headwater_core::Time;
use headwater_core::git::ObjectId;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Run, RunFilter, RunStatus};
use headwater_store::{Store, sql, unindexed};
use serde::Deserialize;

use crate::review::item::OPEN;

const DEFAULT_LIMIT: u32 = 50;
const HIGHEST_LIMIT: u32 = 1000;

#[derive(Deserialize)]
struct RunRow {
    id: i64,
    source_id: i64,
    source: String,
    namespace: String,
    pinned: Option<ObjectId>,
    started_at: Time,
    finished_at: Option<Time>,
    status: RunStatus,
    reason: Option<String>,
    uploaded: u64,
    failed: u64,
    pending: u64,
    approved: u64,
    rejected: u64,
}

/// Newest first. Each says what became of its packages in review, and how its collecting went.
pub async fn list(store: &Store, caller: &Caller, filter: &RunFilter) -> Result<Vec<Run>> {
    caller.require_sign_in()?;
    let query = format!(
        "SELECT r.id, r.source_id, s.name AS source, s.namespace, r.pinned,
                r.started_at, r.finished_at, r.status, r.reason, r.uploaded, r.failed,
                (SELECT COUNT(*) FROM items
                 WHERE run_id = r.id AND {state} IN {OPEN}) AS pending,
                (SELECT COUNT(*) FROM items
                 WHERE run_id = r.id AND {state} IN ('approved', 'yanked')) AS approved,
                (SELECT COUNT(*) FROM items
                 WHERE run_id = r.id AND {state} = 'rejected') AS rejected
         FROM runs r
         CROSS JOIN sources s
         WHERE s.id = r.source_id AND r.id < $1 AND {is_of_source} AND {is_own}
         ORDER BY r.id DESC
         LIMIT $3",
        state = unindexed("state"),
        is_of_source = filter.source.map_or("$2 IS NULL", |_| "r.source_id = $2"),
        is_own = caller.has_in("s.namespace", Role::Member),
    );
    let before = filter.before.unwrap_or(i64::MAX);
    let limit = filter.limit.unwrap_or(DEFAULT_LIMIT).min(HIGHEST_LIMIT);
    let query = sql!(query, before, filter.source, limit);
    let rows: Vec<RunRow> = store.db.read().await?.all(query).await?;
    Ok(rows.into_iter().map(Run::from).collect())
}

impl From<RunRow> for Run {
    fn from(row: RunRow) -> Self {
        Self {
            id: row.id,
            source_id: row.source_id,
            source: row.source,
            namespace: row.namespace,
            uploaded: row.uploaded,
            pending: row.pending,
            approved: row.approved,
            rejected: row.rejected,
            failed: row.failed,
            commit: row.pinned,
            started_at: row.started_at,
            finished_at: row.finished_at,
            status: row.status,
            reason: row.reason,
        }
    }
}
