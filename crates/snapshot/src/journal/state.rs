//! Each item's versions over all of a source's snapshots, and what a consumer has acked of them.
//!
//! A version is named by the snapshot that first showed it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use compact_str::CompactString;
use headwater_core::{Digest, Failure, Result};
use headwater_cursor::CursorFile;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Journal;
use super::folder::file_name;
use super::source::{Snapshot, SourceHistory};
use crate::Instant;
use crate::history::{History, Trail, trails};

/// One state of an item.
#[derive(Clone, Copy)]
pub(super) struct Version {
    /// A place in the source's snapshots.
    pub since: usize,
    /// `None` for a deletion.
    pub content: Option<Digest>,
}

/// An item and all of its versions.
pub(super) struct Timeline<'a> {
    pub trail: &'a Trail,
    /// Oldest first, never empty, and each unlike the one before.
    versions: &'a [Version],
}

/// What one consumer has acked.
#[derive(Serialize, Deserialize)]
pub(super) struct Cursor {
    pub journal: String,
    /// By the name of the source's folder.
    pub sources: BTreeMap<String, Progress>,
}

/// A cursor's position in one source.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Each derived record, and the snapshots that it came from.
    pub links: BTreeMap<String, BTreeSet<String>>,
    pub acked: BTreeMap<CompactString, CompactString>,
}

impl Timeline<'_> {
    pub fn newest(&self) -> Version {
        self.versions[self.versions.len() - 1]
    }

    /// What the item was as of a snapshot; `None` before it was first seen.
    pub fn as_of(&self, snapshot: usize) -> Option<Version> {
        self.versions
            .iter()
            .rfind(|version| version.since <= snapshot)
            .copied()
    }

    pub fn occurred_at(&self) -> Option<Instant> {
        self.trail.sightings.last()?.occurred_at
    }
}

impl SourceHistory {
    pub fn name(&self) -> String {
        file_name(&self.folder)
    }

    /// Where each snapshot stands in the order, by its id.
    pub fn places(&self) -> HashMap<&str, usize> {
        self.snapshots
            .iter()
            .enumerate()
            .map(|(place, snapshot)| (&snapshot.page.id[..], place))
            .collect()
    }

    /// Visits every id, in order. If this fails, all that it showed is void.
    pub fn each_timeline(&self, mut visit: impl FnMut(Timeline)) -> Result<()> {
        let history = History::new(
            self.snapshots
                .iter()
                .map(|snapshot| &snapshot.header)
                .collect(),
        );
        let streams = self.snapshots.iter().map(Snapshot::items).try_collect()?;
        let failed = OnceCell::new();
        let mut versions = Vec::new();
        for trail in trails(streams, &failed) {
            versions.clear();
            for (index, seen) in trail.sightings.iter().enumerate() {
                versions.push(Version {
                    since: seen.snapshot,
                    content: Some(seen.sha256).filter(|_| !seen.tombstone),
                });
                let next = trail
                    .sightings
                    .get(index + 1)
                    .map_or(self.snapshots.len(), |next| next.snapshot);
                if next > seen.snapshot + 1 {
                    let absence = history
                        .absences(&trail.sightings[..=index], seen.snapshot + 1)
                        .next();
                    versions.extend(absence.filter(|since| *since < next).map(|since| Version {
                        since,
                        content: None,
                    }));
                }
            }
            versions.dedup_by_key(|version| version.content);
            visit(Timeline {
                trail: &trail,
                versions: &versions,
            });
        }
        failed.into_inner().map_or(Ok(()), Err)
    }
}

impl Progress {
    /// The version that the consumer has dealt with.
    pub fn reached(&self, timeline: &Timeline, places: &HashMap<&str, usize>) -> Option<Version> {
        timeline.as_of(*places.get(self.acked.get(&timeline.trail.id)?.as_str())?)
    }

    pub fn is_behind(&self, timeline: &Timeline, places: &HashMap<&str, usize>) -> bool {
        self.reached(timeline, places)
            .is_none_or(|reached| reached.content != timeline.newest().content)
    }
}

impl Cursor {
    /// Fails if it names a snapshot of this source that has no page.
    pub fn check_against(
        &self,
        file: &CursorFile,
        folder: &Path,
        snapshots: &[Snapshot],
    ) -> Result<()> {
        let Some(progress) = self.sources.get(&file_name(folder)) else {
            return Ok(());
        };
        let known: BTreeSet<_> = snapshots
            .iter()
            .map(|snapshot| &snapshot.page.id[..])
            .collect();
        let mut named = progress
            .acked
            .values()
            .map(CompactString::as_str)
            .chain(progress.links.values().flatten().map(String::as_str));
        let Some(lost) = named.find(|id| !known.contains(id)) else {
            return Ok(());
        };
        let failure = Failure::new(format!(
            "{} names the snapshot {lost}, which {} lacks",
            file.path().display(),
            folder.display()
        ));
        Err(failure.hint("Restore its page from git or a backup"))
    }
}

/// Whether some sources are all that the journal has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Selection {
    AllSources,
    SomeSources,
}

impl Selection {
    pub fn by(source_key: Option<&str>) -> Self {
        source_key.map_or(Self::AllSources, |_| Self::SomeSources)
    }
}

impl Journal {
    pub(super) fn cursor_file(&self, consumer: &str) -> Result<CursorFile> {
        CursorFile::new(&self.folder.join("cursors"), consumer)
    }

    pub(super) fn cursor_files(&self) -> Vec<CursorFile> {
        CursorFile::all_in(&self.folder.join("cursors"))
    }

    /// A consumer that has never acked has everything before it.
    pub(super) fn read_cursor(&self, file: &CursorFile) -> Result<Cursor> {
        let cursor = file.read()?.unwrap_or_else(|| Cursor {
            journal: self.id.clone(),
            sources: BTreeMap::new(),
        });
        self.check_own(file.path(), &cursor.journal)
            .map(|()| cursor)
    }

    /// Fails if the cursor names a snapshot that these sources should have, and do not.
    pub(super) fn check_cursor(
        &self,
        file: &CursorFile,
        cursor: &Cursor,
        sources: &[SourceHistory],
        selection: Selection,
    ) -> Result<()> {
        for name in cursor.sources.keys() {
            if let Some(source) = sources.iter().find(|source| source.name() == *name) {
                cursor.check_against(file, &source.folder, &source.snapshots)?;
            } else if selection == Selection::AllSources {
                cursor.check_against(file, &self.folder.join("sources").join(name), &[])?;
            }
        }
        Ok(())
    }
}
