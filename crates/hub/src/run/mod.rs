//! A run is one lease of a source's task. These are the calls that its worker makes, a file each.

mod admit;
mod claim;
mod finish;
mod identify;
mod listing;
mod pin;
mod report;

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::Rules;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::{Tx, record, sql};

use crate::settings::Settings;
use crate::source::Source;
use crate::task::Task;
use crate::{Hub, package};

record! {
    pub(crate) struct Run in runs(id) {
        id: i64,
        source_id: i64,
        worker: String,
        claim_key: String,
        rules: Rules,
        /// The ticket that its head check answers. `None` if it only retries packages.
        answers: Option<i64>,
        pins: u32,
        pinned: Option<ObjectId>,
        status: RunStatus,
        reason: Option<String>,
        started_at: Time,
        finished_at: Option<Time>,
    }
}

impl Run {
    /// Names all that a listing depends on besides its commit.
    fn rules_hash(&self) -> Digest {
        Digest::of(format!(
            "{}\0{}",
            package::standard(&self.rules.limits),
            self.rules.ignore.paths().join("\0")
        ))
    }
}

/// Proof that a run holds its lease, for as long as the transaction lasts.
struct Held {
    tx: Tx,
    now: Time,
    source: Source,
    task: Task,
    run: Run,
}

impl Hub {
    async fn hold(&self, run: i64) -> Result<Held> {
        self.hold_in(self.store.db.begin().await?, run).await
    }

    async fn hold_in(&self, mut tx: Tx, run: i64) -> Result<Held> {
        let source = tx.optional(sql!("SELECT source_id FROM runs WHERE id = $1", run)).await?;
        let source = Source::lock(&mut tx, source.ok_or_else(|| lease_lost(run))?).await?;
        let task = Task::of(&mut tx, source.id).await?;
        let now = self.store.clock.now();
        let run: Run = tx.one(sql!("SELECT * FROM runs WHERE id = $1", run)).await?;
        if run.status != RunStatus::Running || task.due_at.is_none_or(|expiry| expiry <= now) {
            return Err(lease_lost(run.id));
        }
        Ok(Held { tx, now, source, task, run })
    }

    /// Stores what the call changed, and commits.
    async fn release(&self, held: Held) -> Result<()> {
        let Held { mut tx, now, source, mut task, run } = held;
        tx.save(&[run]).await?;
        task.save(&mut tx, &source, now).await?;
        self.commit(tx).await
    }

    pub async fn renew(&self, run: i64) -> Result<()> {
        let mut held = self.hold(run).await?;
        held.task.due_at = Some(held.now + Settings::load(&mut held.tx).await?.lease);
        self.release(held).await
    }
}

impl Held {
    /// What was read at one commit says nothing about another.
    fn at(&self, commit: ObjectId) -> Result<()> {
        if self.run.pinned == Some(commit) {
            return Ok(());
        }
        Err(ErrorKind::Conflict.error(format!("run {} has not pinned {commit}", self.run.id)))
    }
}

fn lease_lost(run: i64) -> Error {
    ErrorKind::LeaseLost.error(format!("the lease of run {run} has ended"))
}

/// Ends the task's run, if it has one, with no one to resume it.
pub(crate) async fn cancel(tx: &mut Tx, task: &mut Task, now: Time) -> Result<()> {
    stop(tx, task, RunStatus::Cancelled, "the source was changed", now).await?;
    task.run_id = None;
    Ok(())
}

/// Ends the task's run against its worker's will. Its admissions end with it.
pub(crate) async fn stop(tx: &mut Tx, task: &Task, status: RunStatus, reason: &str, now: Time) -> Result<()> {
    let Some(run) = task.run_id else { return Ok(()) };
    let end =
        "UPDATE runs SET status = $2, reason = $3, finished_at = $4 WHERE id = $1 AND status = 'running'";
    tx.execute(sql!(end, run, status, reason, now)).await?;
    end_admissions(tx, task.source_id).await
}

async fn end_admissions(tx: &mut Tx, source: i64) -> Result<()> {
    let revert =
        "UPDATE packages SET state = 'wanted', upload_id = NULL WHERE source_id = $1 AND state = 'admitted'";
    Ok(tx.execute(sql!(revert, source)).await?)
}
