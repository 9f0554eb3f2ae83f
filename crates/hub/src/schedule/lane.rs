//! Tasks queue in lanes, so that a claim can pass over a whole kind of work without reading it.

use headwater_protocol::api::RuleKind;
use headwater_protocol::work::{ANONYMOUS, WorkerInfo};
use headwater_store::{Value, row, text_column};
use serde::Deserialize;
use strum::VariantArray;

/// What a task does, in order of priority. Leads come before the rule that would find more.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display, VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Work {
    Github,
    Git,
    /// Never due, as it is read when it is sent.
    Upload,
    Local,
    RepoLead,
    RepoRule,
    OwnerLead,
    OwnerRule,
    SearchLead,
    SearchRule,
    CodeSearchRule,
}

text_column!(Work);

/// The tasks of one kind of work, for the platform or for the teams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Lane {
    pub work: Work,
    /// Whether it is `@github`'s, which a pause stops.
    pub is_platform: bool,
}

impl Work {
    /// Reading a repository that is followed.
    pub const REPOSITORIES: [Self; 3] = [Self::Github, Self::Git, Self::Local];

    /// Reading a lead that this kind of rule found.
    pub fn of_lead(rule: RuleKind) -> Self {
        match rule {
            RuleKind::Repo => Self::RepoLead,
            RuleKind::Owner => Self::OwnerLead,
            RuleKind::Search => Self::SearchLead,
        }
    }

    /// Whether it is for a source that is followed, and not for a lead or a rule.
    pub fn is_followed(self) -> bool {
        self <= Self::Local
    }

    pub fn is_lead(self) -> bool {
        matches!(self, Self::RepoLead | Self::OwnerLead | Self::SearchLead)
    }

    /// Followed sources are all equal, wherever they are.
    pub fn priority(self) -> Self {
        self.max(Self::Local)
    }

    /// The GitHub quota that it cannot do without.
    pub fn bucket(self) -> Option<&'static str> {
        match self {
            Self::Git | Self::Upload | Self::Local => None,
            Self::SearchRule => Some("search"),
            Self::CodeSearchRule => Some("code_search"),
            _ => Some("core"),
        }
    }

    pub fn suits(self, worker: &WorkerInfo) -> bool {
        match self {
            Self::Local => worker.reads_local_paths,
            Self::CodeSearchRule => worker.pool != ANONYMOUS,
            _ => true,
        }
    }
}

impl Lane {
    pub fn all() -> impl Iterator<Item = Self> {
        let both = |&work| [true, false].map(|is_platform| Self { work, is_platform });
        Work::VARIANTS.iter().flat_map(both)
    }

    /// For `WITH lanes (work, is_platform) AS (VALUES {rows})`.
    pub fn row(self) -> Vec<Value> {
        row![self.work, self.is_platform]
    }
}
