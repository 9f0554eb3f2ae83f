//! Why no rule may approve an item.

use std::collections::HashMap;

use headwater_core::Digest;
use headwater_protocol::api::{Hold, ReviewState};
use headwater_skill::plugin::is_manifest;
use headwater_skill::{ANALYSER_VERSION, Additions, Finding, Profile, has_high};

use super::copies::Copies;
use super::item_row::ItemRow;
use super::refusals::Refusal;
use crate::catalogue::slugs::Proposal;

/// Findings that are seldom high, and that still stand for code which nobody has read.
const UNREAD: [&str; 6] = [
    "download/",
    "file/archive",
    "file/program",
    "grant/at-load",
    "grant/hooks",
    "tag/",
];

/// What keeps rules from approving, beyond an item's own row.
pub(super) struct Doubts {
    pub refusals: HashMap<i64, Vec<Refusal>>,
    /// The hash of the operator's own scanner, if one is set.
    pub scanner: Option<Digest>,
}

impl Doubts {
    pub fn about(
        &self,
        row: &ItemRow,
        profile: &Profile,
        additions: &Additions,
        copies: &Copies,
        proposal: Option<&Proposal>,
    ) -> Option<Hold> {
        let findings = &profile.findings;
        let is_scanned = row.analyser == ANALYSER_VERSION
            && self
                .scanner
                .is_none_or(|scanner| row.external_scanner == Some(scanner));
        let brings_unread = |finding: &Finding| {
            finding.new && UNREAD.iter().any(|start| finding.rule.starts_with(start))
        };
        if row.block_reason.is_some() {
            Some(Hold::Blocked)
        } else if !is_scanned {
            Some(Hold::UnfinishedScan)
        } else if has_high(findings) {
            Some(Hold::HighFinding)
        } else if self.refusals.contains_key(&row.id)
            || copies.has_refused(None)
            || row.holds_refused
        {
            Some(Hold::Refusal)
        } else if changes_what_runs(profile, additions) {
            Some(Hold::Runs)
        } else if findings.iter().any(brings_unread) {
            Some(Hold::Unread)
        } else if row.live_name.as_ref().is_some_and(|live| *live != row.name) {
            Some(Hold::Renamed)
        } else if row.state == ReviewState::Conflict {
            Some(Hold::Conflict)
        } else if proposal.is_some_and(|one| one.unread_source.is_some()) {
            Some(Hold::NameInDoubt)
        } else {
            None
        }
    }
}

/// Whatever runs can load any script of its plugin. What a manifest starts is among the runs.
fn changes_what_runs(profile: &Profile, additions: &Additions) -> bool {
    let changes_a_script = additions.scripts.iter().any(|path| !is_manifest(path));
    additions.runs > 0 || (changes_a_script && !profile.capabilities.runs.is_empty())
}
