use headwater_core::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::work::Quota;

/// What is running, what waits, why, and until when.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub state: PlatformState,
    pub workers: Vec<WorkerStatus>,
    pub running: Vec<ActiveRun>,
    /// Ended against their workers' will, and not yet known to have stopped.
    pub unconfirmed: Vec<ActiveRun>,
    pub waiting: Vec<Wait>,
    /// The platform's first.
    pub backlog: Vec<Backlog>,
    pub quotas: Vec<Quota>,
    pub sources: u64,
    pub pending_leads: u64,
    /// When the next task that is not due yet will be.
    pub next_due_at: Option<Time>,
    /// Since when the task that has waited longest has been due.
    pub oldest_due_at: Option<Time>,
    /// As of the last sweep.
    pub staging_bytes: u64,
    pub staging_alarm: u64,
    /// Each kind of follow-up work that is due or failing.
    pub jobs: Vec<JobBacklog>,
    /// The background loops that have failed or died lately.
    pub loops: Vec<LoopFault>,
}

/// The follow-up work of one kind that is still to be done.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobBacklog {
    /// Such as `analyse`, `apply_policy`, `index` or `announce`.
    pub kind: String,
    pub waiting: u64,
    /// How many of those have been tried, and failed.
    pub failing: u64,
    /// Since when the first has been due, or when it will be tried again.
    pub due_at: Time,
    pub error: Option<String>,
}

/// The last time that a background loop failed or died.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LoopFault {
    /// `intake` or `jobs`.
    pub name: String,
    pub error: String,
    pub failed_at: Time,
    /// How often it has died and been started again.
    pub restarts: u64,
    /// `None` for as long as it is not working.
    pub recovered_at: Option<Time>,
}

/// Whether the platform's own collecting is paused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PlatformState {
    Running,
    /// No `@github` work starts, but some is not yet known to have stopped.
    Pausing,
    Paused,
}

/// A worker, and when it was last heard from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorkerStatus {
    pub id: String,
    pub seen_at: Time,
    pub live: bool,
}

/// A run that may still be doing something.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ActiveRun {
    pub id: i64,
    pub source: String,
    pub namespace: String,
    pub worker: String,
    pub started_at: Time,
}

/// Tasks that wait for the same reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    pub count: u64,
    pub reason: String,
    /// For tasks that are due: `queued`, `paused`, `quota` or `no_worker`.
    pub obstacle: Option<String>,
    pub until: Option<Time>,
    /// One of them.
    pub example: Option<String>,
}

/// How many packages await review or are on their way to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Backlog {
    /// `None` for the whole platform.
    pub namespace: Option<String>,
    pub count: u64,
    pub high: u64,
    pub low: u64,
    /// From when the count reaches `high` until it is back at `low`, nothing is admitted.
    pub closed: bool,
}

/// A request to pause or to resume.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pause {
    pub reason: Option<String>,
    /// Unconfirmed runs that the caller knows to have stopped. This needs a reason.
    pub close: Vec<i64>,
}

/// One line of the audit log.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub id: i64,
    pub at: Time,
    pub actor: String,
    pub action: String,
    pub namespace: Option<String>,
    pub subject: String,
    pub reason: Option<String>,
}
