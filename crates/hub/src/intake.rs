//! Verifies what workers have uploaded, and hands it to review.
//!
//! The intake needs no lease. Any number may run; a result counts only while its package still names
//! that upload, so a slow one never supersedes a newer observation.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use headwater_catalogue::Catalogue;
use headwater_catalogue::queue::{self, Submission};
use headwater_core::git::ObjectId;
use headwater_core::{Digest, path};
use headwater_protocol::Result;
use headwater_protocol::api::Outcome;
use headwater_skill::{IgnoreRules, Licence, LicenceOrigin, Limits, Rejection, Verified};
use headwater_store::{Store, UploadId, sql};
use itertools::Itertools;
use serde::Deserialize;

use crate::package::{Package, standard};
use crate::settings::Settings;
use crate::source::Source;
use crate::task::Task;
use crate::verify::{Claimed, Verification, verify_and_keep};
use crate::{Hub, external};

/// How often to look for what another process received.
const POLL: Duration = Duration::from_secs(1);

/// Of one batch, so that its results do not wait long. A larger upload goes alone.
const MOST_BYTES: u64 = 64 << 20;

/// After this many failures in a row, those who wait for the intake are told.
const LASTING_FAILURES: u64 = 3;

#[derive(Clone, Deserialize)]
struct Upload {
    source_id: i64,
    path: String,
    fingerprint: Digest,
    upload_id: UploadId,
    upload_size: u64,
    upload_digest: Digest,
    upload_commit: ObjectId,
    upload_licence: Option<Digest>,
    upload_run: Option<i64>,
    ignored: IgnoreRules,
}

type Licences = HashMap<Digest, Arc<Licence>>;
type Checked = (Upload, Result<Verified, Rejection>);

impl Hub {
    pub async fn run_intake(self) {
        let mut failures = 0;
        loop {
            let taken = self.take_in().await;
            failures = if taken.is_ok() { 0 } else { failures + 1 };
            self.intake_fault
                .send_replace(taken.clone().err().filter(|_| failures >= LASTING_FAILURES));
            match taken {
                Ok(1..) => continue,
                Err(error) if failures == 1 => {
                    tracing::error!("the intake failed, and will try again: {error}")
                }
                _ => {}
            }
            let _ = tokio::time::timeout(POLL, self.received.notified()).await;
        }
    }

    /// Takes in one batch, and says how many uploads it held.
    pub async fn take_in(&self) -> Result<usize> {
        let mut db = self.store.db.read().await?;
        let waiting = "SELECT p.*, s.ignored FROM packages p JOIN sources s ON s.id = p.source_id
                       WHERE p.state = 'received' LIMIT 256";
        let mut uploads: Vec<Upload> = db.all(sql!(waiting)).await?;
        if uploads.is_empty() {
            return Ok(0);
        }
        let Settings {
            limits, scanner, ..
        } = Settings::load(&mut db).await?;
        // An external scanner takes seconds for each, and results should not wait for a whole batch.
        uploads.truncate(if scanner.is_some() { 8 } else { usize::MAX });
        let totals = uploads.iter().scan(0u64, |total, upload| {
            *total = total.saturating_add(upload.upload_size);
            Some(*total)
        });
        uploads.truncate(
            totals
                .take_while(|total| *total <= MOST_BYTES)
                .count()
                .max(1),
        );
        let digests = uploads
            .iter()
            .filter_map(|upload| upload.upload_licence)
            .collect();
        let licences = queue::licence_texts(&mut db, digests).await?.into_iter();
        let licences: Licences = licences
            .map(|(digest, text)| {
                (
                    digest,
                    Licence::of_file(text, LicenceOrigin::Repository).into(),
                )
            })
            .collect();
        drop(db);

        let shares = uploads
            .chunks(uploads.len().div_ceil(self.store.objects.useful_threads()))
            .map(|share| {
                let checked = check_and_keep(&self.store, share, limits, &licences);
                async {
                    self.scan_externally(scanner.as_deref(), checked.await?)
                        .await
                }
            });
        let checked = try_join_all(shares.collect_vec())
            .await?
            .into_iter()
            .flatten();
        let by_source = checked.into_group_map_by(|(upload, _)| upload.source_id);
        for (source, checked) in by_source {
            self.record(source, checked, &limits).await?;
        }
        Ok(uploads.len())
    }

    async fn scan_externally(
        &self,
        command: Option<&str>,
        mut checked: Vec<Checked>,
    ) -> Result<Vec<Checked>> {
        for (upload, result) in &mut checked {
            if let (Some(command), Ok(content)) = (command, result) {
                let findings = external::scan(&self.store, command, upload.upload_digest).await?;
                content.findings.extend(findings);
                content
                    .findings
                    .sort_by_key(|finding| std::cmp::Reverse(finding.severity));
            }
        }
        Ok(checked)
    }

    async fn record(&self, source: i64, checked: Vec<Checked>, limits: &Limits) -> Result<()> {
        let now = self.store.clock.now();
        let mut tx = self.store.db.begin().await?;
        let mut source = Source::lock(&mut tx, source).await?;
        let mut task = Task::of(&mut tx, source.id).await?;
        let paths = checked
            .iter()
            .map(|(upload, _)| &upload.path[..])
            .collect_vec();
        let known = queue::known(&mut tx, source.id, &paths).await?;
        let orphans = queue::orphans(&mut tx, source.id).await?;
        let current = Package::at(&mut tx, source.id, &paths).await?.into_iter();
        let mut current = current.into_group_map_by(|package| package.upload_id.clone());

        let (mut packages, mut submissions, mut spent) = (Vec::new(), Vec::new(), Vec::new());
        for (upload, result) in checked {
            spent.extend(
                (result.is_err() || self.store.objects.keeps_by_copying())
                    .then(|| upload.upload_id.to_string()),
            );
            let Some(mut package) = current
                .remove(&Some(upload.upload_id.clone()))
                .and_then(|mut one| one.pop())
            else {
                continue;
            };
            match result {
                Err(Rejection::Unproven(reason)) => package.retry(reason, now),
                Err(Rejection::Verdict(problem)) => {
                    package.fail(problem.to_string(), standard(limits))
                }
                Ok(content) => {
                    let mut known = known.get(&package.path).into_iter().flatten();
                    let same = known.find(|known| known.content_hash == content.content_hash);
                    let outcome = match same {
                        Some(_) => Outcome::Unchanged,
                        None if package.ever_verified => Outcome::Changed,
                        None => Outcome::New,
                    };
                    package.settle(
                        outcome,
                        same.and_then(|same| same.remark()),
                        standard(limits),
                        task.requested,
                    );
                    if same.is_none() {
                        let mut submission = upload.into_submission(content, &source);
                        if !package.stands_alone {
                            submission.candidates = submission.may_be(&orphans);
                            package.stands_alone = submission.candidates.is_empty();
                        }
                        if !package.stands_alone {
                            package.reason =
                                Some("it may be a skill that is published already".into());
                        }
                        submissions.push(submission);
                    }
                }
            }
            packages.push(package);
        }
        queue::submit(&mut tx, source.id, &source.namespace, &submissions, now).await?;
        if !submissions.is_empty() && source.lead.take().is_some() {
            task.check_at = task
                .check_at
                .min(now + Settings::load(&mut tx).await?.period_of(source.work()));
        }
        tx.save(&packages).await?;
        task.save(&mut tx, &source, now).await?;
        self.commit(tx).await?;
        self.store.objects.discard(spent).await;
        if source.auto_approve {
            let paths = submissions
                .iter()
                .map(|submission| &submission.path[..])
                .collect_vec();
            Catalogue::new(self.store.clone())
                .approve_automatically(source.id, &paths)
                .await?;
        }
        Ok(())
    }
}

impl Upload {
    fn into_submission(self, content: Verified, source: &Source) -> Submission {
        let name = content
            .name
            .as_deref()
            .or(path::name(&self.path))
            .or(path::name(&source.name));
        Submission {
            name: name.unwrap_or("skill").into(),
            path: self.path,
            run: self.upload_run,
            commit: self.upload_commit,
            fingerprint: self.fingerprint,
            archive_digest: self.upload_digest,
            content,
            candidates: Vec::new(),
        }
    }
}

async fn check_and_keep(
    store: &Store,
    uploads: &[Upload],
    limits: Limits,
    licences: &Licences,
) -> Result<Vec<Checked>> {
    let claims = uploads.iter().map(|upload| Claimed {
        id: upload.upload_id.clone(),
        size: upload.upload_size,
        digest: upload.upload_digest,
        path: upload.path.clone(),
        fingerprint: upload.fingerprint,
        format: upload.upload_commit.format(),
        ignore: upload.ignored.clone(),
        licence: upload
            .upload_licence
            .and_then(|digest| licences.get(&digest).cloned()),
    });
    let results = verify_and_keep(store, claims.collect(), limits).await?;
    let results = results.into_iter().map(|result| match result {
        Verification::Passed(verified) => Ok(*verified),
        Verification::Rejected(rejection) => Err(rejection),
    });
    Ok(uploads.iter().cloned().zip(results).collect())
}
