use std::collections::HashMap;
use std::fs::File;

use headwater_core::{AtPath, Failure, Result};
use itertools::Itertools;
use serde::Serialize;

use super::Journal;
use super::source::{Snapshot, check_no_page_is_lost};
use crate::item::Item;

#[derive(Default, Serialize)]
pub struct Verified {
    pub sources: usize,
    pub snapshots: usize,
    pub cursors: usize,
    pub links: usize,
    pub problems: Vec<String>,
}

impl Journal {
    /// Reads back everything, and goes on past each problem to find the others.
    pub fn verify(&self) -> Result<Verified> {
        let _no_recording = self.lock()?;
        let (mut verified, mut sources, mut failures) =
            (Verified::default(), Vec::new(), Vec::new());
        for folder in self.source_folders()? {
            sources.extend(
                self.chronicle(&folder)
                    .map_err(|failure| failures.push(failure))
                    .ok()
                    .flatten(),
            );
        }
        let has_all_sources = failures.is_empty();
        failures.extend(
            self.source_folders()?
                .iter()
                .filter_map(|folder| check_no_page_is_lost(folder, None).err()),
        );
        for snapshot in sources.iter().flat_map(|source| &source.snapshots) {
            failures.extend(self.verify_snapshot(snapshot).err());
            verified.snapshots += 1;
        }
        for file in self.cursor_files() {
            let checked = self.read_cursor(&file).and_then(|cursor| {
                verified.links += cursor
                    .sources
                    .values()
                    .map(|progress| progress.links.len())
                    .sum::<usize>();
                self.check_cursor(&file, &cursor, &sources, has_all_sources)
            });
            failures.extend(checked.err());
            verified.cursors += 1;
        }
        Ok(Verified {
            sources: sources.len(),
            problems: failures.into_iter().map(|f| f.message).collect(),
            ..verified
        })
    }

    fn verify_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let Snapshot { path, page, .. } = snapshot;
        let text = File::open(path)
            .and_then(headwater_core::read_text)
            .at(path)?;
        if let Some(link) = [&page.canonical, &page.manifest]
            .into_iter()
            .find(|link| !text.contains(&format!("]({link})")))
        {
            return Err(Failure::new(format!(
                "{} has lost its link to {link}",
                path.display()
            )));
        }
        let items: Vec<Item> = snapshot.items()?.try_collect()?;
        let hashes: HashMap<_, _> = items
            .iter()
            .map(|item| (item.id.as_str(), item.sha256))
            .collect();
        self.check_rows(&page.id, &hashes)
    }
}
