//! Sorts items by id in bounded memory, spilling sorted runs to temporary files.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use headwater_core::{AtPath, Failure, Result};
use itertools::Itertools;
use rayon::slice::ParallelSliceMut;
use tempfile::TempPath;

use crate::item::Item;
use crate::lines::at_line;

/// A little over a million items.
const RUN_BYTES: usize = 96 << 20;
const ALLOCATION_OVERHEAD: usize = 16;

pub(crate) type Items = Box<dyn Iterator<Item = Result<Item>> + Send>;

/// Sorted items in a temporary file.
struct Run {
    path: TempPath,
    item_count: usize,
}

/// Takes items in any order.
pub(crate) struct Sorter {
    held: Vec<Item>,
    held_bytes: usize,
    run_bytes: usize,
    runs: Vec<Run>,
}

/// Can be read any number of times.
#[derive(Clone)]
pub(crate) struct Sorted {
    held: Arc<Vec<Item>>,
    runs: Arc<Vec<Run>>,
    name: Arc<Path>,
}

impl Default for Sorter {
    fn default() -> Self {
        Self::spilling_at(RUN_BYTES)
    }
}

impl Sorter {
    fn spilling_at(run_bytes: usize) -> Self {
        // Untouched pages cost nothing, and growing would hold two copies.
        Self {
            held: Vec::with_capacity(run_bytes / size_of::<Item>() + 1),
            held_bytes: 0,
            run_bytes,
            runs: Vec::new(),
        }
    }

    pub fn push(&mut self, item: Item) -> Result<()> {
        self.held_bytes += size_of::<Item>();
        if item.id.is_heap_allocated() {
            self.held_bytes += item.id.len() + ALLOCATION_OVERHEAD;
        }
        self.held.push(item);
        if self.held_bytes >= self.run_bytes {
            let hint = "Large inputs are sorted on disk; set TMPDIR to a folder with room";
            self.spill()
                .at(&std::env::temp_dir())
                .map_err(|failure| failure.hint(hint))?;
        }
        Ok(())
    }

    fn sort(&mut self) {
        self.held.par_sort_unstable_by(|a, b| a.id.cmp(&b.id));
    }

    fn spill(&mut self) -> std::io::Result<()> {
        self.sort();
        let (file, path) = tempfile::NamedTempFile::new()?.into_parts();
        self.runs.push(Run {
            path,
            item_count: self.held.len(),
        });
        self.held_bytes = 0;
        let mut output = BufWriter::with_capacity(256 << 10, file);
        for item in self.held.drain(..) {
            item.spill(&mut output)?;
        }
        output.flush()
    }

    /// `name` is the file that the items came from.
    pub fn finish(mut self, name: &Path) -> Sorted {
        self.sort();
        Sorted {
            held: self.held.into(),
            runs: self.runs.into(),
            name: name.into(),
        }
    }
}

impl Sorted {
    pub fn len(&self) -> usize {
        self.held.len() + self.runs.iter().map(|run| run.item_count).sum::<usize>()
    }

    /// By the bytes of the id. A repeated id is an error.
    pub fn items(&self) -> Result<Items> {
        let this = self.clone();
        let held = (0..self.held.len()).map(move |place| Ok(this.held[place].clone()));
        let mut runs: Vec<Items> = vec![Box::new(held)];
        for Run { path, item_count } in self.runs.iter() {
            let mut file = BufReader::with_capacity(64 << 10, File::open(path).at(path)?);
            let mut buffer = Vec::new();
            runs.push(Box::new(
                (0..*item_count).map(move |_| Ok(Item::unspill(&mut file, &mut buffer)?)),
            ));
        }
        let merged: Items = match runs.len() {
            1 => runs.remove(0),
            _ => Box::new(runs.into_iter().kmerge_by(|a, b| match (a, b) {
                (Ok(a), Ok(b)) => a.id < b.id,
                // An error comes out as soon as it is met.
                _ => a.is_err(),
            })),
        };
        let mut merged = merged.peekable();
        let name = self.name.clone();
        Ok(Box::new(std::iter::from_fn(move || {
            match (merged.next()?, merged.peek()) {
                (Ok(item), Some(Ok(next))) if item.id == next.id => {
                    Some(Err(repeated(&name, &item, next.line)))
                }
                (item, _) => Some(item),
            }
        })))
    }
}

fn repeated(name: &Path, item: &Item, other_line: u32) -> Failure {
    let problem = format!(
        "the id `{:.100}` is also on line {}",
        item.id.as_str(),
        item.line.min(other_line)
    );
    at_line(name, item.line.max(other_line), problem)
        .hint("Each id must appear once; remove the older row")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(number: u32) -> Item {
        let id = format!(
            "{}{}",
            number * 7919 % 1000,
            "é".repeat(number as usize % 30)
        );
        let occurred_at =
            crate::Instant::from_unix(number.into(), number).filter(|_| !number.is_multiple_of(3));
        Item {
            sha256: headwater_core::Digest::of(&id),
            id: id.into(),
            occurred_at,
            tombstone: number.is_multiple_of(2),
            line: number,
        }
    }

    fn sorted(numbers: impl Iterator<Item = u32>) -> Result<Vec<Item>> {
        let mut sorter = Sorter::spilling_at(10_000);
        for number in numbers {
            sorter.push(item(number))?;
        }
        assert!(sorter.runs.len() > 5);
        sorter.finish(Path::new("rows")).items()?.collect()
    }

    #[test]
    fn spilled_runs_merge_into_one_order_and_show_repeats() {
        assert_eq!(
            sorted(0..1000).unwrap(),
            (0..1000)
                .map(item)
                .sorted_by(|a, b| a.id.cmp(&b.id))
                .collect_vec()
        );
        assert!(
            sorted((0..1000).chain([3000]))
                .unwrap_err()
                .message
                .starts_with("rows:3000: the id `0`")
        );
    }
}
