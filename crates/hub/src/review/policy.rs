//! Which updates need no reader. This is pure: facts in, a verdict out.

use std::collections::HashSet;

use headwater_skill::{File, Finding};

/// What the history says of every automatic approval.
pub(super) const REASON: &str = "it adds no finding or executable, and keeps its licence";

/// All that a rule may know about an update.
pub(super) struct Facts {
    /// Whether its source's owner has turned automatic approval on.
    pub source_allows_it: bool,
    pub live: Side,
    pub update: Side,
    /// Whether it is, or goes on from, content that was refused and that nobody has accepted since.
    pub descends_from_a_refusal: bool,

    /// Whether a rollback of this skill ever replaced the update's very bytes.
    pub was_rolled_back: bool,
}

/// One side of an update.
pub(super) struct Side {
    pub files: Vec<File>,
    pub findings: Vec<Finding>,
    /// An SPDX expression, or the hash of terms that have none.
    pub licence: Option<String>,
}

pub(super) fn approves(facts: &Facts) -> bool {
    facts.source_allows_it
        && !facts.was_rolled_back
        && !facts.descends_from_a_refusal
        && facts.update.licence == facts.live.licence
        && !adds_a_finding(facts)
        && !adds_something_that_runs(facts)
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
