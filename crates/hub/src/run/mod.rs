//! A run is one lease of a source's task. These are the calls that its worker makes, a file each.

mod admit;
mod claim;
mod finish;
mod found;
mod history;
mod identify;
mod listing;
mod moves;
mod pin;
mod receive;
mod report;

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::Rules;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::{Tx, record, sql, text_column};
pub(crate) use receive::Parcel;
use serde::Deserialize;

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
        pool: String,
        room: u64,
        held_back: Option<Hold>,
        /// New leads.
        taken: u64,
        uploaded: u64,
        /// It was ended against its worker's will, and the worker has not yet said that it stopped.
        unconfirmed: bool,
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

/// Why a run was refused admission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Hold {
    Backlog,
    Pause,
}

text_column!(Hold);

impl Run {
    /// Names all that a listing depends on besides its commit.
    fn rules_hash(&self) -> Digest {
        Digest::of(format!(
            "{}\0{}",
            package::standard(&self.rules.limits),
            self.rules.ignore.paths().join("\0")
        ))
    }

    /// Names its commit and its rules together.
    fn subject(&self) -> Digest {
        Digest::of(format!("{:?} {}", self.pinned, self.rules_hash()))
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
        self.hold_in(self.store.db.begin().await?, run)
            .await?
            .map_err(|_| lease_lost(run))
    }

    /// For a call that goes on to touch other sources, or the backlog.
    async fn hold_with_platform(&self, run: i64) -> Result<Held> {
        let mut tx = self.store.db.begin().await?;
        tx.lock_platform().await?;
        self.hold_in(tx, run).await?.map_err(|_| lease_lost(run))
    }

    /// Gives the transaction back if the lease is lost.
    async fn hold_in(&self, mut tx: Tx, run: i64) -> Result<Result<Held, Tx>> {
        let Some(source) = tx
            .optional(sql!("SELECT source_id FROM runs WHERE id = $1", run))
            .await?
        else {
            return Ok(Err(tx));
        };
        let source = Source::lock(&mut tx, source).await?;
        let task = Task::of(&mut tx, source.id).await?;
        let now = self.store.clock.now();
        let run: Run = tx
            .one(sql!("SELECT * FROM runs WHERE id = $1", run))
            .await?;
        let is_held =
            run.status == RunStatus::Running && task.due_at.is_some_and(|expiry| expiry > now);
        Ok(if is_held {
            Ok(Held {
                tx,
                now,
                source,
                task,
                run,
            })
        } else {
            Err(tx)
        })
    }

    /// Stores what the call changed, and commits.
    async fn release(&self, held: Held) -> Result<()> {
        self.commit(held.save().await?).await
    }

    pub async fn renew(&self, run: i64) -> Result<()> {
        let mut held = self.hold(run).await?;
        held.task.due_at = Some(held.now + Settings::load(&mut held.tx).await?.lease);
        self.release(held).await
    }
}

impl Held {
    async fn save(self) -> Result<Tx> {
        let Self {
            mut tx,
            now,
            source,
            mut task,
            run,
        } = self;
        tx.save(&[run]).await?;
        task.save(&mut tx, &source, now).await?;
        Ok(tx)
    }

    /// What was read at one commit says nothing about another.
    fn at(&self, commit: ObjectId) -> Result<()> {
        if self.run.pinned == Some(commit) {
            return Ok(());
        }
        Err(ErrorKind::Conflict.error(format!("run {} has not pinned {commit}", self.run.id)))
    }

    /// Every call that would let the worker fetch more is a checkpoint, and asks this.
    async fn is_paused(&mut self) -> Result<bool> {
        Ok(self.task.is_platform && self.tx.one(sql!("SELECT paused FROM platform")).await?)
    }
}

fn lease_lost(run: i64) -> Error {
    ErrorKind::LeaseLost.error(format!("the lease of run {run} has ended"))
}

/// Ends the task's run, if it has one, with no one to resume it.
pub(crate) async fn cancel(tx: &mut Tx, task: &mut Task, now: Time) -> Result<()> {
    stop(
        tx,
        task,
        RunStatus::Cancelled,
        "the source was changed",
        now,
    )
    .await?;
    task.run_id = None;
    Ok(())
}

/// Ends the task's run against its worker's will. Its admissions end with it.
pub(crate) async fn stop(
    tx: &mut Tx,
    task: &Task,
    status: RunStatus,
    reason: &str,
    now: Time,
) -> Result<()> {
    let Some(run) = task.run_id else {
        return Ok(());
    };
    let end = "UPDATE runs SET status = $2, reason = $3, finished_at = $4, unconfirmed = $5 WHERE id = $1 AND status = 'running'";
    // Only a pause needs to know that a run has stopped, and it is only the platform's.
    tx.execute(sql!(end, run, status, reason, now, task.is_platform))
        .await?;
    end_admissions(tx, task.source_id).await
}

async fn end_admissions(tx: &mut Tx, source: i64) -> Result<()> {
    let revert = "UPDATE packages SET state = 'wanted', upload_id = NULL WHERE source_id = $1 AND state = 'admitted'";
    Ok(tx.execute(sql!(revert, source)).await?)
}
