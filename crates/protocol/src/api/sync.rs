use headwater_core::git::ObjectId;
use headwater_core::{Reference, Time};
use headwater_skill::PackageKind;
use headwater_skill::plugin::Sighting;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A request to bring sources up to date, which can be followed by its id.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SyncStarted {
    pub id: String,
    /// The sources that the request registered.
    pub created: Vec<i64>,
    /// Where a source differs from what the request may have meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// How far a sync has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SyncProgress {
    /// Sources that a worker or the intake is busy with, or soon will be.
    pub active: u64,
    /// Sources with work to do that no worker can take now.
    pub stalled: u64,
    pub packages_done: u64,
    pub packages_left: u64,
}

/// What became of a sync.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SyncReport {
    pub sources: Vec<SourceResult>,
    /// The discovery rules that were due.
    pub discovery: Vec<super::Rule>,
    /// Leads that could not be looked at yet.
    pub waiting_leads: u64,
}

/// What a sync did for one source.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SourceResult {
    pub id: i64,
    pub source: String,
    pub namespace: String,
    #[serde(rename = "ref")]
    pub reference: Reference,
    /// The tag that its ref means now.
    pub tag: Option<String>,
    pub commit: Option<ObjectId>,
    pub status: SyncStatus,
    pub reason: Option<String>,
    pub retry_at: Option<Time>,
    /// Worth knowing, though nothing went wrong.
    pub note: Option<String>,
    pub packages: Vec<PackageResult>,
    /// What it has of plugins, if it does not follow them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfollowed_plugins: Option<Sighting>,
}

/// How a sync of one source ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SyncStatus {
    Complete,
    Partial,
    Deferred,
    Failed,
}

/// What became of one path of a source.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PackageResult {
    /// Left out for a skill.
    #[serde(default, skip_serializing_if = "PackageKind::is_skill")]
    pub kind: PackageKind,
    /// A plugin that an entry of a marketplace defines has `#NAME` after it.
    pub path: String,
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub retry_at: Option<Time>,
}

impl PackageResult {
    /// Its path, after its kind if it is not a skill.
    pub fn label(&self) -> String {
        match self.kind {
            PackageKind::Skill => self.path.clone(),
            PackageKind::Plugin => format!("plugin {}", self.path),
        }
    }
}

/// What became of a package, in a word.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    New,
    Changed,
    Unchanged,
    Moved,
    Missing,
    Skipped,
    Deferred,
    Failed,
}
