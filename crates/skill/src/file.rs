//! What is recorded of each file in a package.

use headwater_core::Digest;
use headwater_core::path::has_extension;
use serde::{Deserialize, Serialize};

/// The extensions of files that an interpreter runs.
pub(crate) const SCRIPTS: [&str; 17] = [
    "sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "ps1", "bat", "cmd",
    "vbs", "lua", "r",
];

/// One file of a package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct File {
    pub path: String,
    pub size: u64,
    pub executable: bool,
    pub sha256: Digest,
}

impl File {
    /// Whether it is made to be run, as far as its name and mode tell.
    pub fn is_script(&self) -> bool {
        self.executable || has_extension(&self.path, &SCRIPTS)
    }
}
