//! The hub's commands.

pub mod config;
pub mod install;
mod process;
pub mod review;
pub mod serve;
pub mod skill;
pub mod source;
mod summary;
pub mod sync;
pub mod worker;
