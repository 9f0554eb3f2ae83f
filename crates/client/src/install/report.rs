//! What an installer tells of each folder.

use std::path::PathBuf;

use headwater_core::Failure;
use headwater_protocol::api::{Skill, Upstream};
use serde::Serialize;

/// All that a command did, and all that it could not do.
#[derive(Debug, Default)]
pub struct Report {
    pub done: Vec<Installed>,
    /// Those that are about no single folder.
    pub warnings: Vec<String>,
    pub failures: Vec<Failure>,
    /// Whether any folder held something that is blocked.
    pub met_a_block: bool,
}

/// The result for one skill's folder.
#[derive(Debug, Serialize)]
pub struct Installed {
    pub namespace: String,
    pub slug: String,
    pub version: String,
    /// Upstream's tag for that version.
    pub tag: Option<String>,
    pub path: PathBuf,
    pub outcome: Outcome,
    pub warnings: Vec<String>,
}

/// What happened to a skill's folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Installed,
    Updated,
    Unchanged,
    Removed,
    /// It is out of the agent's reach, and still in the lock.
    Blocked,
}

/// What someone should know who is about to get this version.
pub(super) fn approval_warnings(skill: &Skill) -> Vec<String> {
    let mut warnings = Vec::new();
    if skill.flagged {
        warnings.push(format!(
            "{} was approved with a high finding; `headwater skill show` has it",
            skill.pinned()
        ));
    }
    warnings
}

pub(super) fn upstream_warning(skill: &Skill) -> Option<String> {
    (skill.upstream != Upstream::Present).then(|| {
        format!(
            "{} is {} upstream, and gets no updates",
            skill.name(),
            skill.upstream
        )
    })
}
