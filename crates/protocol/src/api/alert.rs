//! What comes to light about a version after it was published.

use headwater_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A reason to look at a published version again. The version stays on offer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    pub id: i64,
    pub at: Time,
    pub kind: AlertKind,
    /// `@namespace/slug@version`.
    pub skill: String,
    /// The review item that has its files and findings.
    pub item: i64,
    /// Completes a sentence about the version.
    pub message: String,
}

/// What raised an [`Alert`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    NewFinding,
    NearBlocked,
}

/// A reviewer's word that these alerts call for nothing more.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClearAlerts {
    pub ids: Vec<i64>,
    pub reason: Option<String>,
}

/// Which live and pending contents to analyse again. The default is all of the caller's teams'.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rescan {
    pub namespace: Option<String>,
    /// Only this skill, as `@namespace/slug`.
    pub skill: Option<String>,
}

/// How far the rescans in the caller's teams have come.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RescanProgress {
    /// How many contents have not been tried yet.
    pub waiting: u64,
    /// How many have failed, and will be tried again.
    pub failing: u64,
    /// Why one of those failed.
    pub error: Option<String>,
}
