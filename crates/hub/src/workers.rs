//! Which workers are there.

use std::time::Duration;

use headwater_protocol::Result;
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{HEARTBEAT, WorkerInfo};
use headwater_store::sql;

use crate::source::Source;
use crate::task::Task;
use crate::{Hub, run};

/// A worker that has been silent for this long is not counted on. Its leases still stand.
pub(crate) const SILENCE: Duration = HEARTBEAT.saturating_mul(3);

impl Hub {
    pub async fn heartbeat(&self, worker: &WorkerInfo) -> Result<()> {
        let mut tx = self.store.db.begin().await?;
        let upsert = "INSERT INTO workers (id, seen_at, reads_local_paths) VALUES ($1, $2, $3)
                      ON CONFLICT (id) DO UPDATE SET seen_at = $2";
        tx.execute(sql!(upsert, worker.id, self.store.clock.now(), worker.reads_local_paths)).await?;
        self.commit(tx).await
    }

    /// A worker has stopped. Its sources are due at once, to go on where it left them.
    pub async fn leave(&self, worker: &str) -> Result<()> {
        let now = self.store.clock.now();
        let mut tx = self.store.db.begin().await?;
        tx.execute(sql!("DELETE FROM workers WHERE id = $1", worker)).await?;
        let held =
            "SELECT source_id, id FROM runs WHERE worker = $1 AND status = 'running' ORDER BY source_id";
        for (source, run) in tx.all::<(i64, i64)>(sql!(held, worker)).await? {
            let source = Source::lock(&mut tx, source).await?;
            let mut task = Task::of(&mut tx, source.id).await?;
            if task.run_id == Some(run) {
                run::stop(&mut tx, &task, RunStatus::Interrupted, "its worker stopped", now).await?;
                task.due_at = Some(now);
                task.save(&mut tx, &source, now).await?;
            }
        }

        self.commit(tx).await
    }
}
