//! Proves what a source held in an interval, and what changed.
//!
//! Rows are hashed into a manifest. A plan compares a manifest with earlier ones. A journal keeps
//! them all.

pub mod canonical;
mod evidence;
pub mod files;
mod gzip;
mod header;
mod history;
mod instant;
mod interval;
mod item;
pub mod journal;
mod lines;
mod manifest;
mod observation;
pub mod parallel;
mod plan;
mod rows;
mod sort;
pub mod transcript;

pub use evidence::Evidence;
pub use header::{Completeness, Header, Scope, Source};
pub use instant::Instant;
pub use interval::Interval;
pub use observation::{Declared, Observation};
pub use plan::{Counts, Plan};
