//! What people and rules decide about items and versions.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use headwater_core::Time;
use headwater_skill::PackageKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A request to approve, reject or reopen items. It takes all of them or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDecision {
    pub ids: Vec<i64>,
    pub reason: Option<String>,
    /// For each item's id, the version that it was shown against, or `null` for none. An item that
    /// is left out counts as shown against the version that was live when it arrived, if no other
    /// has been live since. An approval against any version but the live one is refused.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bases: BTreeMap<i64, Option<String>>,
    /// For each item's id, the slug that it was shown with. An approval that would give a new skill
    /// another is refused. An item that is left out gets the slug that is its due by then.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub slugs: BTreeMap<i64, String>,
    /// For each item's id, the approved copy that it was shown against. An approval is refused if
    /// that has been yanked since.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub copies: BTreeMap<i64, i64>,
    /// Leave the team's other pending items with the same bytes in the queue.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub alone: bool,
    /// For an approval of plugins: also approve the pending skills that they hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub with_skills: bool,
    /// For a rejection: the items are only duplicates. They are dismissed alone, and nothing is
    /// flagged for being like them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub duplicate: bool,
}

impl NewDecision {
    /// A sentence on the items that an approval named and did not publish, if there are any.
    pub fn describe_waiting(&self, approved: &[Approved]) -> Option<String> {
        let published: BTreeSet<i64> = approved.iter().map(|one| one.id).collect();
        let waiting = BTreeSet::from_iter(self.ids.iter().filter(|id| !published.contains(id)));
        let items = match Vec::from_iter(waiting)[..] {
            [] => return None,
            [only] => format!("item {only}"),
            ref several => format!("{} items", several.len()),
        };
        Some(format!(
            "Your approval of {items} is recorded, and a rule asks for another person's."
        ))
    }
}

/// A request to offer an earlier version's content again.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rollback {
    pub reason: Option<String>,
    /// Refuse if the version is yanked, as it was not when it was shown.
    pub unless_yanked: bool,
}

/// One entry in the history of an item or a version. It is never changed or removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub id: i64,
    pub item: i64,
    pub action: Action,
    /// A user's name, `operator` or `automatic`.
    pub by: String,
    pub at: Time,
    /// Only the team's members see it.
    pub reason: Option<String>,
    /// The version that it was made against.
    pub base: Option<String>,
    /// The version that it published, yanked, blocked or unblocked.
    pub version: Option<String>,
    /// For a rollback, the version whose content it offered again.
    pub restores: Option<String>,
}

/// Who gave an item or a request its outcome, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub by: String,
    /// Left out for those who may not see it.
    pub reason: Option<String>,
}

/// As in `by ann: it calls home`.
impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "by {}", self.by)?;
        self.reason
            .iter()
            .try_for_each(|reason| write!(f, ": {reason}"))
    }
}

/// What a [`Decision`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Approve,
    /// Gave one of several approvals that a rule asks for, and not the last.
    Endorse,
    Reject,
    /// Set a duplicate aside.
    Dismiss,
    Reopen,
    /// Said which skill a conflict is.
    Resolve,
    Yank,
    Rollback,
    Block,
    Unblock,
    Purge,
}

impl Action {
    /// These leave an item's state as it is.
    pub fn is_about_a_block(self) -> bool {
        matches!(self, Self::Block | Self::Unblock | Self::Purge)
    }
}

/// What was done, as words that follow the actor's name: `approved item 3 as 1.0.1`.
impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let item = self.item;
        let version = self.version.as_deref().unwrap_or_default();
        let restores = self.restores.as_deref().unwrap_or_default();
        match self.action {
            Action::Approve => write!(f, "approved item {item} as {version}")?,
            Action::Endorse => write!(f, "endorsed item {item}")?,
            Action::Reject => write!(f, "rejected item {item}")?,
            Action::Dismiss => return write!(f, "dismissed item {item} as a duplicate"),
            Action::Reopen => return write!(f, "reopened item {item}"),
            Action::Resolve => return write!(f, "settled the conflict of item {item}"),
            Action::Yank => return write!(f, "yanked {version}"),
            Action::Block => return write!(f, "blocked {version}"),
            Action::Unblock => return write!(f, "unblocked {version}"),
            Action::Purge => return write!(f, "purged the files of item {item}"),
            Action::Rollback => return write!(f, "rolled back to {restores}, as {version}"),
        }
        match &self.base {
            Some(base) => write!(f, ", against {base}"),
            None => Ok(()),
        }
    }
}

/// The version that an approval published.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Approved {
    /// The review item.
    pub id: i64,
    /// Left out for a skill.
    #[serde(default, skip_serializing_if = "PackageKind::is_skill")]
    pub kind: PackageKind,
    pub namespace: String,
    pub slug: String,
    pub version: String,
}
