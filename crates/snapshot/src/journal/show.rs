//! Each source's coverage, and each consumer's progress.

use std::collections::{BTreeMap, BTreeSet};

use headwater_core::Result;
use itertools::Itertools;
use serde::Serialize;

use super::Journal;
use super::page::SnapshotPage;
use super::state::{Progress, Selection};
use crate::Interval;

/// What the journal knows of one source.
#[derive(Serialize)]
pub struct SourceStatus {
    pub provider: String,
    pub source_key: String,
    pub snapshots: Vec<SnapshotPage>,
    /// Where a complete snapshot exists. That says nothing of what was ingested.
    pub covered: Vec<Interval>,
    /// The rest, from the earliest start to the latest end.
    pub uncovered: Vec<Interval>,
    pub items: usize,
    pub deleted: usize,
    pub consumers: Vec<ConsumerStatus>,
}

/// How far one consumer has got with one source.
#[derive(Serialize)]
pub struct ConsumerStatus {
    pub consumer: String,
    pub acked: usize,
    pub pending: usize,
    /// Each derived record, and the ids of the snapshots that it came from.
    pub links: BTreeMap<String, BTreeSet<String>>,
}

impl Journal {
    pub fn show(&self, source_key: Option<&str>) -> Result<Vec<SourceStatus>> {
        let files = self.cursor_files();
        let mut cursors: Vec<_> = files
            .iter()
            .map(|file| self.read_cursor(file))
            .try_collect()?;
        let sources = self.source_histories(source_key)?;
        for (file, cursor) in files.iter().zip(&cursors) {
            self.check_cursor(file, cursor, &sources, Selection::by(source_key))?;
        }

        let mut statuses = Vec::new();
        for source in sources {
            let progress: Vec<Progress> = cursors
                .iter_mut()
                .map(|cursor| cursor.sources.remove(&source.name()).unwrap_or_default())
                .collect();
            let places = source.places();
            let mut behind = vec![0; files.len()];
            let mut all = 0;
            let mut deleted = 0;
            source.each_timeline(|timeline| {
                all += 1;
                deleted += usize::from(timeline.newest().content.is_none());
                for (count, progress) in behind.iter_mut().zip(&progress) {
                    *count += usize::from(progress.is_behind(&timeline, &places));
                }
            })?;
            let consumers =
                itertools::izip!(&files, progress, behind).map(|(file, progress, pending)| {
                    ConsumerStatus {
                        consumer: file.consumer().into(),
                        acked: all - pending,
                        pending,
                        links: progress.links,
                    }
                });
            let intervals = source
                .snapshots
                .iter()
                .map(|snapshot| snapshot.page.interval());
            let span = intervals.reduce(|a, b| Interval {
                start: a.start.min(b.start),
                end: a.end.max(b.end),
            });
            let proven = source
                .snapshots
                .iter()
                .filter_map(|snapshot| snapshot.header.proven());
            let split = span.map(|span| span.split_by(proven)).unwrap_or_default();
            statuses.push(SourceStatus {
                provider: source.source.provider,
                source_key: source.source.key,
                snapshots: source
                    .snapshots
                    .into_iter()
                    .map(|snapshot| snapshot.page)
                    .collect(),
                covered: split.covered,
                uncovered: split.uncovered,
                items: all - deleted,
                deleted,
                consumers: consumers.collect(),
            });
        }
        Ok(statuses)
    }
}
