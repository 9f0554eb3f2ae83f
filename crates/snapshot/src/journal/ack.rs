use std::collections::HashMap;

use headwater_core::{Failure, Result};
use itertools::Itertools;
use serde::Serialize;

use super::Journal;

#[derive(Default, Serialize)]
pub struct Acked {
    pub acked: usize,
    /// The cursor was at this version or a later one already.
    pub passed: usize,
}

impl Journal {
    /// Records that `consumer` has dealt with each (id, version): all of them, or none.
    ///
    /// `derived` names what it made of them, to be linked to their snapshots.
    pub fn ack(
        &self,
        consumer: &str,
        versions: &[(String, String)],
        derived: Option<&str>,
    ) -> Result<Acked> {
        let file = self.cursor_file(consumer)?;
        let mut result = Acked::default();
        if versions.is_empty() {
            return Ok(result);
        }
        let lock = file.lock()?;
        let mut cursor = self.read_cursor(&file)?;
        let sources = self.chronicles(None)?;
        self.check_cursor(&file, &cursor, &sources, true)?;

        let mut unknown = vec![true; versions.len()];
        for source in &sources {
            let places = source.places();
            let ours = versions
                .iter()
                .enumerate()
                .filter_map(|(n, (id, version))| Some((&id[..], (*places.get(&version[..])?, n))));
            let by_id: HashMap<_, _> = ours
                .sorted_by_key(|(_, (place, _))| *place)
                .into_group_map();
            if by_id.is_empty() {
                continue;
            }
            let progress = cursor.sources.entry(source.name()).or_default();
            source.each_timeline(|timeline| {
                for &(place, n) in by_id.get(timeline.trail.id.as_str()).into_iter().flatten() {
                    let Some(version) = timeline.as_of(place) else {
                        continue;
                    };
                    let snapshot = &source.snapshots[place].page.id;
                    unknown[n] = false;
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
        if let Some((id, version)) = unknown
            .iter()
            .position(|unknown| *unknown)
            .map(|n| &versions[n])
        {
            let failure = Failure::new(format!(
                "the journal has no `{id}` at version `{version}`; nothing was acked"
            ));
            return Err(failure.hint("Give ID@VERSION as `headwater journal pending` printed it"));
        }
        lock.write(&cursor).map(|()| result)
    }
}
