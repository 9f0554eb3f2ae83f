//! Where each path of a source stands.
//!
//! ```text
//! wanted → admitted → received → settled      content that is known, or now awaits review
//!    ↑         └──────────┴────→ failed       a verdict, until content or limits change
//!    └── retry ←──────────┘                   a fault that says nothing about the package
//! ```
//!
//! A wanted package may wait as `blocked`, for disk, or as `held`, for a complete listing.

use headwater_access::ActorId;
use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time, Versioned};
use headwater_protocol::Result;
use headwater_protocol::api::{Outcome, PackageResult};
use headwater_skill::{Limits, PARSER_VERSION, PackageKind, Surroundings, place};
use headwater_store::{Connection, Tx, UploadId, record, sql, text_column};
use serde::Deserialize;

use crate::waiting::back_off;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum State {
    Wanted,
    Admitted,
    Received,
    Settled,
    Failed,
    Retry,
    Blocked,
    Held,
    Skipped,
    Missing,
}

text_column!(State);

record! {
    pub(crate) struct Package in packages(source_id, path) {
        source_id: i64,
        path: String,
        state: State,
        /// What the latest listing showed.
        fingerprint: Option<Digest>,
        /// The [`criteria`] that it settled or failed under.
        judged_under: Option<Digest>,
        ever_verified: bool,
        /// Whether it is known not to be some other skill that has moved.
        stands_alone: bool,
        /// The plain slug that it holds while it is on its way to review: that of the name which it
        /// last had, or else its folder's.
        claim: Option<String>,
        upload_id: Option<UploadId>,
        upload_size: Option<u64>,
        upload_digest: Option<Digest>,
        upload_commit: Option<ObjectId>,
        /// The licence at the repository's root, at that commit.
        upload_licence: Option<Digest>,
        upload_run: Option<i64>,
        /// Who sent it, if it was not collected.
        upload_by: Option<ActorId>,
        /// Its links and nested packages, at that commit.
        upload_surroundings: Option<Surroundings>,
        /// Faults in a row.
        attempts: u32,
        retry_at: Option<Time>,
        outcome: Outcome,
        /// The ticket of the sync that produced this outcome.
        ticket: i64,
        reason: Option<String>,
    }
}

/// An upload that is durably staged, and where it came from.
pub(super) struct Receipt {
    pub size: u64,
    pub digest: Digest,
    pub run: i64,
    pub commit: ObjectId,
    pub licence: Option<Digest>,
    pub sender: Option<ActorId>,
    pub surroundings: Surroundings,
}

/// What a source's packages still need.
#[derive(Deserialize)]
pub(crate) struct Outstanding {
    /// When the first that is to be collected may be.
    pub retry_at: Option<Time>,
    pub failed: u64,
}

/// A hash of everything besides content that a verdict depends on.
pub(super) fn criteria(limits: &Limits) -> Digest {
    let Limits {
        files,
        file_size,
        package_size,
        ..
    } = limits;
    Digest::of(format!(
        "{files} {file_size} {package_size} {PARSER_VERSION}"
    ))
}

pub(crate) fn describe_failures(count: u64) -> Option<String> {
    (count > 0).then(|| format!("{count} of its packages failed"))
}

pub(crate) fn paths_of(packages: &[Package]) -> Vec<&str> {
    packages.iter().map(|package| &*package.path).collect()
}

/// By path.
pub(crate) async fn all_of(db: &mut Connection, source: i64) -> Result<Vec<Package>> {
    let query = sql!("SELECT * FROM packages WHERE source_id = $1", source);
    let mut packages: Vec<Package> = db.all(query).await?;
    // By bytes, which a database's collation need not be.
    packages.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(packages)
}

pub(crate) async fn at(db: &mut Connection, source: i64, paths: &[&str]) -> Result<Vec<Package>> {
    let query = "SELECT * FROM packages WHERE source_id = $1 AND path IN ({rows})";
    Ok(db.all(sql!(query, source).list(paths)).await?)
}

pub(crate) async fn outstanding(db: &mut Connection, source: i64) -> Result<Outstanding> {
    let query = "
        SELECT MIN(CASE WHEN state <> 'failed' THEN COALESCE(retry_at, $2) END) AS retry_at,
               COUNT(CASE WHEN state <> 'wanted' THEN 1 END) AS failed
        FROM packages
        WHERE source_id = $1 AND state IN ('wanted', 'retry', 'failed')";
    let query = sql!(query, source, db.now());
    Ok(db.one(query).await?)
}

pub(crate) async fn save(tx: &mut Tx, packages: &[Package]) -> Result<()> {
    Ok(tx.save(packages).await?)
}

pub(crate) async fn delete(tx: &mut Tx, source: i64, paths: &[&str]) -> Result<()> {
    let delete = "DELETE FROM packages WHERE source_id = $1 AND path IN ({rows})";
    Ok(tx.execute(sql!(delete, source).list(paths)).await?)
}

/// The next listing judges every package of the source afresh.
pub(crate) async fn forget_verdicts(tx: &mut Tx, source: i64) -> Result<()> {
    let update = "UPDATE packages SET judged_under = NULL WHERE source_id = $1";
    Ok(tx.execute(sql!(update, source)).await?)
}

/// A reviewer has said which skill it is.
pub(crate) async fn end_conflict(tx: &mut Tx, source: i64, path: &str) -> Result<()> {
    let update = "
        UPDATE packages
        SET stands_alone = TRUE, reason = CASE WHEN state = 'settled' THEN NULL ELSE reason END
        WHERE source_id = $1 AND path = $2";
    Ok(tx.execute(sql!(update, source, path)).await?)
}

/// What was admitted and not received is wanted again.
pub(super) async fn end_admissions(tx: &mut Tx, source: i64) -> Result<()> {
    let update = "
        UPDATE packages SET state = 'wanted', upload_id = NULL
        WHERE source_id = $1 AND state = 'admitted'";
    Ok(tx.execute(sql!(update, source)).await?)
}

impl Package {
    pub fn new(source_id: i64, path: String) -> Self {
        Self {
            source_id,
            path,
            state: State::Wanted,
            fingerprint: None,
            judged_under: None,
            ever_verified: false,
            stands_alone: false,
            claim: None,
            upload_id: None,
            upload_size: None,
            upload_digest: None,
            upload_commit: None,
            upload_licence: None,
            upload_run: None,
            upload_by: None,
            upload_surroundings: None,
            attempts: 0,
            retry_at: None,
            outcome: Outcome::Deferred,
            ticket: 0,
            reason: None,
        }
    }

    /// Forgets any upload, so that nothing more comes of it.
    fn enter(&mut self, state: State, outcome: Outcome, reason: Option<String>) {
        let path = std::mem::take(&mut self.path);
        *self = Self {
            state,
            outcome,
            reason,
            fingerprint: self.fingerprint,
            ever_verified: self.ever_verified,
            stands_alone: self.stands_alone,
            claim: self.claim.take(),
            attempts: self.attempts,
            ticket: self.ticket,
            ..Self::new(self.source_id, path)
        };
    }

    pub fn want(&mut self) {
        self.enter(State::Wanted, Outcome::Deferred, None);
    }

    pub(super) fn receive(&mut self, receipt: Receipt) {
        self.state = State::Received;
        self.upload_size = Some(receipt.size);
        self.upload_digest = Some(receipt.digest);
        self.upload_commit = Some(receipt.commit);
        self.upload_licence = receipt.licence;
        self.upload_run = Some(receipt.run);
        self.upload_by = receipt.sender;
        self.upload_surroundings = Some(receipt.surroundings);
    }

    pub fn defer(&mut self, state: State, reason: String) {
        self.enter(state, Outcome::Deferred, Some(reason));
    }

    /// It has moved here from `old`.
    pub fn take_over_from(&mut self, old: &Self) {
        self.ever_verified |= old.ever_verified;
        self.stands_alone = old.stands_alone;
        if self.state == State::Settled {
            self.outcome = Outcome::Moved;
            self.reason = Some(format!("from `{}`", place::shown(&old.path)));
        }
    }

    pub fn settle(
        &mut self,
        outcome: Outcome,
        reason: Option<String>,
        limits: &Limits,
        ticket: i64,
    ) {
        self.enter(State::Settled, outcome, reason);
        self.judged_under = Some(criteria(&limits.at(&self.path)));
        self.ever_verified = true;
        self.attempts = 0;
        self.ticket = ticket;
    }

    pub fn fail(&mut self, reason: String, limits: &Limits) {
        self.enter(State::Failed, Outcome::Failed, Some(reason));
        self.judged_under = Some(criteria(&limits.at(&self.path)));
        self.attempts = 0;
    }

    /// The first fault is retried at once.
    pub fn retry(&mut self, reason: String, now: Time) {
        self.enter(State::Retry, Outcome::Failed, Some(reason));
        self.retry_at = Some(match self.attempts {
            0 => now,
            faults => now + back_off(faults),
        });
        self.attempts = self.attempts.saturating_add(1);
    }

    pub fn skip(&mut self, reason: String) {
        self.enter(State::Skipped, Outcome::Skipped, Some(reason));
        self.fingerprint = None;
    }

    pub fn mark_missing(&mut self, ticket: i64) {
        let reason = "gone upstream; what was published stays";
        self.enter(State::Missing, Outcome::Missing, Some(reason.into()));
        self.fingerprint = None;
        self.ticket = ticket;
    }

    pub fn result(self) -> PackageResult {
        PackageResult {
            kind: PackageKind::at(&self.path),
            path: place::shown(&self.path),
            outcome: self.outcome,
            reason: self.reason,
            retry_at: self.retry_at,
        }
    }
}

impl Versioned for Package {
    type Key = String;
    type Version = Option<Digest>;

    fn key(&self) -> &String {
        &self.path
    }

    fn version(&self) -> &Option<Digest> {
        &self.fingerprint
    }
}
