//! Real git repositories, and a stand-in for GitHub that serves them. It imports no product crate.

#![allow(
    clippy::unwrap_used,
    reason = "a fixture that cannot be set up should fail its test"
)]

pub mod corpus;
mod github;
mod repo;

pub use github::{Github, Interception, Request, Response, rate_limited, status};
pub use repo::{Repo, git, skill_md};
