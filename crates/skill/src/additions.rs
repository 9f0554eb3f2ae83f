//! What an update adds to the version before it.

use std::collections::HashSet;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Capabilities, File, Finding, Passage, Passages, is_prose};

/// All of a package that an update is compared by.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub files: Vec<File>,
    pub findings: Vec<Finding>,
    pub capabilities: Capabilities,
    pub passages: Passages,
    /// An SPDX expression, or else whatever tells its terms from others.
    pub licence: String,
}

/// What a package has that its base lacks. A new skill's base is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Additions {
    /// How many are marked `new`, here and below.
    pub findings: usize,
    pub capabilities: usize,
    /// How many of the things that run by themselves are new, changed or gone.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub runs: usize,
    /// The files that are added or changed, and are not prose.
    pub scripts: Vec<String>,
    /// Code in prose, and lines on risky matters.
    pub passages: Vec<Passage>,
    /// Whether its terms have changed.
    pub licence: bool,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Profile {
    /// Also marks its findings and capabilities that are new.
    pub fn compare(&mut self, base: Option<&Self>) -> Additions {
        let licence = base.is_some_and(|base| base.licence != self.licence);
        let empty = Self::default();
        let base = base.unwrap_or(&empty);
        Finding::mark_new(&mut self.findings, base.findings.clone());
        self.capabilities.mark_new(&base.capabilities);

        let key = |file: &File| (file.path.clone(), file.sha256, file.executable);
        let old_files: HashSet<_> = base.files.iter().map(key).collect();
        let is_a_script = |file: &&File| file.executable || !is_prose(&file.path);
        let scripts = self.files.iter().filter(is_a_script);
        let scripts = scripts.filter(|file| !old_files.contains(&key(file)));
        let runs = &self.capabilities.runs;
        let new_runs = runs.iter().filter(|run| run.new).count();
        let lost_runs = base
            .capabilities
            .runs
            .len()
            .saturating_sub(runs.len() - new_runs);
        Additions {
            runs: new_runs.max(lost_runs),
            findings: self.findings.iter().filter(|one| one.new).count(),
            capabilities: self.capabilities.all().filter(|one| one.new).count(),
            scripts: scripts.map(|file| file.path.clone()).collect(),
            passages: self.passages.changed_from(&base.passages),
            licence,
        }
    }
}

impl Additions {
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

/// As in `2 findings, 1 script`, or `nothing`.
impl std::fmt::Display for Additions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_nothing() {
            return f.write_str("nothing");
        }
        let counts = [
            (self.runs, "change to what runs", "changes to what runs"),
            (self.findings, "finding", "findings"),
            (self.capabilities, "capability", "capabilities"),
            (
                self.scripts.len(),
                "script or data file",
                "scripts or data files",
            ),
            (self.passages.len(), "risky passage", "risky passages"),
        ];
        let counted = counts.iter().filter_map(|(count, one, many)| match count {
            0 => None,
            1 => Some(format!("1 {one}")),
            _ => Some(format!("{count} {many}")),
        });
        let licence = self.licence.then(|| "other terms".into());
        f.write_str(&counted.chain(licence).join(", "))
    }
}
