use std::fmt;
use std::str::FromStr;

use headwater_core::git::ObjectId;
use headwater_core::{Digest, Time};
use headwater_skill::{Capabilities, File, Finding, LicenceTerms, PackageKind, slug};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::decision::{Action, Decision};
use super::remark::with_reason;
use super::state::ReviewState;

/// What stands for a path on the hub's machine, which only the source's team may know.
pub const UNNAMED_SOURCE: &str = "local";

/// A published version of a skill, or of a plugin.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Skill {
    pub id: i64,
    /// Left out for a skill.
    #[serde(default, skip_serializing_if = "PackageKind::is_skill")]
    pub kind: PackageKind,
    /// The review item whose content this version offers.
    pub item: i64,
    pub namespace: String,
    pub slug: String,
    pub version: String,
    pub name: String,
    pub description: String,
    pub source: String,
    pub path: String,
    pub commit: ObjectId,
    /// The first of upstream's tags that was seen to hold this content.
    pub tag: Option<String>,
    pub upstream: Upstream,
    pub public: bool,
    pub content_hash: Digest,
    /// SHA-256 of the zip, which never changes.
    pub archive_digest: Digest,
    pub published_at: Time,
    pub approved_by: String,
    /// An SPDX expression; `None` if the terms are unknown.
    pub licence: Option<String>,
    #[serde(default)]
    pub terms: LicenceTerms,
    /// Whether it was approved in spite of a high finding.
    pub flagged: bool,
    /// Whether it names files that it does not hold. Its own record then has `references`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_references: bool,
    pub yanked: bool,
    #[serde(default)]
    pub blocked: bool,
    /// Why it is blocked, or else why it was yanked.
    pub reason: Option<String>,
    /// How often any version of the skill has been fetched.
    #[serde(default)]
    pub installs: u64,
    /// Whether it is the version that is offered to those who name none.
    pub live: bool,
    /// How it was published and yanked, and for members what was rejected against it. Only a list
    /// of a skill's versions has these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
}

/// A version with its files and findings.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SkillDetail {
    #[serde(flatten)]
    pub skill: Skill,
    pub files: Vec<File>,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub capabilities: Capabilities,
    /// Its former slugs that still lead to it, the latest first.
    pub aliases: Vec<String>,
    /// The latest of its slugs that no other skill has had. A client that remembers only a slug is
    /// given updates by no other kind.
    pub lasting_slug: String,
    /// The files that it names and does not hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub references: Vec<Reference>,
    /// For a plugin: the name that it has in marketplaces, if that is not its slug.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plain_name: Option<String>,
    /// For a plugin: the skills in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<InnerSkill>,
    /// For a skill: the live plugins of its source that it lies in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<OuterPlugin>,
    /// Whether it is a skill that names files of its plugin, which it lacks if it is installed alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_plugin: bool,
}

/// A skill inside a plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InnerSkill {
    /// From the plugin's folder.
    pub folder: String,
    /// The latest item of the same source that offers these very bytes as a skill. Only the team
    /// is told of one that is not approved.
    pub item: Option<i64>,
    pub state: Option<ReviewState>,
    /// `@namespace/slug`, if that item was published.
    pub skill: Option<String>,
}

/// A plugin that a skill lies in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct OuterPlugin {
    /// `@namespace/slug`.
    pub plugin: String,
    /// What marketplaces call it. If that is the skill's own slug, they give the whole plugin for it.
    pub name: String,
}

impl SkillDetail {
    /// A sentence for someone who has the skill alone, without its stop, if it needs its plugin.
    pub fn lack_of_plugin(&self) -> Option<String> {
        self.needs_plugin.then(|| match self.plugins.first() {
            Some(one) => format!("needs its plugin {}, as it names files of that", one.plugin),
            None => "needs its plugin, as it names files of that; the hub does not offer it".into(),
        })
    }
}

/// A file that a version names and does not hold. Each is one of its findings too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reference {
    /// Where it is named.
    pub file: String,
    pub line: usize,
    /// From the skill's folder, or from a plugin's root if it begins with that variable.
    pub target: String,
    /// As in its finding.
    pub message: String,
    /// The live skill of the same source that holds it, if it is a sibling's file.
    pub sibling: Option<Sibling>,
}

/// A skill that another expects beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sibling {
    /// `@namespace/slug`.
    pub skill: String,
    /// The name in its front matter.
    pub name: String,
}

/// Which live versions to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SkillFilter {
    /// Skills, by default.
    #[serde(skip_serializing_if = "PackageKind::is_skill")]
    pub kind: PackageKind,
    /// Words to search for. A search gives at most 200 at a time, and lists each copy for itself.
    pub q: Option<String>,
    pub namespace: Option<String>,
    /// A source's name.
    pub source: Option<String>,
    /// How a slug begins. It does not narrow a search.
    pub prefix: Option<String>,
    /// `namespace/slug` of the last one that an earlier call gave.
    pub after: Option<String>,
    pub limit: Option<u32>,
}

/// Where an uploaded zip is to go.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UploadTo {
    /// `local` by default.
    pub namespace: Option<String>,
    /// The name of a plain folder that the zip holds all of. It becomes a source.
    pub folder: Option<String>,
    /// The paths of that folder to follow, one a line.
    pub only: Option<String>,
}

impl Skill {
    pub fn name(&self) -> SkillRef {
        SkillRef {
            namespace: self.namespace.clone(),
            slug: self.slug.clone(),
            version: None,
        }
    }

    /// Refuses a plugin, for a client that could only unpack it where skills go.
    pub fn require_a_skill(self) -> crate::Result<Self> {
        if self.kind.is_skill() {
            return Ok(self);
        }
        let name = self.name();
        Err(crate::ErrorKind::Invalid
            .error(format!(
                "{name} is a plugin, which an agent installs from a marketplace"
            ))
            .hint(format!(
                "Its page and `headwater plugin show {name}` say how"
            )))
    }

    pub fn is_purged(&self) -> bool {
        let mut decisions = self.decisions.iter();
        decisions.any(|one| one.action == super::Action::Purge)
    }

    /// A word for a list of versions. One that is on offer and not live has none.
    pub fn state(&self) -> &'static str {
        if self.is_purged() {
            "purged"
        } else if self.blocked {
            "blocked"
        } else if self.yanked {
            "yanked"
        } else if self.live {
            "live"
        } else {
            ""
        }
    }

    /// Whether it can be installed.
    pub fn is_offered(&self) -> bool {
        !self.yanked && !self.blocked
    }

    /// As in `is blocked: it calls home`. `None` if it is on offer.
    pub fn why_not_offered(&self) -> Option<String> {
        let what = match (self.blocked, self.yanked) {
            (true, _) => "is blocked",
            (false, true) => "was yanked",
            (false, false) => return None,
        };
        Some(with_reason(what, self.reason.as_deref()))
    }

    /// Its version, with upstream's tag beside it.
    pub fn version_and_tag(&self) -> String {
        match &self.tag {
            Some(tag) => format!("{} ({tag})", self.version),
            None => self.version.clone(),
        }
    }

    pub fn pinned(&self) -> SkillRef {
        SkillRef {
            version: Some(self.version.clone()),
            ..self.name()
        }
    }
}

/// What a yank came to, given the skill's versions after it: which are gone, and what is live now.
pub fn describe_yank(yanked: &SkillRef, versions: &[Skill]) -> String {
    let named = versions
        .iter()
        .find(|one| Some(&one.version) == yanked.version.as_ref());
    let is_twin = |one: &&Skill| {
        named.is_some_and(|named| {
            named.content_hash == one.content_hash && named.version != one.version
        })
    };
    let twins: Vec<&str> = versions
        .iter()
        .filter(is_twin)
        .map(|one| one.version.as_str())
        .collect();
    let mut notice = format!("{yanked} is no longer offered");
    if !twins.is_empty() {
        notice += &format!(", nor is {}, with the same bytes", twins.join(" or "));
    }
    let Some(live) = versions.iter().find(|one| one.live) else {
        return format!("{notice}. No version is live now.");
    };
    notice += &format!(". {} is live now.", live.version);
    if let Some(rollback) = rollback_from(live, versions) {
        notice += &format!(
            " Earlier, {} rolled back from it, so you may want to yank it too.",
            rollback.by
        );
    }
    notice
}

/// The newest rollback that replaced this version with other content.
pub fn rollback_from<'a>(version: &Skill, versions: &'a [Skill]) -> Option<&'a Decision> {
    versions
        .iter()
        .filter(|other| other.content_hash != version.content_hash)
        .flat_map(|other| &other.decisions)
        .find(|one| one.action == Action::Rollback && one.base.as_ref() == Some(&version.version))
}

impl SkillRef {
    /// The same namespace and version, with another slug.
    pub fn with_slug(&self, slug: &str) -> Self {
        Self {
            slug: slug.into(),
            ..self.clone()
        }
    }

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

/// Whether a skill's source still holds it.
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
            "write it as @NAMESPACE/NAME, such as @github/pdf, \
             or with a version: @github/pdf@1.0.0"
                .into()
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
