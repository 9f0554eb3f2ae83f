//! A manifest's first line: what was observed, when, and how completely.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Instant, Interval};

pub(crate) const FORMAT: &str = "knowledge-source-manifest-v1";

/// What a snapshot says of itself. The fields are in the order that the format writes them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub(crate) format: String,
    pub source: Source,
    pub coverage: Coverage,
    pub observed_at: Instant,
    pub item_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watermark: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
}

/// What was observed: a kind of source, and a stable key within that kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Source {
    pub provider: String,
    pub key: String,
}

/// The interval that a snapshot is of, and how much of it the snapshot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    #[serde(flatten)]
    pub interval: Interval,
    pub completeness: Completeness,
}

/// Whether a snapshot holds every item of its interval. Only `Complete` proves a deletion.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Completeness {
    Complete,
    Partial,
    Unknown,
}

/// Which of a source's items a reader could see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Scope {
    /// The reader leaves nothing out.
    All,
    WithThreads,
    WithoutThreads,
    /// From another tool. It is comparable only with itself.
    #[serde(untagged)]
    Other(serde_json::Value),
}

impl Header {
    /// Where an absence proves a deletion. Nothing is known of the time after the observation.
    pub fn proven(&self) -> Option<Interval> {
        let Coverage {
            interval,
            completeness,
        } = self.coverage;
        let until_observed = Interval {
            end: self.observed_at,
            ..interval
        };
        interval
            .overlap(&until_observed)
            .filter(|_| completeness == Completeness::Complete)
    }

    /// Whether this observation could see all that `other` could.
    pub(crate) fn sees_as_much_as(&self, other: &Self) -> bool {
        match (&self.scope, &other.scope) {
            (own, others) if own == others => true,
            (_, Some(Scope::Other(_))) => false,
            (Some(Scope::All | Scope::WithThreads), _) => true,
            // With no scope recorded, threads may have been on or off.
            (None, others) => *others != Some(Scope::WithThreads),
            _ => false,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.key, self.provider)
    }
}
