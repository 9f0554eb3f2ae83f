//! A worker's last call in a run.

use headwater_protocol::work::Fault;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, sql};

use super::leased::LeasedRun;
use super::package::{self, Package, State};
use super::run::Refusal;
use crate::schedule::backlog;

/// The worker has reported all that it was admitted for.
pub async fn complete(store: &Store, run: i64) -> Result<()> {
    let mut tx = store.db.begin().await?;
    let mut leased = LeasedRun::lock(&mut tx, run).await?;
    if leased.run.pinned.is_none() || leased.run.pinned != leased.source.listed_commit {
        return Err(ErrorKind::Conflict.error(format!("run {run} has not listed its commit")));
    }
    package::end_admissions(leased.tx, leased.source.id).await?;
    conclude(&mut leased).await?;
    leased.save().await?;
    Ok(tx.commit().await?)
}

/// The whole run has failed.
pub async fn fail(store: &Store, run: i64, fault: &Fault) -> Result<()> {
    let mut tx = store.db.begin().await?;
    let mut leased = LeasedRun::lock(&mut tx, run).await?;
    leased.fail(fault).await?;
    leased.save().await?;
    Ok(tx.commit().await?)
}

/// Ends the run in the way that its leftover packages call for.
async fn conclude(leased: &mut LeasedRun<'_>) -> Result<()> {
    let now = leased.tx.now();
    // A retry under an unread subtree was not tried. It must still move on, or it is due for ever.
    let left = "
        SELECT * FROM packages
        WHERE source_id = $1
          AND (state IN ('wanted', 'blocked') OR (state = 'retry' AND retry_at < $2 AND $3))
        ORDER BY path";
    let has_unread = !leased.source.unread.is_empty();
    let left = sql!(left, leased.source.id, now, has_unread);
    let mut left: Vec<Package> = leased.tx.all(left).await?;
    let blocked: Vec<Package> = left
        .extract_if(.., |one| one.state == State::Blocked)
        .collect();

    match leased.run.refused_for.filter(|_| !left.is_empty()) {
        Some(Refusal::Pause) => {
            leased.wait_for_resume();
            return Ok(());
        }
        Some(Refusal::Backlog) => {
            let closure = backlog::closure(leased.tx, &leased.source.namespace).await?;
            let closure = closure.as_deref().unwrap_or("waiting for its turn");
            return leased.wait_for_backlog(closure).await;
        }
        None => {}
    }
    for package in &mut left {
        package.attempts = package.attempts.max(1);
        package.retry("the run ended without collecting it".into(), now);
    }
    package::save(leased.tx, &left).await?;
    match blocked.first() {
        Some(first) => {
            let why = first.reason.as_deref().unwrap_or_default();
            leased.wait_for_room(format!("{}: {why}", first.path)).await
        }
        None => leased.finish().await,
    }
}
