//! How the skills that a project holds stand on the hub, asked all at once.

use std::collections::BTreeMap;

use headwater_core::Digest;
use headwater_skill::File;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// For each of the lists in an [`Inquiry`].
pub const MOST_ASKED: usize = 2000;

/// What a project holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Inquiry {
    pub versions: Vec<HeldVersion>,
    /// Content hashes to look for. One that was taken with no execute bits finds its content too.
    pub contents: Vec<Digest>,
    /// Whether to sign each version that is on offer.
    pub signatures: bool,
    /// The teams whose blocks count for all of them. The caller must be able to see each.
    pub teams: Vec<String>,
}

/// A version, as a lock names it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HeldVersion {
    /// `@namespace/slug@version`. Any slug that the skill has had will do.
    pub skill: String,
    pub archive: Digest,
    /// The teams through whose collections it came. Their blocks count too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub teams: Vec<String>,
    /// The content hash of its folder. If that is another, the reply has the version's files.
    pub found: Option<Digest>,
}

/// The reply to an [`Inquiry`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Standings {
    /// One for each that was asked about, and `null` where the caller may know of no such version.
    pub versions: Vec<Option<VersionStanding>>,
    /// By hash: those that were asked about or `found`, and are blocked on the whole hub or in
    /// one of the `teams`. Each has the reason.
    pub blocked: BTreeMap<String, String>,
    /// By hash: what has the contents that were asked about.
    pub holders: BTreeMap<String, Holders>,
    /// The key that the hub signs with, in PEM.
    pub key: String,
}

/// How one version stands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct VersionStanding {
    pub content_hash: Digest,
    pub yanked: bool,
    pub yank_reason: Option<String>,
    /// Every version of its skill that is blocked, which may include itself.
    pub blocked: Vec<BlockedVersion>,
    /// Only while it is on offer, here and below.
    pub files: Option<Vec<File>>,
    pub signature: Option<String>,
}

/// A version that no project may hold.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlockedVersion {
    pub version: String,
    pub content_hash: Digest,
    pub reason: String,
}

/// What has one content, as far as the caller may know.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Holders {
    /// Those that are on offer.
    pub versions: Vec<super::Skill>,
    /// One that awaits review.
    pub item: Option<i64>,
}

impl VersionStanding {
    /// Why the version itself is blocked, if it is.
    pub fn block_reason(&self) -> Option<&str> {
        let mut blocked = self.blocked.iter();
        let own = blocked.find(|one| one.content_hash == self.content_hash)?;
        Some(&own.reason)
    }
}
