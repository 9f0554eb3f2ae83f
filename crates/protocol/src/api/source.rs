use headwater_core::git::ObjectId;
use headwater_core::{Secret, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PackageResult;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AddSources {
    /// `owner/repo`, a URL, or an absolute path. Secret, as a URL may hold credentials.
    pub sources: Vec<Secret>,
    pub namespace: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub id: i64,
    pub source: String,
    pub url: String,
    pub namespace: String,
    pub state: SourceState,
    pub branch: Option<String>,
    pub commit: Option<ObjectId>,
    pub ignore: Vec<String>,
    pub auto_approve: bool,
    /// When a worker may next take it; while one holds it, when that lease ends.
    pub due_at: Option<Time>,
    /// What went wrong in the last run.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceState {
    Enabled,
    Disabled,
    /// No longer listed. Its published skills keep their provenance.
    Removed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SourceDetail {
    #[serde(flatten)]
    pub source: Source,
    /// Why no worker takes it, though it is due.
    pub waits_for: Option<String>,
    /// The latest result for each path.
    pub packages: Vec<PackageResult>,
    /// The latest runs, newest first.
    pub runs: Vec<Run>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourceFilter {
    /// Part of its name.
    pub name: Option<String>,
    /// Only those that wait, or have failed.
    pub troubled: bool,
    /// A source's id.
    pub after: Option<i64>,
    pub limit: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunFilter {
    /// A source's id.
    pub source: Option<i64>,
    /// A run's id.
    pub before: Option<i64>,
    /// 50 by default, and 1,000 at most.
    pub limit: Option<u32>,
}

/// One lease of a source's task.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub id: i64,
    pub source_id: i64,
    pub source: String,
    pub namespace: String,
    /// Packages that it brought. The next three count what became of them in review.
    pub uploaded: u64,
    pub pending: u64,
    pub approved: u64,
    pub rejected: u64,
    pub commit: Option<ObjectId>,
    pub started_at: Time,
    pub finished_at: Option<Time>,
    pub status: RunStatus,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunStatus {
    Running,
    Finished,
    Failed,
    /// It stopped at a limit: a quota, a budget, a backlog or the disk.
    Deferred,
    /// Its lease ran out, or its worker left. The next run goes on from it.
    Interrupted,
    Cancelled,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub enum SourceChange {
    Enable,
    Disable,
    Remove,
    /// Compare every path again, and try failed packages again.
    Rescan {
        /// Follow whichever repository and branch a local path holds now.
        #[serde(default)]
        adopt: bool,
    },
    /// Approve updates that add no finding and no executable, and keep their licence.
    #[strum(to_string = "auto_approve.{on}")]
    AutoApprove {
        on: bool,
    },
    /// Try these failed packages again, and no others.
    Retry {
        paths: Vec<String>,
    },
    Ignore {
        paths: Vec<String>,
    },
    Unignore {
        paths: Vec<String>,
    },
}
