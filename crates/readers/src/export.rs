//! What every reader is asked for, and what it hands back.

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

    /// For dates that senders choose. An item with none, or with one in the future, is in every
    /// window, as it would otherwise be in none.
    pub(crate) fn keeps(&self, claimed: Option<Instant>, captured_at: Instant) -> bool {
        claimed.is_none_or(|time| self.contains(time) || time > captured_at)
    }

    /// When a source that does not say so was captured: when its newest file was written.
    pub(crate) fn capture_of<'a>(&self, files: impl IntoIterator<Item = &'a Path>) -> Instant {
        self.captured_at.unwrap_or_else(|| {
            let newest = files.into_iter().filter_map(files::modified).max();
            newest.map_or(self.now, |newest| newest.min(self.now))
        })
    }

    /// An open end is the capture, or now for a source that has been quiet since before the start.
    pub(crate) fn interval(&self, captured_at: Instant) -> Result<Interval> {
        let start = self.since.unwrap_or(Instant::EPOCH);
        let open_end = if captured_at > start {
            captured_at
        } else {
            self.now
        };
        Interval::new(start, self.before.unwrap_or(open_end))
    }
}

/// How complete an export is, and why.
pub(crate) struct Proof {
    completeness: Completeness,
    /// It names no path, as it may be shared.
    reason: String,
}

impl Proof {
    /// The source shows that nothing in the interval is missing.
    pub fn complete(reason: impl Into<String>) -> Self {
        Self::new(Completeness::Complete, reason)
    }

    /// Something is known to be missing, or out of reach.
    pub fn partial(reason: impl Into<String>) -> Self {
        Self::new(Completeness::Partial, reason)
    }

    /// The source cannot show whether anything is missing.
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::new(Completeness::Unknown, reason)
    }

    fn new(completeness: Completeness, reason: impl Into<String>) -> Self {
        Self {
            completeness,
            reason: reason.into(),
        }
    }
}

/// The rows that a reader made, and what it knows about them.
pub struct Export {
    pub source: Source,
    pub(crate) interval: Interval,
    pub(crate) scope: Scope,
    pub(crate) captured_at: Instant,
    pub(crate) proof: Proof,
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
            proof: Proof::unknown(""),
            // A watermark goes on pages, and an id can be a private link or name a machine.
            watermark: rows
                .last()
                .and_then(|row| row.occurred_at)
                .map(|time| time.to_string()),
            lines: rows.into_par_iter().map(|row| row.line()).collect(),
            warnings: Vec::new(),
        })
    }

    /// No rows is right for a quiet interval, but a mistyped one looks the same.
    pub(crate) fn warn_if_all_are_outside(&mut self, items_in_input: usize) {
        if self.lines.is_empty() && items_in_input > 0 {
            self.warnings.push(format!(
                "the input has items ({items_in_input}), but none from {}",
                self.interval
            ));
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
        let lines = self.lines;
        let evidence = Evidence {
            provider: self.source.provider,
            source_key: self.source.key,
            interval: self.interval,
            scope: self.scope,
            watermark: self.watermark,
            captured_at: self.captured_at,
            completeness: self.proof.completeness,
            reason: self.proof.reason,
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
