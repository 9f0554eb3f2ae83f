//! Records what the intake found: a package settles or fails, and new content goes to review.

use std::collections::HashMap;

use headwater_access::ActorId;
use headwater_core::git::ObjectId;
use headwater_core::{Digest, path};
use headwater_protocol::Result;
use headwater_protocol::api::Outcome;
use headwater_skill::{IgnoreRules, LONGEST_NAME, Limits, Rejection, Surroundings, place, slug};
use headwater_store::{Store, Topic, Tx, UploadId};
use itertools::Itertools;
use serde::Deserialize;

use super::package::{self, Package, State};
use super::{by_hand, run, tags};
use crate::contents::analysis::Analysed;
use crate::contents::table;
use crate::jobs::queue::{self, Job};
use crate::operations::settings::values::Settings;
use crate::review::known::{self, Known};
use crate::review::submit::{self, Submission};
use crate::sources::locked::LockedSource;
use crate::sources::source::Kind;

const WAS_PURGED: &str = "its bytes were purged from the hub; take the secret out of it";

/// A package that has been received, with its source's ignore paths.
#[derive(Clone, Deserialize)]
pub(super) struct Upload {
    pub source_id: i64,
    pub path: String,
    pub fingerprint: Digest,
    pub upload_id: UploadId,
    pub upload_size: u64,
    pub upload_digest: Digest,
    pub upload_commit: ObjectId,
    pub upload_licence: Option<Digest>,
    pub upload_run: Option<i64>,
    pub upload_by: Option<ActorId>,
    pub upload_surroundings: Option<Surroundings>,
    pub ignored: IgnoreRules,
}

pub(super) struct Judged {
    pub upload: Upload,
    pub judgement: Judgement,
}

pub(super) enum Judgement {
    /// Its archive is stored.
    Passed(Box<Analysed>),
    Rejected(Rejection),
    /// It passed, and has bytes that the hub has erased.
    Purged,
}

/// In one transaction, for uploads of one source.
pub(super) async fn record(
    store: &Store,
    source_id: i64,
    mut judged: Vec<Judged>,
    limits: &Limits,
) -> Result<()> {
    let is_left_in_staging = |one: &&Judged| {
        store.objects.keeps_by_copying() || matches!(one.judgement, Judgement::Rejected(_))
    };
    let spent = judged.iter().filter(is_left_in_staging);
    let spent = spent.map(|one| one.upload.upload_id.to_string()).collect();

    let mut tx = store.db.begin().await?;
    // A source can be deleted while its uploads are verified.
    let source = LockedSource::lock_all(&mut tx, &[source_id]).await?.pop();
    turn_away_purged(&mut tx, &mut judged).await?;
    if let Some(source) = source {
        settle_all(&mut tx, source, judged, limits).await?;
    }
    tx.wake(Topic::Progress);
    tx.commit().await?;
    store.objects.discard(spent).await;
    Ok(())
}

/// Their archives have just been stored again, so a job erases those.
async fn turn_away_purged(tx: &mut Tx, judged: &mut [Judged]) -> Result<()> {
    let hashes_of = |one: &Judged| match &one.judgement {
        Judgement::Passed(content) => {
            let parts = content.parts.iter().map(|part| part.hash);
            parts.chain([content.hash]).collect_vec()
        }
        Judgement::Rejected(_) | Judgement::Purged => Vec::new(),
    };
    let purged = table::purged_among(tx, judged.iter().flat_map(hashes_of).collect()).await?;
    if purged.is_empty() {
        return Ok(());
    }
    for one in judged {
        if hashes_of(one).iter().any(|hash| purged.contains(hash)) {
            one.judgement = Judgement::Purged;
        }
    }
    queue::add(tx, Job::EraseArchives).await
}

async fn settle_all(
    tx: &mut Tx,
    mut source: LockedSource,
    judged: Vec<Judged>,
    limits: &Limits,
) -> Result<()> {
    let paths: Vec<&str> = judged.iter().map(|one| &*one.upload.path).collect();
    let known = known::at(tx, source.id, &paths).await?;
    let current = package::at(tx, source.id, &paths).await?.into_iter();
    let mut current: HashMap<_, _> = current.map(|one| (one.upload_id.clone(), one)).collect();

    let mut packages = Vec::new();
    let mut submissions = Vec::new();
    for Judged { upload, judgement } in judged {
        let Some(mut package) = current.remove(&Some(upload.upload_id.clone())) else {
            continue;
        };
        let run = upload.upload_run;
        match judgement {
            Judgement::Rejected(Rejection::Unproven(reason)) => package.retry(reason, tx.now()),
            Judgement::Rejected(Rejection::Verdict(why)) => package.fail(why.to_string(), limits),
            Judgement::Purged => package.fail(WAS_PURGED.into(), limits),
            Judgement::Passed(content) => {
                let known = known.at(&package.path);
                if settle(&mut package, &content, known, &source, limits) {
                    let submission = upload.into_submission(*content, &source, &package);
                    package.claim = Some(slug::plain(&submission.name));
                    submissions.push(submission);
                }
            }
        }
        if package.state == State::Failed {
            run::count_late_failure(tx, run).await?;
        }
        packages.push(package);
    }

    add_tags(tx, &source, &mut submissions).await?;
    let conflicts = submit::submit(tx, &source, &submissions).await?;
    for package in &mut packages {
        if conflicts.contains(&package.path) {
            // The reason so far says which waiting upload it replaces.
            let conflict = "it may be a skill that is published already";
            package.reason = Some(match package.reason.take() {
                Some(replaces) => format!("{conflict}; {replaces}"),
                None => conflict.into(),
            });
        } else if matches!(package.outcome, Outcome::New | Outcome::Changed) {
            package.stands_alone = true;
        }
    }
    package::save(tx, &packages).await?;
    if !submissions.is_empty() && source.is_lead() {
        promote_lead(tx, &mut source).await?;
    }
    source.save(tx).await
}

/// Settles a package whose upload is valid, and says whether its content needs a review.
fn settle(
    package: &mut Package,
    content: &Analysed,
    known: &[Known],
    source: &LockedSource,
    limits: &Limits,
) -> bool {
    let ticket = source.task.requested;
    // A listing has closed any other open item already. An upload by hand has not.
    let waiting = known
        .iter()
        .find(|one| one.is_open() && source.kind == Kind::Uploads);

    if let Some(same) = known.iter().find(|one| one.content_hash == content.hash) {
        let other = waiting.filter(|waiting| waiting.id != same.id);
        let still_waiting = other.map(|other| format!("item {} still awaits review", other.id));
        let remark = same.remark().or(still_waiting);
        package.settle(Outcome::Unchanged, remark, limits, ticket);
        return false;
    }
    if let Some(objection) = waiting.and_then(|one| by_hand::objection(one, package.upload_by)) {
        package.fail(objection, limits);
        return false;
    }
    let outcome = if package.ever_verified {
        Outcome::Changed
    } else {
        Outcome::New
    };
    let replaces = waiting.map(|old| format!("it replaces item {}, which awaited review", old.id));
    package.settle(outcome, replaces, limits, ticket);
    true
}

/// Says which tag brought each, and whether that tag was moved.
async fn add_tags(tx: &mut Tx, source: &LockedSource, all: &mut [Submission]) -> Result<()> {
    if source.git_ref.is_default() {
        return Ok(());
    }
    for (commit, submissions) in all.iter_mut().into_group_map_by(|one| one.commit) {
        let Some(tag) = tags::at(tx, source.id, commit).await? else {
            continue;
        };
        for submission in submissions {
            submission.tag = Some(tag.name.clone());
            submission.content.own_findings.extend(tag.findings());
        }
    }
    Ok(())
}

/// A lead that has shown a valid package is followed like any other source.
async fn promote_lead(tx: &mut Tx, source: &mut LockedSource) -> Result<()> {
    source.require_repository()?.lead = None;
    let period = Settings::load(tx).await?.period_of(source.work());
    source.task.check_at = source.task.check_at.min(tx.now() + period);
    Ok(())
}

impl Upload {
    fn into_submission(
        self,
        content: Analysed,
        source: &LockedSource,
        package: &Package,
    ) -> Submission {
        let folder = place::name(&self.path).or(path::name(&source.name));
        let name = content.name.as_deref().or(folder).unwrap_or("skill");
        Submission {
            name: name[..name.floor_char_boundary(LONGEST_NAME)].into(),
            path: self.path,
            run: self.upload_run,
            submitted_by: self.upload_by,
            commit: self.upload_commit,
            tag: None,
            fingerprint: self.fingerprint,
            archive_digest: self.upload_digest,
            stands_alone: package.stands_alone,
            content,
        }
    }
}
