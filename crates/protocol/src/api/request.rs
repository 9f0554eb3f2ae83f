//! Skills that people ask for, before anyone has approved them.

use std::fmt;

use headwater_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{SearchFilter, Verdict};

/// How many requests one page lists.
pub const REQUESTS_AT_ONCE: u32 = 50;

/// Which skills that await review to look for.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UnapprovedFilter {
    /// Words to look for in its name and its description.
    pub q: String,
    pub namespace: Option<String>,
    /// A source's name.
    pub source: Option<String>,
}

/// A skill that awaits review. It has none of the skill's own text, not even its description.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Unapproved {
    pub item: i64,
    /// Its name, as a slug.
    pub name: String,
    pub namespace: String,
    pub source: String,
    pub path: String,
    /// Whether the caller has asked for it.
    pub requested: bool,
}

/// A wish for one item, or for all or some of a repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewRequest {
    /// A repository, as people paste it.
    pub address: Option<String>,
    /// One of its skills, by name.
    pub skill: Option<String>,
    /// In place of those two.
    pub item: Option<i64>,
    pub reason: Option<String>,
}

/// What someone asked for, and what has come of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub id: i64,
    pub by: String,
    pub at: Time,
    pub reason: String,
    pub repository: String,
    /// As it was given, perhaps with a ref or a folder.
    pub address: String,
    /// A skill's name or its path. `None` for every skill.
    pub skill: Option<String>,
    pub state: RequestState,
    /// Who agreed or declined to follow the repository.
    pub answer: Option<Verdict>,
    /// What keeps it from getting further, or why there is nothing to get.
    pub note: Option<String>,
    /// The first 100 skills that it covers, those that have been decided first.
    pub outcomes: Vec<RequestedSkill>,
}

/// How far a request has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RequestState {
    /// The hub does not follow its repository, and an owner must agree to that.
    Proposed,
    Declined,
    /// The hub follows its repository, and nothing has arrived yet.
    Fetching,
    /// It awaits review.
    Pending,
    /// Nothing of it awaits review, and something was approved.
    Approved,
    Rejected,
    Yanked,
    /// Its source does not have it.
    Missing,
    Withdrawn,
}

/// One skill that a request covers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RequestedSkill {
    pub name: String,
    pub path: String,
    pub state: RequestState,
    /// `@namespace/slug`, once it is published.
    pub skill: Option<String>,
    pub decided: Option<Verdict>,
}

/// Someone's reason for wanting an item.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Wish {
    pub request: i64,
    pub by: String,
    pub reason: String,
}

/// Whose requests to list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RequestFilter {
    /// Those that the caller may agree to, in place of the caller's own.
    pub proposed: bool,
    /// A request's id. The list has the 50 before it, the newest first.
    pub before: Option<i64>,
}

/// An owner's answer to a request for a repository that the hub does not follow.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// Which team is to follow it. A super admin may leave that to the hub.
    pub namespace: Option<String>,
    /// The requester sees it.
    pub reason: Option<String>,
}

impl UnapprovedFilter {
    /// The same search as one of published skills, if it is to be shown beside that.
    pub fn beside(search: &SearchFilter) -> Option<Self> {
        let is_first_page = search.page.is_none_or(|page| page == 1);
        (is_first_page && search.collection.is_none()).then(|| Self {
            q: search.q.clone(),
            namespace: search.namespace.clone(),
            source: search.source.clone(),
        })
    }
}

/// What was asked for, as in `pdf of acme/skills`.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.skill
            .iter()
            .try_for_each(|skill| write!(f, "{skill} of "))?;
        f.write_str(&self.repository)
    }
}

impl RequestState {
    /// Whether more is to come of it.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Proposed | Self::Fetching | Self::Pending)
    }

    /// Words for the requester.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Proposed => "it is fetched once an owner agrees",
            Self::Declined => "an owner has turned it down",
            Self::Fetching => "it is being fetched",
            Self::Pending => "it is among the first in the review queue",
            Self::Approved => "it can be installed",
            Self::Rejected => "a reviewer or a rule has refused it",
            Self::Yanked => "it was approved, and then taken back",
            Self::Missing => "its source has no such skill that can be reviewed",
            Self::Withdrawn => "whoever asked has taken it back",
        }
    }
}
