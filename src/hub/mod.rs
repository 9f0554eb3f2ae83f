//! The hub's commands.

pub mod audit;
mod changes;
pub mod collection;
pub mod config;
pub mod discover;
pub mod install;
pub mod key;
pub mod lint;
pub mod mcp;
pub mod pause;
mod phrases;
pub mod policy;
mod process;
pub mod request;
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
