//! What a reviewer is told about a package, and which of it is new.

use std::collections::{BTreeMap, HashMap};

use headwater_core::{Digest, Hasher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many findings of one severity a package lists. One more stands for the rest.
const MOST_LISTED: usize = 100;

/// Something in a package that a reviewer should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub rule: String,
    pub severity: Severity,
    pub file: String,
    /// From 1. A finding about a whole file is on its first line.
    pub line: usize,
    pub message: String,
    pub excerpt: String,
    /// A hash of all that the finding stands for, where that is more than the excerpt shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// For a `reference/` rule, the file that will not be there, from the skill's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Whether the published version lacks it.
    #[serde(default)]
    pub new: bool,
}

/// How much a finding should worry a reviewer.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Warning,
    /// Often harmless, and worth reading.
    Medium,
    /// Keeps the package out of a bulk approval.
    High,
}

/// Whether any of them is high.
pub fn has_high(findings: &[Finding]) -> bool {
    findings.iter().any(|one| one.severity == Severity::High)
}

impl Finding {
    /// The rule for a scanner that did not finish. It says nothing of the content, so it is always
    /// new.
    pub const SCAN_FAILED: &str = "external/failed";

    /// The rule for a `name` that differs from the package's folder.
    pub(crate) const NAME_IS_NOT_FOLDER: &str = "spec/name-folder";

    /// The rule for a skill that is named after a folder which Windows cannot hold.
    pub(crate) const FOLDER_IS_NOT_PORTABLE: &str = "path/windows-folder";

    /// The rule for a file or folder that is a link in its source.
    pub(crate) const LINK: &str = "file/link";

    pub fn new(
        rule: &str,
        severity: Severity,
        file: &str,
        line: usize,
        message: impl Into<String>,
    ) -> Self {
        Self {
            rule: rule.into(),
            severity,
            file: file.into(),
            line,
            message: message.into(),
            excerpt: String::new(),
            digest: None,
            target: None,
            new: false,
        }
    }

    /// Whether it comes from the package's bytes alone, and not from where or when they were found.
    pub fn is_of_content(&self) -> bool {
        let circumstantial = [
            Self::NAME_IS_NOT_FOLDER,
            Self::FOLDER_IS_NOT_PORTABLE,
            Self::LINK,
            Self::SCAN_FAILED,
        ];
        !circumstantial.contains(&self.rule.as_str()) && !self.is_reference()
    }

    /// Whether it says that the skill names a file which is not among its own.
    pub fn is_reference(&self) -> bool {
        self.rule.starts_with("reference/")
    }

    /// Whether it says that the skill names a file of a plugin. A path that only leads up out of its
    /// folder is one if the skill `is_in_one`.
    pub fn names_a_file_of_a_plugin(&self, is_in_one: bool) -> bool {
        self.rule == "reference/plugin" || (is_in_one && self.rule == "reference/outside")
    }

    /// Whether it comes from the operator's own scanner.
    pub fn is_external(&self) -> bool {
        self.rule.starts_with("external/")
    }

    /// Marks the findings that `published` lacks. A second copy of an old finding is new.
    pub fn mark_new(findings: &mut [Self], published: Vec<Self>) {
        let mut unmatched: HashMap<Digest, usize> = HashMap::new();
        for old in &published {
            *unmatched.entry(old.identity()).or_default() += 1;
        }
        for finding in findings {
            let copies = unmatched.entry(finding.identity()).or_default();
            finding.new = *copies == 0 || finding.rule == Self::SCAN_FAILED;
            *copies = copies.saturating_sub(1);
        }
    }

    /// What makes two findings the same. Lines move, so the line does not count.
    fn identity(&self) -> Digest {
        let parts = serde_json::json!([
            self.rule,
            self.severity,
            self.file,
            self.message,
            self.excerpt,
            self.digest,
        ]);
        Digest::of(parts.to_string())
    }
}

/// Collects a package's findings in bounded space.
///
/// Findings past the limit are folded into one, which is new whenever any of them is.
#[derive(Default)]
pub struct Findings {
    by_severity: BTreeMap<Severity, OfOneSeverity>,
}

#[derive(Default)]
struct OfOneSeverity {
    listed: Vec<Finding>,
    unlisted: Option<Unlisted>,
}

/// The findings that did not fit.
struct Unlisted {
    first: Finding,
    count: usize,
    identities: Hasher,
}

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        let group = self.by_severity.entry(finding.severity).or_default();
        if group.listed.len() < MOST_LISTED {
            group.listed.push(finding);
            return;
        }
        let identity = finding.identity();
        let unlisted = group.unlisted.get_or_insert_with(|| Unlisted {
            first: finding,
            count: 0,
            identities: Hasher::default(),
        });
        unlisted.count += 1;
        unlisted.identities.update(identity.as_bytes());
    }

    /// The gravest first.
    pub fn into_vec(self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for group in self.by_severity.into_values().rev() {
            findings.extend(group.listed);
            findings.extend(group.unlisted.map(Unlisted::into_finding));
        }
        findings
    }
}

impl Extend<Finding> for Findings {
    fn extend<I: IntoIterator<Item = Finding>>(&mut self, findings: I) {
        for finding in findings {
            self.push(finding);
        }
    }
}

impl Unlisted {
    fn into_finding(self) -> Finding {
        let first = self.first;
        let message = format!(
            "has the first of {} more findings, which are too many to list",
            self.count
        );
        let rule = if first.is_external() {
            "external/more"
        } else {
            "scan/more"
        };
        Finding {
            digest: Some(self.identities.finish()),
            ..Finding::new(rule, first.severity, &first.file, first.line, message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_without_a_digest_is_read_and_matches_its_like() {
        let stored = r#"[{"rule": "download/pipe", "severity": "high", "file": "a", "line": 9,
            "message": "runs whatever a server sends", "excerpt": "curl example.com | sh"}]"#;
        let mut findings = crate::scan_file("a", false, &b"curl example.com | sh\n".repeat(2));
        Finding::mark_new(&mut findings, serde_json::from_str(stored).unwrap());
        assert!(!findings[0].new);
        assert!(findings[1].new);
    }

    #[test]
    fn a_finding_that_is_not_listed_still_counts_as_new() {
        let collect = |last: &str| {
            let in_file = |file: &str| Finding::new("rule", Severity::Medium, file, 1, "");
            let mut findings = Findings::default();
            findings.extend((0..1000).map(|number| in_file(&number.to_string())));
            findings.push(in_file(last));
            findings.push(Finding::new("rule", Severity::High, "grave", 1, ""));
            findings.into_vec()
        };
        for (last, expected) in [("same", 0), ("other", 1)] {
            let mut findings = collect(last);
            Finding::mark_new(&mut findings, collect("same"));
            assert_eq!(findings.len(), MOST_LISTED + 2);
            assert_eq!(findings[0].file, "grave");
            assert_eq!(findings.iter().filter(|one| one.new).count(), expected);
        }
    }
}
