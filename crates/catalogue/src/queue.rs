//! How content enters and leaves the review queue. Callers hold the lock on the source.

use std::collections::{HashMap, HashSet};

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_protocol::Result;
use headwater_protocol::api::{Candidate, ReviewState};
use headwater_skill::{File, Severity, Verified};
use headwater_store::{Connection, Tx, row, sql};
use itertools::Itertools;
use serde::Deserialize;

/// What a copy of an item keeps.
pub(crate) const CONTENT_COLUMNS: &str =
    "namespace, commit_id, fingerprint, content_hash, archive_digest, name, description,
    findings, flagged, licence, licence_from, licence_text, files";

/// Content that needs no new review: the live version, the open item, or a rejected or yanked one.
#[derive(Debug, Deserialize)]
pub struct Known {
    pub id: i64,
    pub path: String,
    pub state: ReviewState,
    pub fingerprint: Digest,
    pub content_hash: Digest,
    pub files: Vec<File>,
}

impl Known {
    /// Why this content is not up for review, where that is not plain.
    pub fn remark(&self) -> Option<String> {
        matches!(self.state, ReviewState::Rejected | ReviewState::Yanked).then(|| {
            let remedy = if self.state == ReviewState::Rejected {
                "review reopen"
            } else {
                "skill rollback"
            };
            format!(
                "{} as review item {}; `headwater {remedy}` undoes that",
                self.state, self.id
            )
        })
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, ReviewState::Pending | ReviewState::Conflict)
    }
}

/// A published skill that a newcomer could turn out to be.
#[derive(Deserialize)]
pub struct Orphan {
    slug: String,
    path: String,
    name: String,
    content_hash: Digest,
}

pub struct Submission {
    pub path: String,
    pub run: Option<i64>,
    pub commit: ObjectId,
    pub fingerprint: Digest,
    pub archive_digest: Digest,
    pub name: String,
    pub content: Verified,
    /// If there are any, it is a conflict.
    pub candidates: Vec<Candidate>,
}

impl Submission {
    pub fn may_be(&self, orphans: &[Orphan]) -> Vec<Candidate> {
        let alike = orphans
            .iter()
            .filter(|one| one.content_hash == self.content.content_hash || one.name == self.name);
        alike
            .map(|one| Candidate {
                slug: one.slug.clone(),
                path: one.path.clone(),
            })
            .collect()
    }
}

/// The known content of each of `paths`.
pub async fn known(
    tx: &mut Tx,
    source: i64,
    paths: &[&str],
) -> Result<HashMap<String, Vec<Known>>> {
    let query = sql!(
        "SELECT id, path, state, fingerprint, content_hash, files FROM review_items
         WHERE source_id = $1 AND path IN ({rows}) AND (state || '') IN ('pending', 'conflict', 'rejected', 'yanked')
         UNION ALL
         SELECT i.id, k.path, i.state, i.fingerprint, i.content_hash, i.files
         FROM skills k JOIN review_items i ON i.id = k.live_item WHERE k.source_id = $1 AND k.path IN ({rows})",
        source,
    );
    Ok(tx
        .all::<Known>(query.list(paths))
        .await?
        .into_iter()
        .into_group_map_by(|known| known.path.clone()))
}

/// The source's skills whose paths are missing, and those of its namespace that were sent to the hub from elsewhere.
/// For skills that are published by hand, those that have their names.
pub async fn orphans(tx: &mut Tx, source: i64) -> Result<Vec<Orphan>> {
    let query = sql!(
        "SELECT k.slug, k.path, i.name, i.content_hash FROM packages p
         JOIN skills k ON k.source_id = p.source_id AND k.path = p.path JOIN review_items i ON i.id = k.live_item
         WHERE p.state = 'missing' AND p.source_id = $1
         UNION ALL
         SELECT k.slug, k.path, i.name, i.content_hash FROM sources s
         JOIN skills k ON k.source_id = s.id JOIN review_items i ON i.id = k.live_item
         WHERE s.kind = 'upload' AND s.id <> $1 AND s.namespace = (SELECT namespace FROM sources WHERE id = $1 AND identity <> 'upload:')
         UNION ALL
         SELECT k.slug, k.path, i.name, i.content_hash FROM sources s JOIN packages p ON p.source_id = s.id AND p.state = 'received'
         JOIN skills k ON k.namespace = s.namespace AND k.slug = p.path AND k.source_id <> s.id JOIN review_items i ON i.id = k.live_item
         WHERE s.id = $1 AND s.identity = 'upload:'
         ORDER BY 1",
        source,
    );
    Ok(tx.all(query).await?)
}

/// Puts verified content before the reviewers. Its archive must be stored already.
pub async fn submit(
    tx: &mut Tx,
    source: i64,
    namespace: &str,
    submissions: &[Submission],
    now: Time,
) -> Result<()> {
    let paths = submissions
        .iter()
        .map(|submission| &submission.path[..])
        .collect_vec();
    close(tx, source, &paths, ReviewState::Superseded, now).await?;
    let texts = submissions
        .iter()
        .filter_map(|new| new.content.licence.text.as_deref())
        .unique();
    let digests = keep_licences(tx, texts.collect()).await?;
    let insert = sql!(format!(
        "INSERT INTO review_items (source_id, state, candidates, path, run_id, created_at, {CONTENT_COLUMNS}) VALUES {{rows}}"
    ));
    let insert = insert.rows(submissions.iter().map(|new| {
        let Verified {
            content_hash,
            description,
            files,
            findings,
            licence,
            ..
        } = &new.content;
        let Submission {
            path,
            commit,
            fingerprint,
            archive_digest,
            name,
            candidates,
            ..
        } = new;
        let state = if candidates.is_empty() {
            ReviewState::Pending
        } else {
            ReviewState::Conflict
        };
        let flagged = findings
            .iter()
            .any(|finding| finding.severity == Severity::High);
        let text = licence.text.as_deref().and_then(|text| digests.get(text));
        let mut row = row![
            source,
            state,
            candidates,
            path,
            new.run,
            now,
            namespace,
            commit,
            fingerprint,
            content_hash
        ];
        row.extend(row![
            archive_digest,
            name,
            description,
            findings,
            flagged,
            licence.spdx,
            licence.origin,
            text,
            files
        ]);
        row
    }));
    Ok(tx.execute(insert).await?)
}

/// Stores each text once, and returns the digests that name them.
pub async fn keep_licences<'a>(
    tx: &mut Tx,
    texts: Vec<&'a str>,
) -> Result<HashMap<&'a str, Digest>> {
    let digests: HashMap<_, _> = texts
        .into_iter()
        .map(|text| (text, Digest::of(text)))
        .collect();
    // In one order, so that two transactions never wait for each other.
    let rows = digests
        .iter()
        .sorted()
        .map(|(text, digest)| row![digest, text]);
    let insert =
        sql!("INSERT INTO licences (digest, text) VALUES {rows} ON CONFLICT DO NOTHING").rows(rows);
    tx.execute(insert).await?;
    Ok(digests)
}

pub async fn licence_texts(
    db: &mut Connection,
    digests: HashSet<Digest>,
) -> Result<HashMap<Digest, String>> {
    let query = sql!("SELECT digest, text FROM licences WHERE digest IN ({rows})").list(digests);
    Ok(db.all(query).await?.into_iter().collect())
}

/// Takes the open items of `paths` out of the queue, as upstream no longer holds their content.
pub async fn close(
    tx: &mut Tx,
    source: i64,
    paths: &[&str],
    state: ReviewState,
    now: Time,
) -> Result<()> {
    let query = sql!(
        "UPDATE review_items SET state = $2, decided_at = $3
         WHERE source_id = $1 AND state IN ('pending', 'conflict') AND path IN ({rows})",
        source,
        state,
        now,
    );
    Ok(tx.execute(query.list(paths)).await?)
}

/// Gives each new path the skill, the open item and the rejections of an old one.
pub async fn carry_over(tx: &mut Tx, from: i64, to: i64, moves: &[(&str, &str)]) -> Result<()> {
    for (table, only) in [
        ("skills", ""),
        (
            "review_items",
            "AND (state || '') IN ('pending', 'conflict', 'rejected', 'yanked')",
        ),
    ] {
        let text = format!(
            "WITH moves (old_path, new_path) AS (VALUES {{rows}}) UPDATE {table} SET source_id = $2, path = new_path
             FROM moves WHERE source_id = $1 AND path = old_path {only}"
        );
        tx.execute(sql!(text, from, to).rows(moves.iter().map(|(old, new)| row![old, new])))
            .await?;
    }
    Ok(())
}
