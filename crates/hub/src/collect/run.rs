//! A run is one lease of a source's task.

use std::time::Duration;

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_protocol::Result;
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{Claim, Terms};
use headwater_skill::PackageKind;
use headwater_store::{Connection, Tracked, Tx, record, row, sql, text_column};
use serde::Deserialize;

use super::package::{self, Package, State};

record! {
    pub(crate) struct Run in runs(id) {
        /// Ids only grow, so they order pins and fence off earlier workers.
        id: i64,
        source_id: i64,
        worker: String,
        claim_key: String,
        /// The worker's GitHub token, by a name that does not give it away.
        pool: String,
        /// The disk that the worker has for it.
        room: u64,
        /// Why some of its packages were not admitted.
        refused_for: Option<Refusal>,
        /// New leads.
        taken: u64,
        uploaded: u64,
        /// Packages that got a verdict against them.
        failed: u64,
        /// It was ended against its worker's will, and the worker has not yet said that it stopped.
        unconfirmed: bool,
        terms: Terms,
        /// The ticket that its head check answers. `None` if it only retries packages.
        answers: Option<i64>,
        /// How often it has pinned a commit.
        pins: u32,
        pinned: Option<ObjectId>,
        status: RunStatus,
        reason: Option<String>,
        started_at: Time,
        finished_at: Option<Time>,
    }
}

/// Why a run may fetch no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Refusal {
    Backlog,
    Pause,
}

text_column!(Refusal);

/// What a run starts with.
pub(super) struct NewRun {
    pub source_id: i64,
    pub terms: Terms,
    pub answers: Option<i64>,
    /// The commit to go on at, without looking at the head.
    pub pinned: Option<ObjectId>,
}

impl Run {
    /// A hash of all that a listing depends on besides its commit.
    pub fn terms_hash(&self) -> Digest {
        let criteria = package::criteria(&self.terms.limits);
        let ignored = self.terms.ignore.paths().join("\0");
        let only = self.terms.only.patterns().iter();
        let only: String = only.map(|pattern| format!("\0\0{pattern}")).collect();
        let of_plugins = package::criteria(&self.terms.limits.of(PackageKind::Plugin));
        let plugins = self.terms.plugins.then(|| format!("\0\0\0{of_plugins}"));
        let plugins = plugins.unwrap_or_default();
        Digest::of(format!("{criteria}\0{ignored}{only}{plugins}"))
    }

    /// A hash of its commit and its terms together.
    pub fn work_hash(&self) -> Digest {
        Digest::of(format!("{:?} {}", self.pinned, self.terms_hash()))
    }

    /// Counts those of the packages that it has just judged which failed.
    pub fn count_failures(&mut self, judged: &[Package]) {
        let failed = judged.iter().filter(|one| one.state == State::Failed);
        self.failed += failed.count() as u64;
    }
}

/// With no claim, the hub plays the worker's part itself.
pub(super) async fn start(tx: &mut Tx, claim: Option<&Claim>, runs: &[NewRun]) -> Result<Vec<Run>> {
    let now = tx.now();
    let insert = "
        INSERT INTO runs (
            source_id, terms, answers, pinned, started_at,
            worker, claim_key, claim_number, pool, room
        )
        VALUES {rows}
        RETURNING *";
    let worker = match claim {
        Some(Claim {
            worker,
            key,
            number,
            ..
        }) => {
            row![worker.id, key, number, worker.pool, worker.room]
        }
        None => row!["", "", 0u64, "", 0u64],
    };
    let rows = runs.iter().map(|new| {
        let mut row = row![new.source_id, new.terms, new.answers, new.pinned, now];
        row.extend_from_slice(&worker);
        row
    });
    Ok(tx.all(sql!(insert).rows(rows).reusable()).await?)
}

pub(super) async fn get(db: &mut Connection, id: i64) -> Result<Option<Run>> {
    let query = sql!("SELECT * FROM runs WHERE id = $1", id);
    Ok(db.optional(query).await?)
}

pub(super) async fn save(tx: &mut Tx, run: &mut Tracked<Run>) -> Result<()> {
    tx.save_changes(run).await?;
    Ok(())
}

/// For a verdict of the intake, which may come after the run has ended.
pub(super) async fn count_late_failure(tx: &mut Tx, id: Option<i64>) -> Result<()> {
    let update = sql!("UPDATE runs SET failed = failed + 1 WHERE id = $1", id);
    Ok(tx.execute(update).await?)
}

/// Deletes the runs that ended longer ago than `retention`, and that nothing goes on from.
pub(crate) async fn expire(tx: &mut Tx, retention: Duration) -> Result<()> {
    let delete = "
        DELETE FROM runs
        WHERE finished_at < $1 AND NOT unconfirmed
          AND NOT EXISTS (
              SELECT 1 FROM tasks WHERE source_id = runs.source_id AND run_id = runs.id
          )";
    let delete = sql!(delete, tx.now().before(retention));
    Ok(tx.execute(delete).await?)
}
