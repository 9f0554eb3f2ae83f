use std::path::Path;

use headwater_core::{AtPath, Result};
use headwater_snapshot::files::{self, Output};
use headwater_snapshot::{Completeness, Evidence, Instant, Interval, Scope, Source};
use rayon::prelude::*;

use crate::row::Row;

/// The rows that were asked for: from `since` up to, and not including, `before`.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub since: Option<Instant>,
    pub before: Option<Instant>,
    /// Overrides what the source or its file says.
    pub captured_at: Option<Instant>,
    pub now: Instant,
}

impl Window {
    pub(crate) fn contains(&self, time: Instant) -> bool {
        self.since.is_none_or(|since| since <= time)
            && self.before.is_none_or(|before| time < before)
    }

    /// For dates that senders choose. An item with none, or one in the future, would fall in no window.
    pub(crate) fn keeps(&self, claimed: Option<Instant>, captured_at: Instant) -> bool {
        claimed.is_none_or(|time| self.contains(time) || time > captured_at)
    }

    /// When a source that does not say so was captured: when its newest file was written.
    pub(crate) fn capture_of<'a>(&self, files: impl IntoIterator<Item = &'a Path>) -> Instant {
        self.captured_at
            .or_else(|| {
                Some(
                    files
                        .into_iter()
                        .filter_map(files::modified)
                        .max()?
                        .min(self.now),
                )
            })
            .unwrap_or(self.now)
    }

    /// An open end is the capture, or now for a source that has been quiet since before the start.
    pub(crate) fn interval(&self, captured_at: Instant) -> Result<Interval> {
        let start = self.since.unwrap_or(Instant::EPOCH);
        Interval::new(
            start,
            self.before.unwrap_or(if captured_at > start {
                captured_at
            } else {
                self.now
            }),
        )
    }
}

pub struct Export {
    pub source: Source,
    pub(crate) interval: Interval,
    pub(crate) scope: Scope,
    pub(crate) captured_at: Instant,
    pub(crate) completeness: Completeness,
    /// Why it is as complete as it is. It names no path.
    pub(crate) reason: String,
    pub(crate) watermark: Option<String>,
    /// In their final order.
    pub(crate) lines: Vec<Vec<u8>>,
    pub warnings: Vec<String>,
}

impl Export {
    /// Orders the rows by time and id. It is of unknown completeness until a reader proves more.
    pub(crate) fn new(
        provider: &str,
        key: String,
        window: &Window,
        captured_at: Instant,
        mut rows: Vec<Row>,
    ) -> Result<Self> {
        rows.par_sort_unstable_by(|a, b| (a.occurred_at, &a.id).cmp(&(b.occurred_at, &b.id)));
        Ok(Self {
            source: Source {
                provider: provider.into(),
                key,
            },
            interval: window.interval(captured_at)?,
            scope: Scope::All,
            captured_at,
            completeness: Completeness::Unknown,
            reason: String::new(),
            // A watermark goes on pages, and an id can be a private link or name a machine.
            watermark: rows
                .last()
                .and_then(|row| row.occurred_at)
                .map(|time| time.to_string()),
            lines: rows.into_par_iter().map(|row| row.line()).collect(),
            warnings: Vec::new(),
        })
    }

    pub(crate) fn judged(self, (completeness, reason): (Completeness, impl Into<String>)) -> Self {
        Self {
            completeness,
            reason: reason.into(),
            ..self
        }
    }

    /// Writes the rows, and then the evidence for them if it has a place.
    pub fn write(self, output: &Path, evidence_file: Option<&Path>) -> Result<Evidence> {
        let mut rows = Output::create(output)?;
        let written = files::write_blocks(
            &mut rows,
            output,
            self.lines.chunks(1024).map(Ok),
            <[_]>::concat,
        )?;
        rows.commit()?;
        let Self {
            source,
            interval,
            scope,
            captured_at,
            completeness,
            reason,
            watermark,
            lines,
            ..
        } = self;
        let evidence = Evidence {
            provider: source.provider,
            source_key: source.key,
            interval,
            scope,
            watermark,
            captured_at,
            completeness,
            reason,
            item_count: lines.len(),
            rows_sha256: written.content,
        };
        // Freeing a million rows one by one takes longer than writing them.
        std::thread::spawn(|| drop(lines));
        if let Some(path) = evidence_file {
            headwater_cursor::replace(
                path,
                serde_json::to_string_pretty(&evidence).at(path)? + "\n",
            )?;
        }
        Ok(evidence)
    }
}
