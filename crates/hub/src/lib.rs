//! The hub: how a skill gets from its source to those who install it.
//!
//! ```text
//! sources → schedule → collect → contents → review → catalogue
//! ```
//!
//! `jobs` does what follows from a change, and `operations` is for whoever runs the hub. Each
//! folder is the only one to write its tables. Functions take the store and the caller, and there
//! is no other state.
//!
//! Whatever changes a source, its task, its packages or its items first locks the source's row.
//! Whatever locks more than one source, or decides something, locks the platform's row before that.

pub mod catalogue;
pub mod collect;
pub mod contents;
pub mod jobs;
pub mod operations;
pub mod review;
pub mod schedule;
pub mod sources;
mod waiting;
