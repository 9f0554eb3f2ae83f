use std::fmt;
use std::str::FromStr;

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_skill::{File, Finding, slug};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A published version of a skill.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Skill {
    pub id: i64,
    /// The review item that this version was.
    pub item: i64,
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
    pub approved_by: String,
    /// An SPDX expression; `None` if the terms are unknown.
    pub licence: Option<String>,
    /// Whether it was approved in spite of a high finding.
    pub flagged: bool,
    pub yanked: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillDetail {
    #[serde(flatten)]
    pub skill: Skill,
    pub files: Vec<File>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SkillFilter {
    /// Words to search for.
    pub q: Option<String>,
    pub namespace: Option<String>,
    /// A source's name.
    pub source: Option<String>,
    /// How a slug begins. It does not narrow a search.
    pub prefix: Option<String>,
    /// `namespace/slug`. A search has only one page.
    pub after: Option<String>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UploadTo {
    /// `local` by default.
    pub namespace: Option<String>,
    /// The name of a plain folder that the zip holds all of. It becomes a source.
    pub folder: Option<String>,
}

impl Skill {
    pub fn name(&self) -> SkillRef {
        SkillRef {
            namespace: self.namespace.clone(),
            slug: self.slug.clone(),
            version: None,
        }
    }

    pub fn pinned(&self) -> SkillRef {
        SkillRef {
            version: Some(self.version.clone()),
            ..self.name()
        }
    }
}

impl SkillRef {
    /// Of its page, and with `/api/v1` before it, of its record.
    pub fn path(&self) -> String {
        let version = self
            .version
            .as_ref()
            .map(|version| format!("/versions/{version}"))
            .unwrap_or_default();
        format!("/skills/{}/{}{version}", self.namespace, self.slug)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Upstream {
    Present,
    Missing,
    Unreachable,
}

/// `@namespace/slug`, or `@namespace/slug@version`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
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
            let (name, version) = rest
                .split_once('@')
                .map_or((rest, None), |(name, v)| (name, Some(v)));
            let is_version =
                |v: &str| v.split('.').filter(|n| n.parse::<u32>().is_ok()).count() == 3;
            (slug::is_legal(namespace) && slug::is_legal(name) && version.is_none_or(is_version))
                .then(|| Self {
                    namespace: namespace.into(),
                    slug: name.into(),
                    version: version.map(Into::into),
                })
        };
        parse().ok_or_else(|| {
            "write it as @NAMESPACE/NAME, such as @github/pdf, or with a version: @github/pdf@1.0.0".into()
        })
    }
}

impl fmt::Display for SkillRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}/{}", self.namespace, self.slug)?;
        self.version
            .iter()
            .try_for_each(|version| write!(f, "@{version}"))
    }
}
