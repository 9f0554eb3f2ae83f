//! What a plugin is: a folder of skills, commands, agents, hooks and servers that is installed as one.

mod find;
mod manifest;
mod marketplace;
mod parts;
pub(crate) mod reading;
mod runs;
#[cfg(test)]
mod tests;
mod unpinned;

pub use find::{Sighting, find_plugins, marketplace_files};
pub use manifest::{
    CLAUDE_MANIFEST, ENTRY, LARGEST_MANIFEST, MANIFESTS, is_manifest, served_manifests,
};
pub use marketplace::{LARGEST_MARKETPLACE, MarketplaceFile};
pub use parts::{Part, parts_of};
pub use runs::{Run, RunKind};

/// What is shown of a plugin, and searched, in place of a `SKILL.md`.
pub const README: &str = "README.md";
