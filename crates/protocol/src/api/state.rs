use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where an item stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReviewState {
    Pending,
    /// It may be a skill that is published already. Someone must say which.
    Conflict,
    Approved,
    /// Approved, and no longer offered.
    Yanked,
    /// Only a copy is shown so: it was approved, and its version is blocked.
    Blocked,
    Rejected,
    /// Set aside as a duplicate. That says nothing against its bytes.
    Dismissed,
    /// Upstream has newer content.
    Superseded,
    /// Upstream took the change back, or the package is gone, failing or ignored.
    Withdrawn,
    /// Rejected, and then put up for review again under a new id.
    Reopened,
}

impl ReviewState {
    /// Whether the item awaits a decision.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Conflict)
    }

    /// Whether a decision stands against its bytes.
    pub fn is_refused(self) -> bool {
        matches!(self, Self::Rejected | Self::Yanked)
    }

    /// Whether a decision has turned it down, and can be lifted.
    pub fn is_turned_down(self) -> bool {
        matches!(self, Self::Rejected | Self::Dismissed)
    }

    /// Whether a decision about the item gave it this state.
    pub fn is_decided(self) -> bool {
        !self.is_open() && !matches!(self, Self::Superseded | Self::Withdrawn)
    }
}
