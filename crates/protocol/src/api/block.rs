//! Taking bytes back from everywhere.

use std::fmt;
use std::str::FromStr;

use headwater_core::{Digest, Time, excerpt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SkillRef;
use crate::{Error, ErrorKind};

/// What is to be blocked, unblocked or purged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BlockTarget {
    /// One version, or else the whole skill.
    Skill(SkillRef),
    /// A content hash, or the digest of an archive.
    Content(Digest),
    Source(i64),
    Item(i64),
    /// Whatever this block holds.
    Block(i64),
}

/// A request to block, unblock or purge something, or to see what that would reach.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TakeBack {
    /// `@NS/SLUG`, `@NS/SLUG@VERSION`, a content hash, `source:ID`, `item:ID` or `block:ID`.
    pub target: String,
    /// The one team that it is about. Without it, a super admin means the whole hub.
    pub namespace: Option<String>,
    /// Whoever has the skill will see the reason for a block or a purge.
    pub reason: Option<String>,
    /// The `digest` of the reach that was shown. The request is refused if it has another now.
    pub shown: Option<Digest>,
    /// For unblocking: take these bytes out of wider blocks too.
    #[serde(default)]
    pub force: bool,
}

/// All that holds the bytes of a target.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BlockReach {
    /// The target, in words.
    pub subject: String,
    /// `None` for the whole hub.
    pub namespace: Option<String>,
    pub contents: Vec<Digest>,
    pub versions: Vec<ReachedVersion>,
    /// Those that await review.
    pub items: Vec<ReachedItem>,
    /// For a team's block: its collections that hold another team's skill with these bytes.
    pub collections: Vec<String>,
    /// Whether nothing that arrives there later can be approved either.
    pub is_standing: bool,
    /// Whether it is one team's block of what another team publishes.
    pub is_foreign: bool,
    /// Published versions that are only near. They stay on offer, and each gets an alert.
    pub near: Vec<String>,
    /// For a purge: other items of the same skill or path, and near copies, which may hold the secret too.
    pub related: Vec<ReachedItem>,
    /// Changes whenever the contents, versions or items do.
    pub digest: Digest,
}

/// A version in a [`BlockReach`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReachedVersion {
    /// `@namespace/slug@version`.
    pub skill: String,
    pub source: String,
    /// Whether it is live, before the change.
    pub live: bool,
    /// If it is live: the version that takes its place.
    pub successor: Option<String>,
    /// How often it was fetched, as far back as that is kept.
    pub fetches: u64,
}

/// A review item in a [`BlockReach`].
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReachedItem {
    pub id: i64,
    pub namespace: String,
    pub source: String,
    pub path: String,
}

/// A block that stands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Block {
    pub id: i64,
    pub subject: String,
    /// `None` for the whole hub.
    pub namespace: Option<String>,
    pub by: String,
    pub at: Time,
    pub reason: String,
    /// Whether its bytes were erased, so that it cannot be lifted.
    pub purged: bool,
}

/// What unblocking came to.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unblocked {
    pub subject: String,
    /// The blocks that were lifted, or that gave up some bytes.
    pub lifted: Vec<i64>,
    /// The versions that are no longer blocked, as `@namespace/slug@version`.
    pub versions: Vec<String>,
    /// The other blocks that still hold some of the bytes.
    pub remaining: Vec<Block>,
}

impl BlockReach {
    /// As in `2 versions and 1 item that awaits review`.
    pub fn summary(&self) -> String {
        let versions = match self.versions.len() {
            0 => "no version".into(),
            1 => "1 version".into(),
            many => format!("{many} versions"),
        };
        match self.items.len() {
            0 => format!("{versions} and nothing that awaits review"),
            1 => format!("{versions} and 1 item that awaits review"),
            many => format!("{versions} and {many} items that await review"),
        }
    }

    /// A sentence that begins with `verb`, such as `Blocked`.
    pub fn outcome(&self, verb: &str) -> String {
        let (subject, scope, summary) = (&self.subject, self.scope(), self.summary());
        format!("{verb} {subject} {scope}: {summary}.")
    }

    pub fn scope(&self) -> String {
        scope_of(self.namespace.as_deref())
    }

    /// What the lists do not show.
    pub fn caveat(&self) -> Option<String> {
        match &self.namespace {
            Some(team) if self.is_foreign => Some(format!(
                "Anyone can still install it by its name. It stays out of the collections of \
                 @{team}, and fails `headwater verify --namespace {team}`."
            )),
            _ if self.is_standing => {
                Some("Nothing that arrives there later can be approved.".into())
            }
            _ => None,
        }
    }
}

impl Block {
    pub fn scope(&self) -> String {
        scope_of(self.namespace.as_deref())
    }
}

/// Where a block counts, as words that follow `blocked`.
pub fn scope_of(namespace: Option<&str>) -> String {
    match namespace {
        Some(team) => format!("in @{team} only"),
        None => "on the whole hub".into(),
    }
}

impl ReachedVersion {
    /// As `@namespace/slug@version`.
    pub fn successor_name(&self) -> Option<String> {
        let (skill, _) = self.skill.rsplit_once('@')?;
        Some(format!("{skill}@{}", self.successor.as_ref()?))
    }

    /// What a block means for those who name no version.
    pub fn consequence(&self) -> String {
        match &self.successor {
            Some(version) => format!("live; {version} takes its place"),
            None if self.live => "live; no version takes its place".into(),
            None => "not live".into(),
        }
    }
}

impl fmt::Display for Unblocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = &self.subject;
        match (&self.lifted[..], self.versions.len()) {
            ([], _) => write!(
                f,
                "Nothing was changed, as no such block of {subject} stands."
            )?,
            (_, 0) => write!(f, "Unblocked {subject}.")?,
            (_, 1) => write!(f, "Unblocked {subject}, which frees 1 version.")?,
            (_, many) => write!(f, "Unblocked {subject}, which frees {many} versions.")?,
        }
        self.remaining.iter().try_for_each(|block| {
            let (id, scope) = (block.id, block.scope());
            write!(f, " Block {id} still holds some of it {scope}.")
        })
    }
}

impl FromStr for BlockTarget {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let id_after = |start| text.strip_prefix(start)?.parse().ok();
        let hash = text.strip_prefix("sha256:").unwrap_or(text);
        let parsed = None
            .or_else(|| text.parse().ok().map(Self::Skill))
            .or_else(|| hash.parse().ok().map(Self::Content))
            .or_else(|| id_after("source:").map(Self::Source))
            .or_else(|| id_after("item:").map(Self::Item))
            .or_else(|| id_after("block:").map(Self::Block));
        parsed.ok_or_else(|| {
            ErrorKind::Invalid
                .error(format!("`{}` names no skill and no content", excerpt(text)))
                .hint("Write @NS/SLUG, @NS/SLUG@VERSION, or all 64 digits of a content hash")
        })
    }
}

impl fmt::Display for BlockTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skill(name) => name.fmt(f),
            Self::Content(hash) => hash.fmt(f),
            Self::Source(id) => write!(f, "source:{id}"),
            Self::Item(id) => write!(f, "item:{id}"),
            Self::Block(id) => write!(f, "block:{id}"),
        }
    }
}
