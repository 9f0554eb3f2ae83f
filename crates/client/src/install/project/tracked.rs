//! What git tracks. It is asked only when that decides something, and then once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use crate::folder::slashed;

pub(super) struct Tracked {
    root: PathBuf,
    /// From the root. `None` if that is in no repository, or there is no git.
    files: OnceLock<Option<BTreeSet<String>>>,
}

impl Tracked {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.into(),
            files: OnceLock::new(),
        }
    }

    /// The tracked files that `path` is or holds. `None` if git cannot say.
    pub fn at(&self, path: &Path) -> Option<Vec<&str>> {
        let path = slashed(path.strip_prefix(&self.root).ok()?);
        let files = self.files.get_or_init(|| list(&self.root)).as_ref()?;
        // `0` is the character after `/`.
        let within = files.range(format!("{path}/")..format!("{path}0"));
        let all = files.get(&path).into_iter().chain(within);
        Some(all.map(String::as_str).collect())
    }

    pub fn has_any_at(&self, path: &Path) -> bool {
        self.at(path).is_some_and(|files| !files.is_empty())
    }
}

/// It runs at the root, as committed files can make any other folder pass for a repository.
fn list(root: &Path) -> Option<BTreeSet<String>> {
    let output = Command::new("git")
        .args(["-c", "safe.bareRepository=explicit"])
        .args(["-c", "core.fsmonitor=false"])
        .args(["ls-files", "-z", "--recurse-submodules"])
        .current_dir(root)
        // In a hook, this would make git take the project's root for the repository's.
        .env_remove("GIT_DIR")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let names = String::from_utf8_lossy(&output.stdout);
    let names = names.split_terminator('\0').map(Into::into);
    output.status.success().then(|| names.collect())
}
