//! Each source has one task, for ever. Requests merge into it, so work cannot pile up.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::SourceState;
use headwater_protocol::work::FaultKind;
use headwater_store::{Connection, Tx, record, sql};

use crate::source::Source;

record! {
    pub(crate) struct Task in tasks(source_id) {
        source_id: i64,
        /// When a worker may take it; while one holds it, when that lease ends. `None` if switched off.
        due_at: Option<Time>,
        /// When to look at the head again.
        check_at: Time,
        /// Each request to sync takes the next ticket.
        requested: i64,
        /// The highest ticket taken before a head check that has since ended.
        answered: i64,
        /// The highest ticket of a request that named the repository.
        requested_by_name: i64,
        /// The run that holds the lease, or was interrupted and is to be resumed.
        run_id: Option<i64>,
        /// Faults and incomplete listings in a row.
        attempts: u32,
        fault: Option<FaultKind>,
        reason: Option<String>,
    }
}

impl Task {
    pub async fn of(db: &mut Connection, source: i64) -> Result<Self> {
        Ok(db.one(sql!("SELECT * FROM tasks WHERE source_id = $1", source)).await?)
    }

    /// Asks for a head check, and returns the request's ticket. Asking does not shorten a rate limit.
    pub fn request(&mut self, now: Time) -> i64 {
        self.requested += 1;
        if self.fault != Some(FaultKind::RateLimited) {
            self.check_at = self.check_at.min(now);
        }
        self.requested
    }

    /// Works out when the task is next due, and stores it with its source.
    pub async fn save(&mut self, tx: &mut Tx, source: &Source, now: Time) -> Result<()> {
        if source.state != SourceState::Enabled {
            self.due_at = None;
        } else if self.run_id.is_none() {
            let retry = sql!(
                "SELECT MIN(COALESCE(retry_at, $2)) FROM packages
                 WHERE source_id = $1 AND state IN ('wanted', 'retry')",
                source.id,
                now,
            );
            // After a fault, packages wait with their source.
            let retry_at: Option<Time> = if self.fault.is_some() { None } else { tx.one(retry).await? };
            self.due_at = Some(retry_at.map_or(self.check_at, |retry_at| retry_at.min(self.check_at)));
        }
        tx.save(std::slice::from_ref(source)).await?;
        Ok(tx.save(std::slice::from_ref(self)).await?)
    }
}

/// Brings every healthy source's next head check forward to `time`.
pub(crate) async fn check_all_by(tx: &mut Tx, time: Time) -> Result<()> {
    let sources: Vec<i64> = tx.all(sql!("SELECT id FROM sources ORDER BY id")).await?;
    tx.lock("sources", "id", &sources).await?;
    // A run under way has the old settings. The ticket makes another one follow it.
    let update = "UPDATE tasks SET
            check_at = CASE WHEN check_at > $1 THEN $1 ELSE check_at END,
            due_at = CASE WHEN run_id IS NULL AND due_at > $1 THEN $1 ELSE due_at END,
            requested = requested + CASE WHEN run_id IS NULL THEN 0 ELSE 1 END
        WHERE fault IS NULL";
    Ok(tx.execute(sql!(update, time)).await?)
}
