//! What a consumer has not acked.

use std::collections::{BTreeSet, HashMap};

use headwater_core::{Digest, Result};
use itertools::Itertools;
use serde::Serialize;
use serde_json::value::RawValue;

use super::Journal;
use super::source::SourceHistory;
use super::state::{Progress, Selection};
use crate::{Instant, Interval};

/// A consumer's outstanding work, or a sample of it.
#[derive(Serialize)]
pub struct Pending {
    pub consumer: String,
    /// More than there are items, if they are a sample.
    pub total: usize,
    pub items: Vec<PendingItem>,
}

/// How an item differs from the version that the consumer last acked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Added,
    Changed,
    Deleted,
}

/// The newest version of an item, which the consumer has not acked.
#[derive(Serialize)]
pub struct PendingItem {
    pub id: String,
    pub version: String,
    pub kind: Kind,
    pub provider: String,
    pub source_key: String,
    pub occurred_at: Option<Instant>,
    /// The page of the snapshot that first showed this version.
    pub snapshot: String,
    pub sha256: Option<Digest>,
    pub row: Option<Box<RawValue>>,
    /// Where to find a row that was not retained.
    pub export_again: Option<Interval>,
}

/// A pending item, before it is known whether the sample takes it.
struct Found {
    source: usize,
    id: String,
    kind: Kind,
    since: usize,
    sha256: Option<Digest>,
    occurred_at: Option<Instant>,
    /// The snapshots that held this content.
    holders: smallvec::SmallVec<[usize; 2]>,
}

impl Journal {
    /// What `consumer` has not acked, oldest first. A sample is spread evenly over it.
    pub fn pending(
        &self,
        consumer: &str,
        source_key: Option<&str>,
        sample: Option<usize>,
    ) -> Result<Pending> {
        let file = self.cursor_file(consumer)?;
        // The cursor first, so that it cannot name a snapshot that was recorded in between.
        let cursor = self.read_cursor(&file)?;
        let sources = self.source_histories(source_key)?;
        self.check_cursor(&file, &cursor, &sources, Selection::by(source_key))?;
        let not_started = Progress::default();
        let mut found = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let progress = cursor.sources.get(&source.name()).unwrap_or(&not_started);
            find(index, source, progress, &mut found)?;
        }
        found.sort_by_key(|one| (one.source, one.occurred_at));
        let total = found.len();
        let size = sample.unwrap_or(total).min(total);
        let mut chosen = (0..size).map(|n| n * total / size).peekable();
        let found = found
            .into_iter()
            .enumerate()
            .filter_map(|(n, one)| chosen.next_if_eq(&n).map(|_| one))
            .collect_vec();

        let mut items = Vec::new();
        for found in found.chunk_by(|a, b| a.source == b.source) {
            let source = &sources[found[0].source];
            let mut rows = self.rows_of(source, found)?;
            items.extend(found.iter().map(|one| {
                let snapshot = &source.snapshots[one.since];
                let row = rows.remove(&one.id);
                PendingItem {
                    id: one.id.clone(),
                    version: snapshot.page.id.clone(),
                    kind: one.kind,
                    provider: source.source.provider.clone(),
                    source_key: source.source.key.clone(),
                    occurred_at: one.occurred_at,
                    snapshot: self.relative(&snapshot.path),
                    sha256: one.sha256,
                    export_again: one
                        .holders
                        .last()
                        .filter(|_| row.is_none())
                        .map(|&n| source.snapshots[n].page.interval()),
                    row,
                }
            }));
        }
        Ok(Pending {
            consumer: consumer.into(),
            total,
            items,
        })
    }

    fn rows_of(
        &self,
        source: &SourceHistory,
        found: &[Found],
    ) -> Result<HashMap<String, Box<RawValue>>> {
        let mut wanted: HashMap<_, _> = found
            .iter()
            .filter_map(|one| Some((&one.id[..], one.sha256?)))
            .collect();
        let mut rows = HashMap::new();
        for holder in found
            .iter()
            .flat_map(|one| &one.holders)
            .collect::<BTreeSet<_>>()
        {
            if wanted.is_empty() {
                break;
            }
            for (id, row) in self.find_rows(&source.snapshots[*holder].page.id, &wanted)? {
                wanted.remove(&id[..]);
                rows.insert(id, row);
            }
        }
        Ok(rows)
    }
}

fn find(
    index: usize,
    source: &SourceHistory,
    progress: &Progress,
    found: &mut Vec<Found>,
) -> Result<()> {
    let places = source.places();
    source.each_timeline(|timeline| {
        if !progress.is_behind(&timeline, &places) {
            return;
        }
        let newest = timeline.newest();
        // A deletion is reported even if the item was never acked: a consumer can act, and fail
        // before it acks.
        let acked_content = progress
            .reached(&timeline, &places)
            .and_then(|version| version.content);
        let kind = match (acked_content, newest.content) {
            (_, None) => Kind::Deleted,
            (None, Some(_)) => Kind::Added,
            (Some(_), Some(_)) => Kind::Changed,
        };
        let holders = timeline
            .trail
            .sightings
            .iter()
            .filter(|seen| Some(seen.sha256) == newest.content);
        found.push(Found {
            source: index,
            id: timeline.trail.id.to_string(),
            kind,
            since: newest.since,
            sha256: newest.content,
            occurred_at: timeline.occurred_at(),
            holders: holders.map(|seen| seen.snapshot).collect(),
        });
    })
}
