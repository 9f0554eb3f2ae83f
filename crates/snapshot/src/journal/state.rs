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
use super::source::{Chronicle, Snapshot};
use crate::Instant;
use crate::history::{History, Trail, trails};

#[derive(Clone, Copy)]
pub(super) struct Version {
    /// A place in the source's snapshots.
    pub since: usize,
    /// `None` for a deletion.
    pub content: Option<Digest>,
}

pub(super) struct Timeline<'a> {
    pub trail: &'a Trail,
    /// Oldest first, never empty, and each unlike the one before.
    versions: &'a [Version],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Cursor {
    pub journal: String,
    /// By the name of the source's folder.
    pub sources: BTreeMap<String, Progress>,
}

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

impl Chronicle {
    pub fn name(&self) -> String {
        folder_name(&self.folder)
    }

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
        let (streams, failed) = (
            self.snapshots.iter().map(Snapshot::items).try_collect()?,
            OnceCell::new(),
        );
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
        let Some(progress) = self.sources.get(&folder_name(folder)) else {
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
        named.find(|id| !known.contains(id)).map_or(Ok(()), |lost| {
            let failure = Failure::new(format!(
                "{} names the snapshot {lost}, which {} lacks",
                file.path().display(),
                folder.display()
            ));
            Err(failure.hint("Restore its page from git or a backup"))
        })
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

    /// Checks a cursor against these sources. With `is_all` they are all that the journal has.
    pub(super) fn check_cursor(
        &self,
        file: &CursorFile,
        cursor: &Cursor,
        sources: &[Chronicle],
        is_all: bool,
    ) -> Result<()> {
        cursor.sources.keys().try_for_each(|name| {
            match sources.iter().find(|source| source.name() == *name) {
                Some(source) => cursor.check_against(file, &source.folder, &source.snapshots),
                None if is_all => {
                    cursor.check_against(file, &self.folder.join("sources").join(name), &[])
                }
                None => Ok(()),
            }
        })
    }
}

fn folder_name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().display().to_string()
}
