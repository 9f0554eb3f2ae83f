use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How one file differs from the version before.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    pub change: FileChange,
    pub size: u64,
    pub executable: bool,
    pub mode_changed: bool,
    /// Why there are no lines, if the content differs.
    pub omitted: Option<Omission>,
    pub lines: Vec<DiffLine>,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FileChange {
    Added,
    Removed,
    Changed,
}

/// Why a diff shows no lines for a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Omission {
    #[strum(to_string = "binary")]
    Binary,
    #[strum(to_string = "too long to show with the others")]
    TooLong,
    #[strum(to_string = "too large to compare")]
    TooLarge,
}

/// An added line has no old number, and a removed one no new number.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DiffLine {
    pub old: Option<usize>,
    pub new: Option<usize>,
    pub text: String,
}

impl DiffLine {
    pub fn sign(&self) -> char {
        match (self.old, self.new) {
            (None, _) => '+',
            (_, None) => '-',
            _ => ' ',
        }
    }

    /// Whether lines were left out between `earlier` and this one.
    pub fn follows_a_gap(&self, earlier: &Self) -> bool {
        self.new
            .zip(earlier.new)
            .is_some_and(|(line, before)| line > before + 1)
    }
}
