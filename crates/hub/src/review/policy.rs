//! Which updates need no reader. This is pure: facts in, a verdict out.

use std::collections::HashSet;

use headwater_access::ActorKind;
use headwater_protocol::api::Action;
use headwater_skill::{File, Finding};
use serde::Deserialize;

/// What the history says of every automatic approval.
pub(super) const REASON: &str = "it adds no finding or executable, and keeps its licence";

/// All that a rule may know about an update.
pub(super) struct Facts {
    /// Whether its source's owner has turned automatic approval on.
    pub source_allows_it: bool,
    pub live: Side,
    pub update: Side,
    /// Every decision about the skill's versions and the items at its path, oldest first.
    pub history: Vec<PastDecision>,
    /// Whether the update's very bytes stand rejected or yanked, at any path in any team.
    pub is_refused_anywhere: bool,
}

/// One side of an update.
pub(super) struct Side {
    pub files: Vec<File>,
    pub findings: Vec<Finding>,
    /// An SPDX expression, or the hash of terms that have none.
    pub licence: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct PastDecision {
    pub action: Action,
    pub by: ActorKind,
}

pub(super) fn approves(facts: &Facts) -> bool {
    facts.source_allows_it
        && !facts.is_refused_anywhere
        && !descends_from_a_refusal(&facts.history)
        && facts.update.licence == facts.live.licence
        && !adds_a_finding(facts)
        && !adds_something_that_runs(facts)
}

/// Upstream goes on from what was refused, so its later content may still hold that. Only a
/// person who approves a later item ends the doubt. A rollback counts as a refusal of the version
/// that it replaces.
fn descends_from_a_refusal(history: &[PastDecision]) -> bool {
    for decision in history.iter().rev() {
        match decision.action {
            Action::Reject | Action::Yank | Action::Rollback => return true,
            Action::Approve if decision.by != ActorKind::Rule => return false,
            Action::Approve | Action::Reopen | Action::Resolve => {}
        }
    }
    false
}

fn adds_a_finding(facts: &Facts) -> bool {
    let mut findings = facts.update.findings.clone();
    Finding::mark_new(&mut findings, facts.live.findings.clone());
    findings.iter().any(|finding| finding.new)
}

/// An executable with other bytes is another executable.
fn adds_something_that_runs(facts: &Facts) -> bool {
    let key = |file: &File| (file.path.clone(), file.sha256, file.executable);
    let live: HashSet<_> = facts.live.files.iter().map(key).collect();
    let mut runnable = facts.update.files.iter().filter(|file| file.can_run());
    runnable.any(|file| !live.contains(&key(file)))
}
