//! Items, and the decisions that people and rules make about them.
//!
//! An item is a content, offered at a source's path. Its state says where it stands now. The
//! decisions, which are only ever appended, say how it got there.
//!
//! ```text
//!              ┌→ approved ⇄ yanked
//! conflict → pending → rejected → reopened, and offered again as a new item
//!              └→ superseded or withdrawn, when its source no longer holds it
//! ```

pub mod alerts;
mod approve;
pub(crate) mod automatic;
pub mod blocks;
mod conflicts;
mod copies;
pub(crate) mod decisions;
mod dossier;
mod endorsements;
mod equal;
mod holds;
pub(crate) mod item;
mod item_row;
pub(crate) mod known;
pub mod opened;
pub mod policy;
pub mod queue;
pub(crate) mod reanalyse;
mod refusals;
mod reject;
mod rename;
pub mod requests;
pub mod rescan;
mod resolve;
mod subject;
pub(crate) mod submit;
pub(crate) mod team;
mod yank;

pub use approve::approve;
pub use reject::{reject, reopen};
pub use rename::rename;
pub use resolve::resolve;
pub use yank::{roll_back, yank};
