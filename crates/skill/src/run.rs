//! Something of a plugin that runs by itself.

use headwater_core::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Finding, Severity};

/// One thing that an agent starts or obeys without being asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    pub kind: RunKind,
    /// A hook's event, with its matcher. Otherwise the name of the server, the file or the key.
    pub name: String,
    /// Its command line or its address, or else how it is declared.
    pub command: String,
    /// The code that it fetches as it runs, and that no exact version holds in place.
    pub unpinned: Option<String>,
    /// Where it is declared.
    pub file: String,
    pub line: usize,
    /// A hash of all of its declaration, and of the files that this names.
    pub digest: Digest,
    /// Whether the published version lacks it, or has it otherwise.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new: bool,
}

/// What sort of thing runs.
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
pub enum RunKind {
    #[strum(to_string = "hook")]
    Hook,
    #[strum(to_string = "MCP server")]
    McpServer,
    #[strum(to_string = "language server")]
    LanguageServer,
    #[strum(to_string = "monitor")]
    Monitor,
    /// A file that is put on the agent's `PATH`.
    #[strum(to_string = "program")]
    Program,
    /// Settings, dependencies, and whatever is not understood.
    #[strum(to_string = "setting")]
    Other,
}

impl Run {
    /// It has one if it fetches unpinned code.
    pub(crate) fn finding(&self) -> Option<Finding> {
        let message = format!(
            "fetches unpinned code as it runs: {}",
            self.unpinned.as_ref()?
        );
        Some(Finding::new(
            "download/unpinned",
            Severity::Medium,
            &self.file,
            self.line,
            message,
        ))
    }
}
