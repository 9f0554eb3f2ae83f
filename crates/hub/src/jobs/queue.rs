//! The job table, as those who queue work and those who watch it see it.
//!
//! Each cause adds a row of its own, and one attempt deals with all the rows that it saw. So causes
//! never wait for each other, and one that comes during an attempt is not lost.

use std::collections::HashSet;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::JobBacklog;
use headwater_store::{Connection, Topic, Tx, row, sql, text_column};
use serde::Deserialize;

/// The kinds of job, in the order that they are run in.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Job {
    /// Analyse an item's content, if other rules or another scanner judged it last.
    Analyse,
    /// Analyse it in any case.
    Rescan,
    /// Raise alerts for what is near something that was blocked.
    FlagNear,
    /// Do with an item what policy says.
    ApplyPolicy,
    /// Make the vectors that live skills lack. It can take long, so it is run apart from the others.
    Embed,
    /// Overwrite what is left of deleted credentials and keys.
    Erase,
    /// Delete the archives of purged contents that have arrived again.
    EraseArchives,
    /// Take what was purged out of every file.
    Purge,
    /// Clear away what has expired. It has one row, which is put off instead of deleted.
    Sweep,
    /// Tell the webhook of blocks, alerts, new items and sources in trouble.
    Announce,
    /// Ask the identity provider about people. Only `serve` has the secret for that.
    Recheck,
}

text_column!(Job);

#[derive(Deserialize)]
struct ItemJob {
    id: i64,
    item_id: i64,
}

#[derive(Deserialize)]
struct BacklogRow {
    kind: Job,
    waiting: u64,
    failing: u64,
    due_at: Time,
    error: Option<String>,
}

pub(crate) async fn add(tx: &mut Tx, job: Job) -> Result<()> {
    let insert = "INSERT INTO jobs (kind, queued_at, due_at) VALUES ($1, $2, $2)";
    let insert = sql!(insert, job, tx.now());
    tx.wake(Topic::Jobs);
    Ok(tx.execute(insert).await?)
}

/// For a job that may wait long for a process that can do it.
pub(crate) async fn add_unless_due(tx: &mut Tx, job: Job) -> Result<()> {
    let is_due = sql!(
        "SELECT 1 FROM jobs WHERE kind = $1 AND due_at <= $2",
        job,
        tx.now()
    );
    if tx.any(is_due).await? {
        return Ok(());
    }
    add(tx, job).await
}

/// Drops the jobs of this kind that wait or have failed.
pub(crate) async fn cancel(tx: &mut Tx, job: Job) -> Result<()> {
    let delete = sql!("DELETE FROM jobs WHERE kind = $1", job);
    Ok(tx.execute(delete).await?)
}

/// One job for each item.
pub(crate) async fn add_for_items(tx: &mut Tx, job: Job, items: &[i64]) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    let now = tx.now();
    let insert = sql!("INSERT INTO jobs (kind, item_id, queued_at, due_at) VALUES {rows}");
    let rows = items.iter().map(|item| row![job, item, now, now]);
    tx.wake(Topic::Jobs);
    Ok(tx.execute(insert.rows(rows)).await?)
}

/// One job for each item, in place of any that waits or has failed.
pub(crate) async fn replace_for_items(tx: &mut Tx, job: Job, items: &[i64]) -> Result<()> {
    let waiting = sql!("SELECT id, item_id FROM jobs WHERE kind = $1", job);
    let waiting: Vec<ItemJob> = tx.all(waiting).await?;
    let meant: HashSet<&i64> = items.iter().collect();
    let replaced = waiting.iter().filter(|one| meant.contains(&one.item_id));
    let delete = sql!("DELETE FROM jobs WHERE id IN ({rows})");
    tx.execute(delete.list(replaced.map(|one| one.id))).await?;
    add_for_items(tx, job, items).await
}

/// One job for each item at a time to come, in place of any that waits for another time.
pub(crate) async fn put_off(tx: &mut Tx, job: Job, items: &[(i64, Time)]) -> Result<()> {
    let now = tx.now();
    let delete = "DELETE FROM jobs WHERE kind = $1 AND due_at > $2 AND item_id IN ({rows})";
    tx.execute(sql!(delete, job, now).list(items.iter().map(|(item, _)| item)))
        .await?;
    let insert = sql!("INSERT INTO jobs (kind, item_id, queued_at, due_at) VALUES {rows}");
    let rows = items
        .iter()
        .map(|(item, due_at)| row![job, item, now, due_at]);
    Ok(tx.execute(insert.rows(rows)).await?)
}

/// Makes due at once the jobs that were put off until `until` or earlier.
pub(crate) async fn hasten(tx: &mut Tx, job: Job, until: Time) -> Result<()> {
    let update = "
        UPDATE jobs SET due_at = $2
        WHERE kind = $1 AND due_at > $2 AND due_at <= $3 AND attempts = 0
        RETURNING id";
    let update = sql!(update, job, tx.now(), until);
    if tx.any(update).await? {
        tx.wake(Topic::Jobs);
    }
    Ok(())
}

/// Queues nothing if no webhook is set. Setting one queues an announcement of all that waits.
pub(crate) async fn add_announcement(tx: &mut Tx) -> Result<()> {
    add_if_set(tx, Job::Announce, "notify.webhook").await
}

/// For a job that has nothing to do while the setting is empty.
pub(crate) async fn add_if_set(tx: &mut Tx, job: Job, setting: &str) -> Result<()> {
    let insert = "
        INSERT INTO jobs (kind, queued_at, due_at)
        SELECT $1, $2, $2 FROM settings WHERE key = $3 AND value <> ''";
    let insert = sql!(insert, job, tx.now(), setting);
    Ok(tx.execute(insert).await?)
}

/// Each kind that has jobs which are due or have failed.
pub(crate) async fn backlog(db: &mut Connection) -> Result<Vec<JobBacklog>> {
    let query = "
        SELECT kind, COUNT(*) AS waiting, COUNT(error) AS failing,
               MIN(due_at) AS due_at, MAX(error) AS error
        FROM jobs
        WHERE due_at <= $1 OR error IS NOT NULL
        GROUP BY kind
        ORDER BY kind";
    let query = sql!(query, db.now());
    let rows: Vec<BacklogRow> = db.all(query).await?;
    let backlogs = rows.into_iter().map(|row| JobBacklog {
        kind: row.kind.to_string(),
        waiting: row.waiting,
        failing: row.failing,
        due_at: row.due_at,
        error: row.error,
    });
    Ok(backlogs.collect())
}
