//! One attempt at the jobs of one kind, and the record of how it went.

use std::time::Duration;

use headwater_core::{Groups, Time, one_line};
use headwater_protocol::{Error, Result};
use headwater_store::{Store, Topic, platform, sql};
use serde::Deserialize;

use super::queue::Job;
use crate::operations::health::without_panic;
use crate::operations::settings::values::Settings;
use crate::waiting::{MINUTE, back_off};

const MOST_ITEMS: u32 = 500;
/// An external scanner takes seconds for each, and other jobs must not wait long behind it.
const MOST_ITEMS_WITH_A_SCANNER: u32 = 8;
const LEASE: Duration = MINUTE;
const SWEEP_PERIOD: Duration = MINUTE.saturating_mul(5);

/// SQL for the time that a job is due, where `$1` is [`latest_credible`].
///
/// One that was queued in the future was timed by a wrong clock, and is due at once.
pub(super) const DUE_AT: &str = "CASE WHEN queued_at > $1 THEN 0 ELSE due_at END";

#[derive(Deserialize)]
struct JobRow {
    id: i64,
    item_id: Option<i64>,
    attempts: u32,
}

/// Clocks may differ by a moment, and not by more.
pub(super) fn latest_credible(now: Time) -> Time {
    now + MINUTE
}

/// Runs `work` for the jobs that wait, if any do. It is given the items that they are about.
///
/// If it fails for several items, they are split until the bad one fails by itself. The
/// error is recorded as well as returned.
pub(crate) async fn attempt<F: Future<Output = Result<()>>>(
    store: &Store,
    job: Job,
    work: impl Fn(Vec<i64>) -> F,
) -> Result<()> {
    let rows = waiting(store, job).await?;
    if rows.is_empty() || !take_lease(store, job).await? {
        return Ok(());
    }
    let mut worst = Ok(());
    let mut groups = Groups::new(rows);
    while let Some(rows) = groups.next() {
        let items: Vec<i64> = rows.iter().filter_map(|row| row.item_id).collect();
        let can_be_split = items.len() > 1;
        let outcome = without_panic(work(items)).await;
        if outcome.is_err() && can_be_split {
            groups.halve(rows);
        } else {
            record(store, job, &rows, outcome.as_ref().err()).await?;
            worst = worst.and(outcome);
        }
    }
    worst.map_err(|error| Error {
        message: format!("the job `{job}` failed, and will be tried again: {error}"),
        ..error
    })
}

/// Jobs about no item all ask for the same, so one attempt serves them all, due or not.
async fn waiting(store: &Store, job: Job) -> Result<Vec<JobRow>> {
    let now = store.clock.now();
    let query = format!(
        "SELECT id, item_id, attempts FROM jobs
         WHERE kind = $2 AND (item_id IS NULL OR {DUE_AT} <= $3)
         ORDER BY id
         LIMIT $4"
    );
    let mut db = store.db.read().await?;
    let scans = matches!(job, Job::Analyse | Job::Rescan);
    let most = if scans && Settings::load(&mut db).await?.scanner.is_some() {
        MOST_ITEMS_WITH_A_SCANNER
    } else {
        MOST_ITEMS
    };
    let query = sql!(query, latest_credible(now), job, now, most);
    Ok(db.all(query).await?)
}

/// Only an announcement does harm if two hubs make it at once. No other job takes a lease, so none
/// has to wait for that of a process that was killed.
async fn take_lease(store: &Store, job: Job) -> Result<bool> {
    if job != Job::Announce {
        return Ok(true);
    }
    let mut tx = platform::begin(&store.db).await?;
    let now = tx.now();
    let lease = "
        UPDATE jobs SET leased_until = $3
        WHERE kind = $1 AND NOT EXISTS (
            SELECT 1 FROM jobs WHERE kind = $1 AND leased_until > $2 AND leased_until <= $4
        )
        RETURNING id";
    let lease = sql!(lease, job, now, now + LEASE, latest_credible(now) + LEASE);
    let is_ours = tx.any(lease).await?;
    tx.commit().await?;
    Ok(is_ours)
}

/// Rows that failed together become one, which carries the error.
async fn record(store: &Store, job: Job, rows: &[JobRow], failure: Option<&Error>) -> Result<()> {
    let mut tx = store.db.begin().await?;
    let now = tx.now();
    let mut finished: Vec<i64> = rows.iter().map(|row| row.id).collect();
    let put_off = "
        UPDATE jobs SET queued_at = $2, due_at = $3, attempts = $4, error = $5 WHERE id = $1";
    if let Some(error) = failure {
        let attempts = rows.iter().map(|row| row.attempts).max().unwrap_or(0) + 1;
        let due_at = now + back_off(attempts);
        let error = format!("{:.500}", one_line(&error.message));
        tx.execute(sql!(put_off, finished.pop(), now, due_at, attempts, error))
            .await?;
    } else if job == Job::Sweep {
        let due_at = now + SWEEP_PERIOD;
        tx.execute(sql!(
            put_off,
            finished.pop(),
            now,
            due_at,
            0u32,
            None::<&str>
        ))
        .await?;
    }
    tx.execute(sql!("DELETE FROM jobs WHERE id IN ({rows})").list(finished))
        .await?;
    if job == Job::Announce {
        let release = "UPDATE jobs SET leased_until = NULL WHERE kind = $1";
        tx.execute(sql!(release, job)).await?;
    }
    if job == Job::ApplyPolicy {
        // A sync is not over until its items have met the policy.
        tx.wake(Topic::Progress);
    }
    Ok(tx.commit().await?)
}
