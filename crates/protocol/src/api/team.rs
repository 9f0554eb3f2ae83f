use serde::{Deserialize, Serialize};

/// A namespace.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Team {
    pub name: String,
    /// Whether everyone sees its published skills, or only its members.
    pub public: bool,
}

/// Each role may do all that the ones before it may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    /// Sees and installs.
    Member,
    /// Decides what is published.
    Reviewer,
    /// Runs its sources and its membership.
    Owner,
}
