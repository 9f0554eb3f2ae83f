//! Reads a manifest as a stream of items, and checks it on the way.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};

use compact_str::CompactString;
use headwater_core::{Failure, Result};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::header::FORMAT;
use crate::item::{Item, parse_hash};
use crate::lines::{Block, Blocks, at_line, json_problem};
use crate::sort::{Items, Sorter};
use crate::{Header, Instant};

/// An open manifest: its header, and its items still to be read.
pub(crate) struct Manifest {
    pub name: PathBuf,
    pub header: Header,
    /// The header as it was written, which a plan echoes.
    pub as_read: Value,
    /// In the order of the file.
    items: Items,
}

#[derive(Deserialize)]
struct ItemLine<'a> {
    #[serde(borrow)]
    kind: Cow<'a, str>,
    id: CompactString,
    #[serde(borrow)]
    sha256: Cow<'a, str>,
    #[serde(default, deserialize_with = "not_null")]
    occurred_at: Option<Instant>,
    #[serde(default)]
    tombstone: bool,
}

fn not_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Instant>, D::Error> {
    Instant::deserialize(deserializer).map(Some)
}

impl Manifest {
    pub fn open(path: &Path, name: &Path) -> Result<Self> {
        let mut blocks = Blocks::open(path, name)?;
        let mut first = None;
        let mut early = Vec::new();
        // Two blocks, so that a small manifest is read to its end and holds no file or thread.
        for block in blocks.by_ref().take(2) {
            block?.each_line(|line, number| match first {
                None => parse_header(line).map(|header| first = Some(header)),
                Some(_) => parse_item(line, number).map(|item| early.push(item)),
            })?;
        }
        let empty = || {
            Failure::new(format!("{} is empty", name.display()))
                .hint("Make a manifest with `headwater manifest snapshot`")
        };
        let (header, as_read) = first.ok_or_else(empty)?;
        let mut batches: Box<dyn Iterator<Item = _> + Send> = match blocks.next() {
            None => Box::new(std::iter::empty()),
            Some(block) => Box::new(read_ahead([block].into_iter().chain(blocks))),
        };

        let mut batch = early.into_iter();
        let mut count = 0;
        let shown = name.display().to_string();
        let mut expected = Some(header.item_count);
        let items = std::iter::from_fn(move || {
            loop {
                if let Some(item) = batch.next() {
                    count += 1;
                    return Some(Ok(item));
                }
                match batches.next() {
                    Some(Ok(next)) => batch = next.into_iter(),
                    Some(Err(failure)) => return Some(Err(failure)),
                    None => {
                        let expected = expected.take().filter(|expected| *expected != count)?;
                        let failure = Failure::new(format!(
                            "{shown}:1: `item_count` is {expected}, but the file has {count}"
                        ));
                        return Some(Err(
                            failure.hint("It was cut off or edited; copy or make it again")
                        ));
                    }
                }
            }
        });
        Ok(Self {
            name: name.into(),
            header,
            as_read,
            items: Box::new(items),
        })
    }

    /// Streams the items, trusting that they are sorted.
    /// If they are not, sets `disorder` and fails.
    pub fn in_file_order(self, disorder: Arc<AtomicBool>) -> Items {
        let mut last: Option<CompactString> = None;
        let name = self.name;
        Box::new(self.items.map(move |item| {
            let item = item?;
            if last
                .replace(item.id.clone())
                .is_some_and(|last| last >= item.id)
            {
                disorder.store(true, Ordering::Relaxed);
                return Err(at_line(&name, item.line, "the item is out of order"));
            }
            Ok(item)
        }))
    }

    pub fn sorted(self) -> Result<Items> {
        let mut sorter = Sorter::default();
        for item in self.items {
            sorter.push(item?)?;
        }
        sorter.finish(&self.name).items()
    }
}

fn read_ahead(
    blocks: impl Iterator<Item = Result<Block>> + Send + 'static,
) -> impl Iterator<Item = Result<Vec<Item>>> {
    let (batches, received) = mpsc::sync_channel(2);
    std::thread::spawn(move || {
        for block in blocks {
            let mut items = Vec::with_capacity(4096);
            let read = block.and_then(|block| {
                block.each_line(|line, n| parse_item(line, n).map(|item| items.push(item)))
            });
            let has_failed = read.is_err();
            if batches.send(read.map(|()| items)).is_err() || has_failed {
                return;
            }
        }
    });
    received.into_iter()
}

fn parse_header(line: &str) -> Result<(Header, Value), String> {
    let as_read: Value = serde_json::from_str(line).map_err(json_problem)?;
    if as_read["format"] != FORMAT {
        return Err(format!(
            "this is not a manifest: its first line must have the format `{FORMAT}`"
        ));
    }
    let header = Header::deserialize(&as_read).map_err(|error| format!("bad header: {error}"))?;
    if header.source.provider.is_empty() || header.source.key.is_empty() {
        return Err("bad header: the provider and the key must not be empty".into());
    }
    Ok((header, as_read))
}

fn parse_item(text: &str, line: u32) -> Result<Item, String> {
    let ItemLine {
        kind,
        id,
        sha256,
        occurred_at,
        tombstone,
    } = serde_json::from_str(text).map_err(json_problem)?;
    if kind != "item" {
        return Err("`kind` must be `item`".into());
    }
    Ok(Item {
        id,
        sha256: parse_hash(&sha256)?,
        occurred_at,
        tombstone,
        line,
    })
}
