//! What `headwater login` leaves on a machine: a token for a hub, and git's way to that token.

pub mod git;
mod saved;

pub use saved::{Saved, SavedLogin};
