//! Raw rows, kept apart from the pages.
//!
//! A snapshot's file holds only the rows that no earlier file did.
//! Its first line names the snapshots that it leans on for the rest.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use headwater_core::{AtPath, Digest, Result};
use headwater_cursor::{Replacement, replace};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Journal;
use super::folder::clear_unfinished;
use super::source::Snapshot;
use crate::files::Rereadable;
use crate::item::Item;
use crate::lines::{Block, Blocks, json_problem};
use crate::parallel;
use crate::rows::RowReader;

#[derive(Serialize, Deserialize)]
struct FirstLine {
    leans_on: Vec<String>,
}

/// The rows of a recording that no earlier snapshot has retained.
pub(super) struct NewRows {
    /// Their line numbers in the input.
    pub lines: Vec<u32>,
    pub leans_on: Vec<String>,
}

impl Journal {
    fn rows_file(&self, snapshot: &str) -> PathBuf {
        self.folder
            .join("private")
            .join(format!("{snapshot}.jsonl"))
    }

    /// The snapshots whose every row is at hand.
    pub(super) fn snapshots_with_rows(&self, snapshots: &[Snapshot]) -> HashSet<String> {
        let mut held = HashSet::new();
        for Snapshot { page, .. } in snapshots {
            let line = File::open(self.rows_file(&page.id))
                .ok()
                .and_then(|file| BufReader::new(file).lines().next()?.ok());
            let first: Option<FirstLine> = line.and_then(|line| serde_json::from_str(&line).ok());
            if first
                .is_some_and(|first| first.leans_on.iter().all(|earlier| held.contains(earlier)))
            {
                held.insert(page.id.clone());
            }
        }
        held
    }

    pub(super) fn retain(
        &self,
        snapshot: &str,
        new_rows: NewRows,
        rows: &Rereadable,
    ) -> Result<()> {
        let NewRows {
            mut lines,
            leans_on,
        } = new_rows;
        let path = self.rows_file(snapshot);
        let folder = self.folder.join("private");
        if !folder.join(".gitignore").exists() {
            let mut builder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            builder.recursive(true).create(&folder).at(&folder)?;
            replace(&folder.join(".gitignore"), "*\n")?;
        }
        clear_unfinished(&folder)?;
        let mut output = Replacement::of(&path)?;
        writeln!(output, "{}", serde_json::json!(FirstLine { leans_on })).at(&path)?;
        lines.sort_unstable();
        let mut lines = lines.into_iter().peekable();
        let mut blocks = Blocks::open(rows.path(), &rows.name)?;
        while lines.peek().is_some()
            && let Some(block) = blocks.next()
        {
            let mut kept = Vec::new();
            block?.each_line(|row, number| {
                if lines.next_if_eq(&number).is_some() {
                    kept.extend_from_slice(row.trim_end().as_bytes());
                    kept.push(b'\n');
                }
                Ok(())
            })?;
            output.write_all(&kept).at(&path)?;
        }
        output.commit()
    }

    /// The rows with these ids and hashes, so far as `snapshot`'s file has them.
    pub(super) fn find_rows(
        &self,
        snapshot: &str,
        wanted: &HashMap<&str, Digest>,
    ) -> Result<Vec<(String, Box<RawValue>)>> {
        self.pick_rows(snapshot, |item, row| {
            if wanted.get(item.id.as_str()) != Some(&item.sha256) {
                return Ok(None);
            }
            Ok(Some((
                item.id.into(),
                RawValue::from_string(row.into()).map_err(json_problem)?,
            )))
        })
    }

    /// Fails if the file has a row that is not among `listed`.
    pub(super) fn check_rows(&self, snapshot: &str, listed: &HashMap<&str, Digest>) -> Result<()> {
        let check = |item: Item, _: &str| match listed.get(item.id.as_str()) {
            Some(sha256) if *sha256 == item.sha256 => Ok(None::<()>),
            _ => Err("the row is not the one that the manifest lists".into()),
        };
        self.pick_rows(snapshot, check).map(drop)
    }

    /// Hashes each row again, so that a damaged one is never handed out.
    fn pick_rows<T: Send>(
        &self,
        snapshot: &str,
        pick: impl Fn(Item, &str) -> Result<Option<T>, String> + Sync,
    ) -> Result<Vec<T>> {
        let path = self.rows_file(snapshot);
        let mut picked = Vec::new();
        if !path.exists() {
            return Ok(picked);
        }
        let search = |block: Block| {
            let mut reader = RowReader::default();
            let mut picked = Vec::new();
            block.each_line(|row, line| {
                if line > 1 {
                    picked.extend(pick(reader.read(row, line)?, row)?);
                }
                Ok(())
            })?;
            Ok(picked)
        };
        let searched = parallel::map_in_order(Blocks::open(&path, &path)?, search, |more| {
            picked.extend(more);
            Ok(())
        });
        searched
            .map(|()| picked)
            .map_err(|failure| failure.hint("Delete this file, and record its rows again"))
    }
}
