//! Which workers are there, and which of their runs are known to have stopped.

use std::time::Duration;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{RunStatus, WorkerStatus};
use headwater_protocol::work::{HEARTBEAT, Heartbeat, Leave, WorkerInfo};
use headwater_store::{Connection, sql};

use crate::source::Source;
use crate::task::Task;
use crate::{Hub, gate, run};

/// A worker that has been silent for this long is not counted on. Its leases still stand.
pub(crate) const SILENCE: Duration = HEARTBEAT.saturating_mul(3);

impl Hub {
    pub async fn heartbeat(
        &self,
        Heartbeat {
            worker,
            claims,
            last_claim,
            quotas,
        }: &Heartbeat,
    ) -> Result<()> {
        let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
        tx.lock_platform().await?;
        let upsert =
            "INSERT INTO workers (id, seen_at, reads_local_paths, pool, room) VALUES ($1, $2, $3, $4, $5)
                      ON CONFLICT (id) DO UPDATE SET seen_at = $2, room = $5";
        tx.execute(sql!(
            upsert,
            worker.id,
            now,
            worker.reads_local_paths,
            worker.pool,
            worker.room
        ))
        .await?;
        // A lease that has run out, and that its worker no longer names, has stopped for certain.
        let open =
            "SELECT r.source_id, r.id, r.claim_key FROM runs r JOIN tasks t ON t.source_id = r.source_id
                    WHERE r.worker = $1 AND r.status = 'running' AND t.due_at <= $2 AND claim_number <= $3
                    UNION ALL SELECT source_id, id, claim_key FROM runs WHERE worker = $1 AND unconfirmed AND claim_number <= $3";
        let open: Vec<(i64, i64, String)> = tx.all(sql!(open, worker.id, now, last_claim)).await?;
        for (source, run, _) in open.iter().filter(|(.., key)| !claims.contains(key)) {
            confirm(&mut tx, *source, *run, "its lease ran out", now).await?;
        }
        gate::note_quotas(&mut tx, quotas, now).await?;
        self.commit(tx).await
    }

    /// A worker has stopped. Its sources are due at once, to go on where it left them.
    pub async fn leave(&self, Leave { worker, quotas }: &Leave) -> Result<()> {
        let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
        tx.lock_platform().await?;
        tx.execute(sql!(
            "UPDATE workers SET has_left = TRUE WHERE id = $1",
            worker
        ))
        .await?;
        let open = "SELECT source_id, id FROM runs WHERE worker = $1 AND status = 'running'
                    UNION ALL SELECT source_id, id FROM runs WHERE worker = $1 AND unconfirmed";
        for (source, run) in tx.all::<(i64, i64)>(sql!(open, worker)).await? {
            confirm(&mut tx, source, run, "its worker stopped", now).await?;
        }
        gate::note_quotas(&mut tx, quotas, now).await?;
        self.commit(tx).await
    }
}

/// Records that a run has stopped for certain. If it was still its task's, the next one goes on from it.
pub(crate) async fn confirm(
    tx: &mut headwater_store::Tx,
    source: i64,
    run: i64,
    reason: &str,
    now: Time,
) -> Result<()> {
    let source = Source::lock(tx, source).await?;
    let mut task = Task::of(tx, source.id).await?;
    if task.run_id == Some(run) {
        run::stop(tx, &task, RunStatus::Interrupted, reason, now).await?;
        task.due_at = task.due_at.min(Some(now));
        task.save(tx, &source, now).await?;
    }
    Ok(tx
        .execute(sql!(
            "UPDATE runs SET unconfirmed = FALSE WHERE id = $1",
            run
        ))
        .await?)
}

pub(crate) async fn live(db: &mut Connection, now: Time) -> Result<Vec<WorkerInfo>> {
    Ok(db
        .all(sql!(
            "SELECT * FROM workers WHERE seen_at > $1 AND NOT has_left",
            now.before(SILENCE)
        ))
        .await?)
}

/// The live ones; with none, the one that was seen last.
pub(crate) async fn recent(db: &mut Connection, now: Time) -> Result<Vec<WorkerStatus>> {
    let query = "SELECT id, seen_at, seen_at > $1 AND NOT has_left AS live FROM workers ORDER BY 3 DESC, seen_at DESC LIMIT 1000";
    let mut workers: Vec<WorkerStatus> = db.all(sql!(query, now.before(SILENCE))).await?;
    workers.truncate(workers.iter().filter(|worker| worker.live).count().max(1));
    Ok(workers)
}
