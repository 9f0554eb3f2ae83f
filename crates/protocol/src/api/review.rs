use headwater_core::git::ObjectId;
use headwater_core::{Digest, Reference, Time};
use headwater_skill::{
    Additions, Capabilities, File, Finding, LicenceOrigin, LicenceTerms, PackageKind, has_high,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Decision, InnerSkill, NameHolder, ReviewState, Ruling, SimilarItem, SkillRef, Then, Wish,
};

/// A content, offered at a source's path for review. Its id names that content for ever.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewItem {
    pub id: i64,
    pub kind: PackageKind,
    pub state: ReviewState,
    pub namespace: String,
    pub source: String,
    pub source_id: i64,
    /// What its source follows.
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub path: String,
    pub commit: ObjectId,
    /// The first of upstream's tags that was seen to hold this content.
    pub tag: Option<String>,
    pub name: String,
    /// What it would be published as if it were approved now, the skill that it updates, or the one
    /// that it became. `None` if it was closed without being published.
    pub slug: Option<String>,
    /// For a new plugin whose own skill has its name: marketplaces would serve it under that name,
    /// in place of the skill alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plain_name: Option<String>,
    /// An earlier source that has not been read yet, and may have the better claim to `slug`.
    /// Approving it must then name the slug.
    pub unread_source: Option<String>,
    pub description: String,
    pub content_hash: Digest,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub capabilities: Capabilities,
    /// For an update, what it has that its base lacks.
    pub adds: Option<Additions>,
    /// While it is open: up to 10 items that are equal or near to it, the closest first. The
    /// closest that was approved and the closest that was refused are always among them.
    pub copies: Vec<SimilarItem>,
    /// Whether one of those was rejected or yanked since its base was approved, or `like_blocked`.
    pub like_refused: bool,
    /// Whether it is near something that was blocked since then.
    pub like_blocked: bool,
    /// Why its bytes, its skill or its source are blocked. It cannot be approved until that ends.
    pub block_reason: Option<String>,
    /// Whether its files were erased.
    pub purged: bool,
    /// How many people have asked for it.
    pub requests: u64,
    /// While it is open: what the first rule that matches it says.
    pub ruling: Option<Ruling>,
    /// Who has approved it so far, where a rule asks for several people.
    pub endorsed_by: Vec<String>,
    /// Whether a rule keeps the caller from approving it, or from doing so a second time.
    pub needs_another: bool,
    /// An SPDX expression; `None` if the terms are unknown.
    pub licence: Option<String>,
    pub terms: LicenceTerms,
    pub licence_from: Option<LicenceOrigin>,
    /// Its base: the live version, which this would follow and is shown against.
    pub updates: Option<String>,
    /// Whether its base has changed since it arrived. Approving it must then name the base.
    pub base_changed: bool,
    /// Whether it is open, and its bytes stand yanked in its team under another name.
    pub was_yanked: bool,
    /// Who uploaded it. `None` if it was collected from a repository.
    pub submitted_by: Option<String>,
    /// For a conflict, the published skills that it may be.
    pub candidates: Vec<Candidate>,
    pub created_at: Time,
}

/// A published skill that an item in conflict may be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    pub slug: String,
    /// Where it used to be.
    pub path: String,
}

/// A request to settle a conflict.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolution {
    /// The slug or old path of the skill that the item continues. Without it, both are kept.
    pub same_as: Option<String>,
    pub reason: Option<String>,
}

/// Which open items to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewFilter {
    pub namespace: Option<String>,
    /// A source's name.
    pub source: Option<String>,
    /// A source's id, as one repository can be followed at several refs.
    pub source_id: Option<i64>,
    /// Part of the skill's name.
    pub name: Option<String>,
    pub only: Option<Only>,
    /// An item's id. Requested items come first, and then the others, each by id.
    pub after: Option<i64>,
    pub limit: Option<u32>,
}

/// A kind of open item.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Only {
    New,
    Updates,
    Conflicts,
    Flagged,
    Unflagged,
    Requested,
    Endorsed,
    Plugins,
    Skills,
}

/// What makes approving an item need a reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Doubt {
    #[strum(to_string = "bytes that were yanked")]
    Yanked,
    #[strum(to_string = "a high finding")]
    HighFinding,
    #[strum(to_string = "a near copy that is blocked")]
    BlockedCopy,
    #[strum(to_string = "a copy that was rejected or yanked")]
    RefusedCopy,
    #[strum(to_string = "proprietary terms")]
    Proprietary,
    #[strum(to_string = "no known licence")]
    UnknownLicence,
}

/// Why an item is passed over when a reviewer takes the whole queue at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LeftOut {
    Blocked,
    /// It cannot be approved until it is resolved.
    Conflict,
    /// It has a high finding or a refused copy, so the reviewer must ask for it.
    Flagged,
    /// It is a plugin in which something new runs by itself, so the reviewer must ask for it.
    Runs,
    /// A rule rejects it, or asks for someone else.
    Ruled,
    /// Its base has changed, or its bytes were yanked, so someone must open it.
    MustBeRead,
    /// An earlier source that has not been read yet may offer its name.
    NameInDoubt,
}

impl ReviewItem {
    /// Its source's name, with the tag that brought it, or else the ref that the source follows.
    pub fn origin(&self) -> String {
        match &self.tag {
            Some(tag) => format!("{}@{tag}", self.source),
            None => super::source_label(&self.source, &self.reference),
        }
    }

    /// Whether it has a high finding, or a copy that was refused.
    pub fn is_flagged(&self) -> bool {
        has_high(&self.findings) || self.like_refused
    }

    /// A sentence on why it is `like_refused`, without its stop.
    pub fn likeness_warning(&self) -> Option<&'static str> {
        if self.like_blocked {
            return Some("It is near something that is blocked");
        }
        self.like_refused.then_some(match self.kind {
            PackageKind::Skill => "It is like something that was rejected or yanked",
            PackageKind::Plugin => "It holds or is like something that was rejected or yanked",
        })
    }

    pub fn licence_label(&self) -> &str {
        self.terms.label(self.licence.as_deref())
    }

    /// The approved copy that a new skill is shown against.
    pub fn closest_approved(&self) -> Option<&SimilarItem> {
        let mut copies = self.copies.iter().filter(|_| self.updates.is_none());
        copies.find(|copy| copy.state == ReviewState::Approved)
    }

    /// A few words each for a list: what it adds, what it is like, and what a rule will do.
    pub fn remarks(&self) -> Vec<String> {
        let adds = self.adds.as_ref().map(|adds| format!("adds {adds}"));
        let ruling = self.ruling.as_ref().and_then(|ruling| match ruling.then {
            Then::Wait { until } => Some(format!("waits until {until}")),
            Then::Review {
                approvals: Some(people @ 2..),
            } => Some(format!("needs {people} people")),
            _ => None,
        });
        let kind = match self.capabilities.runs.len() {
            _ if self.kind.is_skill() => None,
            0 => Some("plugin".into()),
            1 => Some("plugin, in which 1 thing runs by itself".into()),
            many => Some(format!("plugin, in which {many} things run by themselves")),
        };
        let is_unpinned = self
            .capabilities
            .runs
            .iter()
            .any(|run| run.unpinned.is_some());
        let unpinned = is_unpinned.then(|| "fetches unpinned code".into());
        [kind, unpinned, adds, self.likeness(), ruling]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Of its closest copy, as in `equal to approved item 12`.
    fn likeness(&self) -> Option<String> {
        let refused = self
            .copies
            .iter()
            .find(|copy| self.like_refused && copy.state.is_refused());
        let copy = refused
            .or(self.closest_approved())
            .or(self.copies.first())?;
        let of = if copy.is_equal() { "to" } else { "in" };
        Some(format!(
            "{} {of} {} item {}",
            copy.closeness(),
            copy.state,
            copy.item
        ))
    }

    /// Why approving it needs a reason, if it does. Of several, this is the gravest.
    pub fn doubt(&self) -> Option<Doubt> {
        match self.terms {
            _ if self.was_yanked => Some(Doubt::Yanked),
            _ if has_high(&self.findings) => Some(Doubt::HighFinding),
            _ if self.like_blocked => Some(Doubt::BlockedCopy),
            _ if self.like_refused => Some(Doubt::RefusedCopy),
            LicenceTerms::Known => None,
            LicenceTerms::Proprietary => Some(Doubt::Proprietary),
            LicenceTerms::Unrecognised | LicenceTerms::None => Some(Doubt::UnknownLicence),
        }
    }

    /// The skill that it is or would be, as `@namespace/slug`.
    pub fn skill(&self) -> Option<SkillRef> {
        Some(SkillRef {
            namespace: self.namespace.clone(),
            slug: self.slug.clone()?,
            version: None,
        })
    }

    /// A few words for a list, if someone must open it before it is approved.
    pub fn caution(&self) -> Option<&'static str> {
        if self.block_reason.is_some() {
            Some("blocked")
        } else if self.was_yanked {
            Some("yanked before")
        } else if self.base_changed {
            Some("base changed")
        } else if self.unread_source.is_some() {
            Some("name in doubt")
        } else if self.like_blocked {
            Some("near blocked")
        } else if self.like_refused {
            Some("copy refused")
        } else if !self.endorsed_by.is_empty() {
            Some("endorsed")
        } else {
            None
        }
    }

    /// Why `approve --all` and the queue's "Select unflagged" leave it out, if they do.
    pub fn left_out_of_all(&self) -> Option<LeftOut> {
        let then = self.ruling.as_ref().map(|ruling| &ruling.then);
        if self.block_reason.is_some() {
            Some(LeftOut::Blocked)
        } else if self.state == ReviewState::Conflict {
            Some(LeftOut::Conflict)
        } else if self.needs_another || matches!(then, Some(Then::Reject { .. })) {
            Some(LeftOut::Ruled)
        } else if self.was_yanked || self.base_changed {
            Some(LeftOut::MustBeRead)
        } else if self.unread_source.is_some() {
            Some(LeftOut::NameInDoubt)
        } else if self.is_flagged() {
            Some(LeftOut::Flagged)
        } else if self.capabilities.runs.iter().any(|run| run.new) {
            Some(LeftOut::Runs)
        } else {
            None
        }
    }
}

/// An item with its files and its history.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewDetail {
    #[serde(flatten)]
    pub item: ReviewItem,
    pub files: Vec<File>,
    /// The text of `SKILL.md`, or else of a plugin's `README.md`.
    pub manifest: String,
    /// Every decision about this content at this path, oldest first.
    pub decisions: Vec<Decision>,
    /// While it is open: the rejections, yanks and rollbacks, in the caller's teams, of content
    /// that it is or goes on from, and that nobody has accepted since.
    pub refusals: Vec<Decision>,
    /// Why people want it.
    pub wishes: Vec<Wish>,
    /// The pending items that approving it would publish too.
    pub equal: Vec<i64>,
    /// For a plugin: the skills in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<InnerSkill>,
    /// The pending items among them that an approval `with_skills` would publish too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with_skills: Vec<i64>,
    /// While it is open: why its slug is not its plain name.
    pub name_holder: Option<NameHolder>,
    /// The version that its diff is against. For a closed item, that is the one it had then.
    pub base: Option<String>,
    /// When it reached its present state. The next two say by whose decision, and why.
    pub decided_at: Option<Time>,
    pub decided_by: Option<String>,
    pub reason: Option<String>,
}

/// What an item's files are compared with, in place of its base.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DiffOptions {
    /// Only this file, however long.
    pub file: Option<String>,
    /// An approved item that the caller may see, such as one of its `copies`.
    pub against: Option<i64>,
    /// Nothing, so that every line shows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub whole: bool,
}

impl DiffOptions {
    /// Unless they say otherwise, a new skill is shown against its closest approved copy.
    pub fn or_closest_copy_of(mut self, item: &ReviewItem) -> Self {
        let closest = item.closest_approved().map(|copy| copy.item);
        self.against = self.against.or(closest).filter(|_| !self.whole);
        self
    }
}
