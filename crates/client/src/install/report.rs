//! What an installer tells of each folder.

use std::path::PathBuf;

use headwater_protocol::api::{Skill, Upstream};
use serde::Serialize;

/// The result for one skill's folder.
#[derive(Debug, Serialize)]
pub struct Installed {
    pub namespace: String,
    pub slug: String,
    pub version: String,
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
}

pub(super) fn finding_warning(skill: &Skill) -> Option<String> {
    skill.flagged.then(|| {
        format!(
            "{} was approved with a high finding; `headwater skill show` has it",
            skill.pinned()
        )
    })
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
