//! Which workers are there.

use std::time::Duration;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::WorkerStatus;
use headwater_protocol::work::{HEARTBEAT, WorkerInfo};
use headwater_store::{Connection, Topic, Tx, sql};
use serde::Deserialize;

use crate::waiting::{DAY, MINUTE};

/// A worker that has been silent for this long is not counted on. Its leases still stand.
pub(crate) const SILENCE: Duration = HEARTBEAT.saturating_mul(3);

#[derive(Deserialize)]
struct WorkerRow {
    id: String,
    seen_at: Time,
    reads_local_paths: bool,
    pool: String,
    room: u64,
    is_live: bool,
}

pub(crate) async fn note_heartbeat(tx: &mut Tx, worker: &WorkerInfo) -> Result<()> {
    let upsert = "
        INSERT INTO workers (id, seen_at, reads_local_paths, pool, room)
        VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT (id) DO UPDATE SET seen_at = $2, room = $5";
    let upsert = sql!(
        upsert,
        worker.id,
        tx.now(),
        worker.reads_local_paths,
        worker.pool,
        worker.room,
    );
    tx.wake(Topic::Progress);
    Ok(tx.execute(upsert).await?)
}

/// Notes that a worker was heard from, and says whether it is still there. A claim can be waiting
/// after its worker has left.
pub(crate) async fn note_claim(tx: &mut Tx, worker: &str) -> Result<bool> {
    let update = "UPDATE workers SET seen_at = $2 WHERE id = $1 AND NOT has_left RETURNING id";
    let update = sql!(update, worker, tx.now());
    Ok(tx.any(update).await?)
}

pub(crate) async fn note_leaving(tx: &mut Tx, worker: &str) -> Result<()> {
    let update = sql!("UPDATE workers SET has_left = TRUE WHERE id = $1", worker);
    tx.wake(Topic::Progress);
    Ok(tx.execute(update).await?)
}

pub(crate) async fn live(db: &mut Connection) -> Result<Vec<WorkerInfo>> {
    let query = "SELECT *, TRUE AS is_live FROM workers WHERE seen_at > $1 AND NOT has_left";
    let query = sql!(query, db.now().before(SILENCE));
    let rows: Vec<WorkerRow> = db.all(query).await?;
    let workers = rows.into_iter().map(|row| WorkerInfo {
        id: row.id,
        reads_local_paths: row.reads_local_paths,
        pool: row.pool,
        room: row.room,
    });
    Ok(workers.collect())
}

/// The live ones. With none, the one that was seen last.
pub(crate) async fn recent(db: &mut Connection) -> Result<Vec<WorkerStatus>> {
    let query = "
        SELECT *, seen_at > $1 AND NOT has_left AS is_live
        FROM workers
        ORDER BY is_live DESC, seen_at DESC
        LIMIT 1000";
    let query = sql!(query, db.now().before(SILENCE));
    let mut rows: Vec<WorkerRow> = db.all(query).await?;
    let live = rows.iter().filter(|row| row.is_live).count();
    rows.truncate(live.max(1));
    let workers = rows.into_iter().map(|row| WorkerStatus {
        id: row.id,
        seen_at: row.seen_at,
        live: row.is_live,
    });
    Ok(workers.collect())
}

/// Forgets workers that were last seen long ago, or by a clock that was ahead. The last one stays,
/// to show when a worker was last seen.
pub(crate) async fn expire(tx: &mut Tx) -> Result<()> {
    let delete = "
        DELETE FROM workers
        WHERE (seen_at < $1 AND seen_at < (SELECT MAX(seen_at) FROM workers)) OR seen_at > $2";
    let delete = sql!(delete, tx.now().before(DAY), tx.now() + MINUTE);
    Ok(tx.execute(delete).await?)
}
