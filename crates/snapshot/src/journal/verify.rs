//! Reads a whole journal back, to find damage.

use std::collections::HashMap;

use headwater_core::{Failure, Result};
use itertools::Itertools;
use serde::Serialize;

use super::Journal;
use super::folder::check_no_page_is_lost;
use super::source::Snapshot;
use super::state::Selection;
use crate::files;
use crate::item::Item;

/// How much was read back, and what was wrong with it.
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
        let mut verified = Verified::default();
        let mut sources = Vec::new();
        let mut failures = Vec::new();
        let mut selection = Selection::AllSources;
        let folders = self.source_folders()?;
        for folder in &folders {
            match self.source_history(folder) {
                Ok(history) => sources.extend(history),
                Err(failure) => {
                    failures.push(failure);
                    selection = Selection::SomeSources;
                }
            }
        }
        for folder in &folders {
            failures.extend(check_no_page_is_lost(folder, None).err());
        }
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
                self.check_cursor(&file, &cursor, &sources, selection)
            });
            failures.extend(checked.err());
            verified.cursors += 1;
        }
        Ok(Verified {
            sources: sources.len(),
            problems: failures
                .into_iter()
                .map(|failure| failure.message)
                .collect(),
            ..verified
        })
    }

    fn verify_snapshot(&self, snapshot: &Snapshot) -> Result<()> {
        let Snapshot { path, page, .. } = snapshot;
        let text = files::read_text(path)?;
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
