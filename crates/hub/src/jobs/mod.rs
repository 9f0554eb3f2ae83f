//! Work that follows from a change: analysing, applying policy, indexing, announcing, erasing and
//! sweeping.
//!
//! A job is a row that commits with its cause, so no crash can lose it. It is safe to repeat, backs
//! off when it fails, and says why. `serve` runs jobs all the time, and other commands run those
//! that are due before it exits.

mod announce;
pub(crate) mod attempt;
pub(crate) mod news;
pub(crate) mod queue;
pub mod runner;
mod sweep;
