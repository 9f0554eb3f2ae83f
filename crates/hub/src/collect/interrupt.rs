//! Ending a run against its worker's will.

use headwater_protocol::Result;
use headwater_protocol::api::RunStatus;
use headwater_store::{Tx, sql};

use super::package;
use crate::schedule::task::Task;
use crate::sources::locked::LockedSource;

pub(super) const LEASE_RAN_OUT: &str = "its lease ran out";

/// Ends the task's run, if it has one, with no one to resume it.
pub(crate) async fn cancel(tx: &mut Tx, task: &mut Task) -> Result<()> {
    stop(tx, task, RunStatus::Cancelled, "the source was changed").await?;
    task.run_id = None;
    Ok(())
}

/// Ends the task's run, if it has one, and the run's admissions.
pub(super) async fn stop(tx: &mut Tx, task: &Task, status: RunStatus, reason: &str) -> Result<()> {
    let Some(run) = task.run_id else {
        return Ok(());
    };
    let end = "
        UPDATE runs SET status = $2, reason = $3, finished_at = $4, unconfirmed = $5
        WHERE id = $1 AND status = 'running'";
    // Only a pause needs to know that a run has stopped, and it is only the platform's.
    let end = sql!(end, run, status, reason, tx.now(), task.is_platform);
    tx.execute(end).await?;
    package::end_admissions(tx, task.source_id).await
}

/// Records that a run has stopped for certain. If it held its task, the next goes on from it.
pub(crate) async fn confirm_stopped(
    tx: &mut Tx,
    source: i64,
    run: i64,
    reason: &str,
) -> Result<LockedSource> {
    let mut source = LockedSource::lock(tx, source).await?;
    if source.task.run_id == Some(run) {
        stop(tx, &source.task, RunStatus::Interrupted, reason).await?;
        source.task.due_at = source.task.due_at.min(Some(tx.now()));
        source.save(tx).await?;
    }
    let confirm = sql!("UPDATE runs SET unconfirmed = FALSE WHERE id = $1", run);
    tx.execute(confirm).await?;
    Ok(source)
}
