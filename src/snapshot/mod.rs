//! The snapshot commands. None of them needs a hub.

pub mod journal;
pub mod manifest;
pub mod normalize;
pub mod transcript;

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use headwater_core::Clock;
use headwater_snapshot::{Completeness, Declared, Instant};

use crate::choice::one_of;
use crate::output::warn;

/// Rows, and what is known about them.
#[derive(clap::Args)]
pub struct Rows {
    /// JSON Lines; `-` is stdin, and a name ending in .gz is decompressed
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// The kind of source, such as discord [default: from the evidence]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    provider: Option<String>,
    /// The source's stable key [default: from the evidence]
    #[arg(long, value_name = "KEY", value_parser = NonEmptyStringValueParser::new())]
    source_key: Option<String>,
    /// The start of the interval, with an offset [default: from the evidence]
    #[arg(long, value_name = "TIME")]
    coverage_start: Option<Instant>,
    /// Its end, which is not included [default: from the evidence]
    #[arg(long, value_name = "TIME")]
    coverage_end: Option<Instant>,
    /// When the source was captured [default: from the evidence]
    #[arg(long, value_name = "TIME")]
    observed_at: Option<Instant>,
    /// Only `complete` proves deletions [default: from the evidence, else unknown]
    #[arg(long, value_parser = one_of::<Completeness>())]
    completeness: Option<Completeness>,
    /// Kept in the header
    #[arg(long, value_name = "TEXT")]
    watermark: Option<String>,
    /// Kept in the header
    #[arg(long, value_name = "TEXT")]
    source_revision: Option<String>,
    /// What `normalize` wrote about the rows [default: INPUT.evidence.json, if it exists]
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
}

impl From<Rows> for Declared {
    fn from(rows: Rows) -> Self {
        Self {
            input: rows.input,
            evidence: rows.evidence,
            provider: rows.provider,
            source_key: rows.source_key,
            start: rows.coverage_start,
            end: rows.coverage_end,
            observed_at: rows.observed_at,
            completeness: rows.completeness,
            watermark: rows.watermark,
            source_revision: rows.source_revision,
        }
    }
}

fn now() -> Instant {
    Clock::system().now().into()
}
