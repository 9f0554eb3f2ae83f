//! What is offered: skills, their versions, collections, marketplaces and search, and who has
//! fetched it.
//!
//! Review decides, and calls `publish` to carry that out. Every route that offers a skill asks
//! `skills`, which knows nothing but approved versions.

mod applicant;
pub mod collections;
mod containment;
pub mod installs;
pub mod marketplace;
pub mod names;
pub mod origin;
pub(crate) mod plain_names;
pub mod plugins;
pub(crate) mod publish;
mod references;
pub mod rollout;
pub mod search;
pub mod signing;
pub mod skills;
pub(crate) mod slugs;
pub mod standing;
pub(crate) mod team;
pub mod unapproved;
pub mod versions;
pub(crate) mod visible;
