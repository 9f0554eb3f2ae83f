//! Tasks queue in lanes, so that a claim can pass over a whole kind of work without reading it.

use headwater_protocol::work::{ANONYMOUS, WorkerInfo};
use headwater_store::text_column;
use serde::Deserialize;
use strum::VariantArray;

/// In order of priority. Within a class, leads come before the rule that would find more.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Work {
    Github,
    Git,
    /// Never due: it is read when it is sent.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct Lane {
    pub work: Work,
    /// Whether it is `@github`'s, which a pause stops.
    pub is_platform: bool,
}

impl Work {
    /// Registered sources are one class, wherever they are.
    pub fn priority(self) -> Self {
        self.max(Self::Local)
    }

    /// The GitHub allowance that it cannot do without.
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
        Work::VARIANTS
            .iter()
            .flat_map(|&work| [true, false].map(|is_platform| Self { work, is_platform }))
    }
}
