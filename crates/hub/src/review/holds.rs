//! Why no rule may approve an item.

use std::collections::{HashMap, HashSet};

use headwater_core::Digest;
use headwater_protocol::api::{Hold, ReviewState};
use headwater_skill::plugin::{is_instructions, is_manifest};
use headwater_skill::{ANALYSER_VERSION, File, Finding, Profile, has_high};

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
        base: Option<&Profile>,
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
        } else if changes_what_runs(profile, base) {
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

/// Whatever runs can load any file of its plugin, or miss one. So beside it only the plugin's
/// instructions, its top-level texts and its manifests may change. What those start is among the runs.
fn changes_what_runs(profile: &Profile, base: Option<&Profile>) -> bool {
    fn runs(profile: &Profile) -> HashSet<Digest> {
        profile
            .capabilities
            .runs
            .iter()
            .map(|run| run.digest)
            .collect()
    }
    fn loadable(profile: &Profile) -> impl Iterator<Item = &File> {
        profile.files.iter().filter(|File { path, .. }| {
            let is_a_top_level_text = !path.contains('/') && path.ends_with(".md");
            !(is_manifest(path) || is_instructions(path) || is_a_top_level_text)
        })
    }
    let own = runs(profile);
    let Some(base) = base else {
        return !own.is_empty();
    };
    own != runs(base) || (!own.is_empty() && loadable(profile).ne(loadable(base)))
}
