//! The hub's commands.

mod changes;
pub mod collection;
pub mod config;
pub mod discover;
pub mod install;
mod process;
pub mod review;
pub mod serve;
pub mod skill;
pub mod source;
pub mod status;
mod summary;
pub mod sync;
pub mod team;
pub mod token;
pub mod upkeep;
pub mod user;
pub mod worker;

/// Said when a filter finds nothing, as a mistyped one does.
const NAMES: &str = "--source and --namespace take the names in `headwater source list`.";
