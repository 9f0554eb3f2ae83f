//! Real git repositories, and stand-ins for GitHub and an identity provider. It imports no product
//! crate.

#![allow(
    clippy::unwrap_used,
    reason = "a fixture that cannot be set up should fail its test"
)]

pub mod corpus;
mod front;
mod github;
mod loopback;
mod provider;
mod repo;

pub use front::Front;
pub use github::{Github, Interception, Request, Response, Sends, rate_limited, redirect, status};
pub use provider::{Provider, ProviderState};
pub use repo::{Repo, git, skill_md};
