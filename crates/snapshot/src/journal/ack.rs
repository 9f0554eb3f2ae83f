//! Moves a consumer's cursor.

use headwater_core::{Failure, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Journal;
use super::state::Selection;

/// An item at the version that `pending` gave.
#[derive(Deserialize)]
pub struct ItemVersion {
    pub id: String,
    /// The id of a snapshot.
    pub version: String,
}

/// One of the versions to ack, once its source is known.
struct Request {
    /// Among the versions given.
    index: usize,
    /// Of its snapshot, among the source's.
    place: usize,
}

/// How many items an ack moved the cursor for, and how many it did not.
#[derive(Default, Serialize)]
pub struct Acked {
    pub acked: usize,
    /// The cursor was at this version or a later one already.
    pub passed: usize,
}

impl Journal {
    /// Records that `consumer` has dealt with these versions: all of them, or none.
    ///
    /// `derived` names what it made of them, to be linked to their snapshots.
    pub fn ack(
        &self,
        consumer: &str,
        versions: &[ItemVersion],
        derived: Option<&str>,
    ) -> Result<Acked> {
        let file = self.cursor_file(consumer)?;
        let mut result = Acked::default();
        if versions.is_empty() {
            return Ok(result);
        }
        let lock = file.lock()?;
        let mut cursor = self.read_cursor(&file)?;
        let sources = self.source_histories(None)?;
        self.check_cursor(&file, &cursor, &sources, Selection::AllSources)?;

        let mut unknown = vec![true; versions.len()];
        for source in &sources {
            let places = source.places();
            let requests = versions.iter().enumerate().filter_map(|(index, item)| {
                let place = *places.get(item.version.as_str())?;
                Some((item.id.as_str(), Request { index, place }))
            });
            let by_id = requests
                .sorted_by_key(|(_, request)| request.place)
                .into_group_map();
            if by_id.is_empty() {
                continue;
            }
            let progress = cursor.sources.entry(source.name()).or_default();
            source.each_timeline(|timeline| {
                for &Request { index, place } in
                    by_id.get(timeline.trail.id.as_str()).into_iter().flatten()
                {
                    let Some(version) = timeline.as_of(place) else {
                        continue;
                    };
                    let snapshot = &source.snapshots[place].page.id;
                    unknown[index] = false;
                    if progress
                        .reached(&timeline, &places)
                        .is_some_and(|reached| reached.since >= version.since)
                    {
                        result.passed += 1;
                    } else {
                        progress
                            .acked
                            .insert(timeline.trail.id.clone(), snapshot.into());
                        result.acked += 1;
                    }
                    if let Some(derived) = derived {
                        progress
                            .links
                            .entry(derived.into())
                            .or_default()
                            .insert(snapshot.clone());
                    }
                }
            })?;
        }
        if let Some(index) = unknown.iter().position(|unknown| *unknown) {
            let ItemVersion { id, version } = &versions[index];
            let failure = Failure::new(format!(
                "the journal has no `{id}` at version `{version}`; nothing was acked"
            ));
            return Err(failure.hint("Give ID@VERSION as `headwater journal pending` printed it"));
        }
        lock.write(&cursor).map(|()| result)
    }
}
