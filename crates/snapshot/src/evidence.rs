//! The file that a reader leaves beside its rows.

use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Digest, Result};
use serde::{Deserialize, Serialize};

use crate::{Completeness, Instant, Interval, Scope, files};

/// What a reader knows about the rows that it wrote.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub provider: String,
    pub source_key: String,
    pub interval: Interval,
    pub scope: Scope,
    pub watermark: Option<String>,
    /// When the source was captured, which may be long before it was read.
    pub captured_at: Instant,
    pub completeness: Completeness,
    pub reason: String,
    pub item_count: usize,
    /// Of the rows before any compression.
    pub rows_sha256: Digest,
}

impl Evidence {
    pub fn path_beside(rows: &Path) -> PathBuf {
        rows.with_added_extension("evidence.json")
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        serde_json::from_str(&text)
            .at(path)
            .map_err(|failure| failure.hint("Run `headwater normalize` again"))
    }
}
