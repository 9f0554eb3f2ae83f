use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// Whether the published version lacks it.
    #[serde(default)]
    pub new: bool,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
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

impl Finding {
    /// The rule for a scanner that did not finish. It says nothing of the content, so it is always new.
    pub const SCAN_FAILED: &str = "external/failed";

    pub fn new(
        rule: &str,
        severity: Severity,
        file: &str,
        line: usize,
        message: impl Into<String>,
    ) -> Self {
        let (rule, file, message) = (rule.into(), file.into(), message.into());
        Self {
            rule,
            severity,
            file,
            line,
            message,
            excerpt: String::new(),
            new: false,
        }
    }

    /// Lines move, so they do not count. A second copy of an old finding is new.
    pub fn mark_new(findings: &mut [Self], mut published: Vec<Self>) {
        for finding in findings {
            let same = published.iter().position(|old| {
                (&old.rule, old.severity, &old.file, &old.excerpt)
                    == (
                        &finding.rule,
                        finding.severity,
                        &finding.file,
                        &finding.excerpt,
                    )
            });
            finding.new = same.map(|place| published.swap_remove(place)).is_none()
                || finding.rule == Self::SCAN_FAILED;
        }
    }
}
