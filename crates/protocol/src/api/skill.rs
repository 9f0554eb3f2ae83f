use std::fmt;
use std::str::FromStr;

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_skill::slug;
use serde::{Deserialize, Serialize};

/// A published version of a skill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skill {
    pub namespace: String,
    pub slug: String,
    pub version: String,
    pub name: String,
    pub description: String,
    pub source: String,
    pub path: String,
    pub commit: ObjectId,
    pub upstream: Upstream,
    pub public: bool,
    pub content_hash: Digest,
    /// SHA-256 of the zip, which never changes.
    pub archive_digest: Digest,
    pub published_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Upstream {
    Present,
    Missing,
    Unreachable,
}

/// `@namespace/slug`, or `@namespace/slug@version`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct SkillRef {
    pub namespace: String,
    pub slug: String,
    pub version: Option<String>,
}

impl FromStr for SkillRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (namespace, rest) = text.strip_prefix('@').unwrap_or(text).split_once('/')?;
            let (name, version) = rest.split_once('@').map_or((rest, None), |(name, v)| (name, Some(v)));
            let is_version = |v: &str| v.split('.').filter(|n| n.parse::<u32>().is_ok()).count() == 3;
            (slug::is_legal(namespace) && slug::is_legal(name) && version.is_none_or(is_version)).then(|| {
                Self { namespace: namespace.into(), slug: name.into(), version: version.map(Into::into) }
            })
        };
        parse().ok_or_else(|| {
            "write it as `headwater skill list` does: @github/pdf, or @github/pdf@1.0.0".into()
        })
    }
}

impl fmt::Display for SkillRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}/{}", self.namespace, self.slug)?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}
