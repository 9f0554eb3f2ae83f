//! Where each path of a source stands.
//!
//! ```text
//! wanted → admitted → received → settled      content that is known, or now awaits review
//!    ↑         └──────────┴────→ failed       a verdict, which holds until content or limits change
//!    └── retry ←──────────┘                   a fault that says nothing about the package
//! ```
//!
//! A wanted package may wait as `blocked`, for disk, or as `held`, for a complete listing.

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time, Versioned};
use headwater_protocol::Result;
use headwater_protocol::api::{Outcome, PackageResult};
use headwater_skill::{Limits, PARSER_VERSION};
use headwater_store::{Connection, UploadId, record, sql, text_column};
use serde::Deserialize;

use crate::backoff;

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
        /// The [`standard`] that it settled or failed under.
        judged_under: Option<Digest>,
        ever_verified: bool,
        /// Whether it is known not to be some other skill that has moved.
        stands_alone: bool,
        upload_id: Option<UploadId>,
        upload_size: Option<u64>,
        upload_digest: Option<Digest>,
        upload_commit: Option<ObjectId>,
        /// The licence at the repository's root, at that commit.
        upload_licence: Option<Digest>,
        upload_run: Option<i64>,
        /// Faults in a row.
        attempts: u32,
        retry_at: Option<Time>,
        outcome: Outcome,
        /// The latest request to sync when the outcome was reached. To later requests it is no news.
        ticket: i64,
        reason: Option<String>,
    }
}

/// Names everything besides content that a verdict depends on.
pub(crate) fn standard(
    Limits {
        files,
        file_size,
        package_size,
    }: &Limits,
) -> Digest {
    Digest::of(format!(
        "{files} {file_size} {package_size} {PARSER_VERSION}"
    ))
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
            upload_id: None,
            upload_size: None,
            upload_digest: None,
            upload_commit: None,
            upload_licence: None,
            upload_run: None,
            attempts: 0,
            retry_at: None,
            outcome: Outcome::Deferred,
            ticket: 0,
            reason: None,
        }
    }

    pub async fn all_of(db: &mut Connection, source: i64) -> Result<Vec<Self>> {
        let mut packages: Vec<Self> = db
            .all(sql!("SELECT * FROM packages WHERE source_id = $1", source))
            .await?;
        // By bytes, which a database's collation need not be.
        packages.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(packages)
    }

    pub async fn at(db: &mut Connection, source: i64, paths: &[&str]) -> Result<Vec<Self>> {
        Ok(db
            .all(
                sql!(
                    "SELECT * FROM packages WHERE source_id = $1 AND path IN ({rows})",
                    source
                )
                .list(paths),
            )
            .await?)
    }

    /// Forgets any upload, so that nothing more comes of it.
    fn enter(&mut self, state: State, outcome: Outcome, reason: Option<String>) {
        let Self {
            source_id,
            fingerprint,
            ever_verified,
            stands_alone,
            attempts,
            ticket,
            ..
        } = *self;
        let blank = Self::new(source_id, std::mem::take(&mut self.path));
        *self = Self {
            state,
            outcome,
            reason,
            fingerprint,
            ever_verified,
            stands_alone,
            attempts,
            ticket,
            ..blank
        };
    }

    pub fn want(&mut self) {
        self.enter(State::Wanted, Outcome::Deferred, None);
    }

    pub fn receive(
        &mut self,
        size: u64,
        digest: Digest,
        (run, commit): (i64, ObjectId),
        licence: Option<Digest>,
    ) {
        (self.state, self.upload_size, self.upload_digest) =
            (State::Received, Some(size), Some(digest));
        (self.upload_commit, self.upload_run, self.upload_licence) =
            (Some(commit), Some(run), licence);
    }

    pub fn defer(&mut self, state: State, reason: String) {
        self.enter(state, Outcome::Deferred, Some(reason));
    }

    pub fn take_over_from(&mut self, old: &Self) {
        (self.ever_verified, self.stands_alone) =
            (self.ever_verified || old.ever_verified, old.stands_alone);
        if self.state == State::Settled {
            (self.outcome, self.reason) = (Outcome::Moved, Some(format!("from `{}`", old.path)));
        }
    }

    pub fn settle(
        &mut self,
        outcome: Outcome,
        reason: Option<String>,
        standard: Digest,
        ticket: i64,
    ) {
        self.enter(State::Settled, outcome, reason);
        (
            self.judged_under,
            self.ever_verified,
            self.attempts,
            self.ticket,
        ) = (Some(standard), true, 0, ticket);
    }

    pub fn fail(&mut self, reason: String, standard: Digest) {
        self.enter(State::Failed, Outcome::Failed, Some(reason));
        (self.judged_under, self.attempts) = (Some(standard), 0);
    }

    /// The first fault is retried at once.
    pub fn retry(&mut self, reason: String, now: Time) {
        self.enter(State::Retry, Outcome::Failed, Some(reason));
        self.retry_at = Some(if self.attempts == 0 {
            now
        } else {
            now + backoff::after(self.attempts)
        });
        self.attempts = self.attempts.saturating_add(1);
    }

    pub fn skip(&mut self, reason: String) {
        self.enter(State::Skipped, Outcome::Skipped, Some(reason));
        self.fingerprint = None;
    }

    pub fn miss(&mut self, ticket: i64) {
        self.enter(
            State::Missing,
            Outcome::Missing,
            Some("gone upstream; what was published stays".into()),
        );
        (self.fingerprint, self.ticket) = (None, ticket);
    }

    pub fn result(self) -> PackageResult {
        PackageResult {
            path: self.path,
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
