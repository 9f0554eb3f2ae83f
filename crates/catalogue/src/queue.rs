//! How content enters and leaves the review queue. Callers hold the lock on the source.

use std::collections::HashMap;

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_protocol::Result;
use headwater_protocol::api::ReviewState;
use headwater_skill::{File, Verified};
use headwater_store::{Tx, row, sql};
use itertools::Itertools;
use serde::Deserialize;

/// Content that needs no new review: the live version, the pending item, or a rejected one.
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
        (self.state == ReviewState::Rejected).then(|| format!("rejected as review item {}", self.id))
    }
}

pub struct Submission {
    pub path: String,
    pub commit: ObjectId,
    pub fingerprint: Digest,
    pub archive_digest: Digest,
    /// For a package whose front matter gives no name.
    pub fallback_name: String,
    pub content: Verified,
}

/// The known content of each of `paths`.
pub async fn known(tx: &mut Tx, source: i64, paths: &[&str]) -> Result<HashMap<String, Vec<Known>>> {
    let query = sql!(
        "SELECT i.id, i.path, i.state, i.fingerprint, i.content_hash, i.files FROM review_items i
         LEFT JOIN skills k ON k.source_id = i.source_id AND k.path = i.path
         WHERE i.source_id = $1 AND i.path IN ({rows})
           AND (i.state IN ('pending', 'rejected') OR k.live_item = i.id)",
        source,
    );
    Ok(tx.all::<Known>(query.list(paths)).await?.into_iter().into_group_map_by(|known| known.path.clone()))
}

/// Puts verified content before the reviewers. Its archive must be stored already.
pub async fn submit(tx: &mut Tx, source: i64, submissions: &[Submission], now: Time) -> Result<()> {
    let paths = submissions.iter().map(|submission| &submission.path[..]).collect_vec();
    close(tx, source, &paths, ReviewState::Superseded, now).await?;
    let insert = sql!(
        "INSERT INTO review_items (source_id, path, commit_id, fingerprint, content_hash, archive_digest,
             name, description, findings, files, created_at) VALUES {rows}"
    );
    let insert = insert.rows(submissions.iter().map(|new| {
        let Verified { content_hash, name, description, files, findings } = &new.content;
        let name = name.as_ref().unwrap_or(&new.fallback_name);
        let Submission { path, commit, fingerprint, archive_digest, .. } = new;
        row![
            source,
            path,
            commit,
            fingerprint,
            content_hash,
            archive_digest,
            name,
            description,
            findings,
            files,
            now
        ]
    }));
    Ok(tx.execute(insert).await?)
}

/// Takes the pending items of `paths` out of the queue, as upstream no longer holds their content.
pub async fn close(tx: &mut Tx, source: i64, paths: &[&str], state: ReviewState, now: Time) -> Result<()> {
    let query = sql!(
        "UPDATE review_items SET state = $2, decided_at = $3
         WHERE source_id = $1 AND state = 'pending' AND path IN ({rows})",
        source,
        state,
        now,
    );
    Ok(tx.execute(query.list(paths)).await?)
}
