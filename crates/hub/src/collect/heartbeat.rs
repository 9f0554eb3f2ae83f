//! How a worker says that it is there, and which of its runs have stopped.

use headwater_protocol::Result;
use headwater_protocol::work::{Heartbeat, Leave};
use headwater_store::{Store, platform, sql};
use serde::Deserialize;

use super::interrupt::{LEASE_RAN_OUT, confirm_stopped};
use super::leased::LeasedRun;
use crate::operations::settings::values::Settings;
use crate::schedule::{quotas, workers};

/// A run that is not known to have stopped.
#[derive(Deserialize)]
struct OpenRun {
    id: i64,
    source_id: i64,
    claim_key: String,
}

pub async fn heartbeat(store: &Store, beat: &Heartbeat) -> Result<()> {
    let mut tx = platform::begin(&store.db).await?;
    workers::note_heartbeat(&mut tx, &beat.worker).await?;
    // A lease that has run out, and that its worker no longer names, has stopped for certain.
    let lapsed = "
        SELECT r.id, r.source_id, r.claim_key
        FROM runs r
        JOIN tasks t ON t.source_id = r.source_id
        WHERE r.worker = $1 AND r.status = 'running' AND t.due_at <= $2 AND r.claim_number <= $3
        UNION ALL
        SELECT id, source_id, claim_key
        FROM runs
        WHERE worker = $1 AND unconfirmed AND claim_number <= $3";
    let lapsed = sql!(lapsed, beat.worker.id, tx.now(), beat.last_claim);
    for run in tx.all::<OpenRun>(lapsed).await? {
        if !beat.claims.contains(&run.claim_key) {
            confirm_stopped(&mut tx, run.source_id, run.id, LEASE_RAN_OUT).await?;
        }
    }
    quotas::record(&mut tx, &beat.quotas).await?;
    Ok(tx.commit().await?)
}

/// A worker has stopped. Its sources are due at once, to go on where it left them.
pub async fn leave(store: &Store, leave: &Leave) -> Result<()> {
    let mut tx = platform::begin(&store.db).await?;
    workers::note_leaving(&mut tx, &leave.worker).await?;
    let open = "
        SELECT id, source_id, claim_key FROM runs WHERE worker = $1 AND status = 'running'
        UNION ALL
        SELECT id, source_id, claim_key FROM runs WHERE worker = $1 AND unconfirmed";
    for run in tx.all::<OpenRun>(sql!(open, leave.worker)).await? {
        confirm_stopped(&mut tx, run.source_id, run.id, "its worker stopped").await?;
    }
    quotas::record(&mut tx, &leave.quotas).await?;
    Ok(tx.commit().await?)
}

/// Extends a run's lease.
pub async fn renew(store: &Store, run: i64) -> Result<()> {
    let mut tx = store.db.begin().await?;
    let mut leased = LeasedRun::lock(&mut tx, run).await?;
    let duration = Settings::load(leased.tx).await?.lease;
    leased.source.task.due_at = Some(leased.tx.now() + duration);
    leased.save().await?;
    Ok(tx.commit().await?)
}
