//! What a plugin is: a folder of skills, commands, agents, hooks and servers that is installed as one.

mod find;
mod manifest;
mod marketplace;
mod parts;
pub(crate) mod reading;
pub(crate) mod runs;
#[cfg(test)]
mod tests;
mod unpinned;

pub use find::{Sighting, find_plugins, marketplace_files};
pub use manifest::{
    CLAUDE_MANIFEST, ENTRY, LARGEST_MANIFEST, MANIFESTS, is_manifest, served_manifests,
};
pub use marketplace::{LARGEST_MARKETPLACE, MarketplaceFile};
pub use parts::{Part, parts_of};

/// Whether a file of a plugin is one that an agent takes orders and grants from.
pub fn is_instructions(path: &str) -> bool {
    let is_a_command = path.starts_with("commands/") || path.starts_with("agents/");
    (is_a_command && path.ends_with(".md"))
        || (path.starts_with("skills/") && path.ends_with("/SKILL.md"))
}

/// What is shown of a plugin, and searched, in place of a `SKILL.md`.
pub const README: &str = "README.md";
