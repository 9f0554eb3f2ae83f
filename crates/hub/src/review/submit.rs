//! Putting verified content before the reviewers.

use std::collections::{HashMap, HashSet};

use headwater_access::ActorId;
use headwater_core::Digest;
use headwater_core::git::ObjectId;
use headwater_protocol::api::ReviewState;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::{PackageKind, has_high, slug};
use headwater_store::{Tx, row, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::blocks::near;
use super::conflicts::Predecessors;
use super::policy::trigger;
use super::requests::coverage;
use super::{item, reanalyse};
use crate::contents::analysis::Analysed;
use crate::contents::licences;
use crate::contents::table::{self, Kept};
use crate::jobs::queue::{self, Job};
use crate::operations::settings::values::Settings;
use crate::sources::source::Source;

/// Content that is to be offered at a path. Its archive is stored already.
pub(crate) struct Submission {
    pub path: String,
    pub name: String,
    pub run: Option<i64>,
    pub submitted_by: Option<ActorId>,
    pub commit: ObjectId,
    pub tag: Option<String>,
    pub fingerprint: Digest,
    pub archive_digest: Digest,
    /// Whether its path is known not to be some other skill that has moved.
    pub stands_alone: bool,
    pub content: Analysed,
}

/// Makes an item of each, in place of any that is open. Returns the paths that are in conflict.
///
/// The caller holds the source's lock.
pub(crate) async fn submit(
    tx: &mut Tx,
    source: &Source,
    submissions: &[Submission],
) -> Result<HashSet<String>> {
    if submissions.is_empty() {
        return Ok(HashSet::new());
    }
    let paths = submissions.iter().map(|new| &*new.path).collect_vec();
    item::close(tx, source.id, &paths, ReviewState::Superseded).await?;

    let texts = submissions
        .iter()
        .filter_map(|new| new.content.licence.text.as_deref());
    let licences = licences::keep(tx, texts.collect()).await?;
    let contents = submissions.iter().map(|new| &new.content).collect_vec();
    let contents = table::keep(tx, &contents).await?;
    reanalyse::follow_up(tx, contents.values()).await?;
    near::note_arrivals(tx, contents.keys().copied()).await?;
    let newcomers = submissions.iter().filter(|new| !new.stands_alone);
    let newcomers = newcomers.map(|new| &*new.path).collect_vec();
    let predecessors = Predecessors::load(tx, source, &newcomers).await?;
    let bases = live_versions(tx, source.id, &paths).await?;

    let mut conflicts = HashSet::new();
    let mut rows = Vec::new();
    for new in submissions {
        let content = contents.get(&new.content.hash);
        let content = content.ok_or_else(|| ErrorKind::Unavailable.error("a content was lost"))?;
        let mut candidates = Vec::new();
        if !new.stands_alone {
            candidates = predecessors.like(PackageKind::at(&new.path), &new.name, content.id);
        }
        let mut state = ReviewState::Pending;
        if !candidates.is_empty() {
            state = ReviewState::Conflict;
            conflicts.insert(new.path.clone());
        }
        let licence = &new.content.licence;
        rows.push(row![
            content.id,
            source.id,
            new.path,
            source.namespace,
            state,
            content.is_flagged || has_high(&new.content.own_findings),
            new.submitted_by,
            new.run,
            bases.get(&new.path),
            candidates,
            new.commit,
            new.tag,
            new.fingerprint,
            new.archive_digest,
            new.name,
            slug::plain(&new.name),
            licence.spdx,
            licence.terms,
            licence.origin,
            licence.text.as_deref().and_then(|text| licences.get(text)),
            new.content.own_findings,
            source.auto_approve,
            tx.now(),
        ]);
    }
    let insert = "
        INSERT INTO items (
            content_id, source_id, path, namespace, state, flagged, submitted_by, run_id,
            base, candidates, commit_id, tag, fingerprint, archive_digest, name, claim,
            licence, terms, licence_from, licence_text, own_findings, auto_approve, created_at
        )
        VALUES {rows}";
    tx.execute(sql!(insert).rows(rows)).await?;

    catch_up_with_scanner(tx, submissions, &contents).await?;
    coverage::take_in(tx, source, &paths).await?;
    trigger::for_paths(tx, source.id, &paths).await?;
    queue::add_announcement(tx).await?;
    Ok(conflicts)
}

/// The scanner may have been set while they were on their way, and then has not seen them.
async fn catch_up_with_scanner(
    tx: &mut Tx,
    submissions: &[Submission],
    contents: &HashMap<Digest, Kept>,
) -> Result<()> {
    let Some(scanner) = Settings::load(tx).await?.scanner.map(Digest::of) else {
        return Ok(());
    };
    let unseen = submissions
        .iter()
        .filter(|new| new.content.scan_failure().is_none())
        .filter_map(|new| contents.get(&new.content.hash))
        .filter(|kept| kept.scanner != Some(scanner));
    let query = "SELECT MAX(id) FROM items WHERE content_id IN ({rows}) GROUP BY content_id";
    let items: Vec<i64> = tx.all(sql!(query).list(unseen.map(|kept| kept.id))).await?;
    queue::add_for_items(tx, Job::Analyse, &items).await
}

/// The live version at each of the paths that has one.
async fn live_versions(
    tx: &mut Tx,
    source: i64,
    paths: &[&str],
) -> Result<HashMap<String, String>> {
    #[derive(Deserialize)]
    struct Live {
        path: String,
        live_version: String,
    }
    let query = "
        SELECT path, live_version FROM skills
        WHERE source_id = $1 AND path IN ({rows}) AND live_version IS NOT NULL";
    let rows: Vec<Live> = tx.all(sql!(query, source).list(paths)).await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.path, row.live_version))
        .collect())
}
