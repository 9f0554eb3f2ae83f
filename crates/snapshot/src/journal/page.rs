//! Markdown pages. The front matter is the record; the text below it is for people.

use std::path::Path;

use headwater_core::{AtPath, Digest, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::header::{Coverage, FORMAT};
use crate::{Completeness, Counts, Header, Instant, Interval, Scope, Source, files};

pub(super) const CANONICAL: &str = "source.md";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Canonical,
    Snapshot,
}

/// The front matter of the page that identifies a source.
#[derive(Serialize, Deserialize)]
pub(super) struct CanonicalPage {
    pub source_role: Role,
    pub provider: String,
    pub source_key: String,
    pub journal: String,
}

/// The front matter of one snapshot's page.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SnapshotPage {
    pub(super) source_role: Role,
    pub provider: String,
    pub source_key: String,
    /// The start of the hash of the uncompressed manifest. It names item versions too.
    pub id: String,
    /// Counts the source's recordings, so that a lost page shows, and ties in time have an order.
    pub sequence: usize,
    pub coverage_start: Instant,
    pub coverage_end: Instant,
    pub observed_at: Instant,
    pub completeness: Completeness,
    pub scope: Option<Scope>,
    pub watermark: Option<String>,
    pub item_count: usize,
    /// Against the earlier snapshots that it overlapped when it was recorded.
    pub counts: Counts,
    pub manifest: String,
    pub manifest_sha256: Digest,
    pub canonical: String,
    pub journal: String,
}

impl SnapshotPage {
    /// What its manifest's header must say.
    pub(super) fn header(&self) -> Header {
        Header {
            format: FORMAT.into(),
            source: Source {
                provider: self.provider.clone(),
                key: self.source_key.clone(),
            },
            coverage: Coverage {
                interval: self.interval(),
                completeness: self.completeness,
            },
            observed_at: self.observed_at,
            item_count: self.item_count,
            source_revision: None,
            watermark: self.watermark.clone(),
            scope: self.scope.clone(),
        }
    }

    pub fn interval(&self) -> Interval {
        Interval {
            start: self.coverage_start,
            end: self.coverage_end,
        }
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let Self {
            observed_at,
            completeness,
            item_count,
            manifest,
            canonical,
            counts,
            ..
        } = self;
        let Counts {
            added,
            changed,
            deleted,
            unchanged,
            unresolved_missing,
        } = counts;
        let text = format!(
            "# Snapshot of {observed_at}\n\n\
             What [the source]({canonical}) held from {}. Completeness: {completeness}.\n\n\
             | Items | Added | Changed | Deleted | Unchanged | Unresolved |\n\
             |--:|--:|--:|--:|--:|--:|\n\
             | {item_count} | {added} | {changed} | {deleted} \
             | {unchanged} | {unresolved_missing} |\n\n\
             Its ids and hashes are in [the manifest]({manifest}).\n",
            self.interval(),
        );
        write(path, self, &text)
    }
}

impl CanonicalPage {
    pub fn write(&self, path: &Path) -> Result<()> {
        let text = "# Source\n\n\
                    The provider and key above identify this source, whatever it is called. \
                    Each other page in this folder is one observation of it.\n";
        write(path, self, text)
    }
}

/// Values are JSON, which is also YAML. Only the format's own words go without quotes.
fn write(path: &Path, facts: &impl Serialize, text: &str) -> Result<()> {
    let mut page = String::from("---\n");
    let facts = serde_json::to_value(facts).at(path)?;
    for (key, value) in facts.as_object().into_iter().flatten() {
        page += &match (key.as_str(), value.as_str()) {
            ("source_role" | "completeness", Some(word)) => format!("{key}: {word}\n"),
            _ => format!("{key}: {value}\n"),
        };
    }
    headwater_cursor::replace(path, format!("{page}---\n\n{text}"))
}

pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    read_front_matter(path).map_err(|failure| {
        failure.hint("Restore the page from git or a backup; keep other notes out of `sources`")
    })
}

fn read_front_matter<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = files::read_text(path)?;
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.lines().skip_while(|line| line.trim().is_empty());
    if !lines.next().is_some_and(is_fence) {
        return Err("the page has no front matter").at(path);
    }
    let block: Vec<_> = lines.take_while(|line| !is_fence(line)).collect();
    let options = serde_saphyr::options! { with_snippet: false };
    serde_saphyr::from_str_with_options(&block.join("\n"), options).at(path)
}
