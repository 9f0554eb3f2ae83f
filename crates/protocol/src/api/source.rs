use headwater_core::git::ObjectId;
use headwater_core::{Reference, Secret, Time};
use headwater_skill::plugin::Sighting;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PackageResult;

/// A request to follow repositories, or to sync them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AddSources {
    /// `owner/repo`, a URL, or an absolute path, each perhaps with a ref or a folder in it. Secret,
    /// as a URL may hold credentials.
    pub sources: Vec<Secret>,
    pub namespace: Option<String>,
    /// A branch, a tag, a commit, or a pattern of tags. `HEAD` is the default branch.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// Folders or globs to follow. A source that is there already gains them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// Follow their plugins too. A source that does so already goes on without this.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub plugins: bool,
}

/// Somewhere that skills come from: a repository, a folder, or a team's uploads.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub id: i64,
    pub source: String,
    pub url: String,
    pub namespace: String,
    pub state: SourceState,
    /// What it follows. `HEAD` is the default branch.
    #[serde(rename = "ref")]
    pub reference: Reference,
    /// The paths that it follows; all, if there are none.
    pub only: Vec<String>,
    /// Whether it yields its plugins too.
    #[serde(default)]
    pub plugins: bool,
    /// What it has of plugins, if it does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfollowed_plugins: Option<Sighting>,
    /// The branch or the tag that its ref meant when it was last checked.
    pub branch: Option<String>,
    pub tag: Option<String>,
    pub commit: Option<ObjectId>,
    pub ignore: Vec<String>,
    pub auto_approve: bool,
    /// When a worker may next take it; while one holds it, when that lease ends.
    pub due_at: Option<Time>,
    pub health: Health,
    /// How many of its packages failed at the commit that was last read.
    pub failed: u64,
    /// What went wrong in the last run, or with its packages.
    pub reason: Option<String>,
    /// Only in the reply to adding it: where it differs from what the request may have meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Source {
    pub fn label(&self) -> String {
        source_label(&self.source, &self.reference)
    }
}

/// A source's name with its ref, as people type it: `acme/skills@v*`.
pub fn source_label(name: &str, reference: &Reference) -> String {
    match reference {
        Reference::DefaultBranch => name.into(),
        Reference::Commit(commit) => format!("{name}@{commit:.8}"),
        _ => format!("{name}@{reference}"),
    }
}

/// How a source is doing, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// It is disabled or removed.
    #[strum(to_string = "not followed")]
    Off,
    /// A worker or the intake is busy with it.
    #[strum(to_string = "being read")]
    Reading,
    /// It was asked for, or its time has come, and no worker has taken it yet.
    #[strum(to_string = "due")]
    Due,
    /// It waits for a quota, a backlog, disk or a retry.
    #[strum(to_string = "waiting")]
    Waiting,
    /// It cannot be read, or some of its packages failed.
    #[strum(to_string = "failing")]
    Failing,
    /// All of its latest commit has arrived.
    #[strum(to_string = "up to date")]
    UpToDate,
}

/// Whether a source is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceState {
    Enabled,
    Disabled,
    /// No longer listed. Its published skills keep their provenance.
    Removed,
}

/// A source with its paths and its latest runs.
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

/// Which sources to list.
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

/// Which runs to list.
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
    /// Packages that failed in it, or when they were verified.
    pub failed: u64,
    pub commit: Option<ObjectId>,
    pub started_at: Time,
    pub finished_at: Option<Time>,
    pub status: RunStatus,
    pub reason: Option<String>,
}

impl Run {
    /// Its status in a word. One that finished, though packages of it failed, is `partial`.
    pub fn outcome(&self) -> String {
        match self.status {
            RunStatus::Finished if self.failed > 0 => "partial".into(),
            status => status.to_string(),
        }
    }
}

/// How a run ended, if it has.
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

/// A request to change a source or a discovery rule.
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
    /// Approve updates that add no finding, capability, script or risky passage.
    #[strum(to_string = "auto_approve.{on}")]
    AutoApprove {
        on: bool,
    },
    /// Follow another ref, or other paths. Its skills stay the same skills.
    Set {
        #[serde(rename = "ref", default)]
        reference: Option<String>,
        /// These take the place of its paths. None, or `.`, means all.
        #[serde(default)]
        only: Option<Vec<String>>,
        /// Whether it is to yield its plugins too.
        #[serde(default)]
        plugins: Option<bool>,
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
