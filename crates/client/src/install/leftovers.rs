//! What tools and desktops leave in a skill's folder. None of it is an edit.

/// What becomes of a leftover when its skill is updated or uninstalled.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// It is made again without anyone's effort.
    Deleted,
    /// It may hold someone's work, such as unsaved text or a patched dependency.
    Kept,
}

/// A file or folder that a tool has left.
pub(super) struct Leftover<'a> {
    /// Within the skill's folder.
    pub path: &'a str,
    pub fate: Fate,
}

/// In each list, `*` stands for any text.
const CACHES: &[&str] = &[
    // Desktops.
    ".DS_Store",
    "._*",
    "Icon\r",
    "Thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "Desktop.ini",
    "*:Zone.Identifier",
    ".directory",
    // Python.
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    // Other installers.
    ".clawhub",
];

const DEPENDENCIES: &[&str] = &["node_modules", ".venv", "venv"];

const WORKING_FILES: &[&str] = &[
    // Editors.
    ".*.swp",
    ".*.swo",
    ".*.swn",
    ".*.kate-swp",
    "*~",
    "#*#",
    ".#*",
    "~$*",
    ".~lock.*#",
    ".idea",
    ".vscode",
    ".ipynb_checkpoints",
    // Package managers.
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "bun.lock",
    "uv.lock",
    "poetry.lock",
    "*.egg-info",
    "*.pyc",
];

/// The leftover that `path` is, or is in.
pub(super) fn leftover_at(path: &str) -> Option<Leftover<'_>> {
    let mut start = 0;
    for name in path.split('/') {
        let end = start + name.len();
        if let Some(fate) = fate_of(name) {
            let path = &path[..end];
            return Some(Leftover { path, fate });
        }
        start = end + 1;
    }
    None
}

/// Whether a folder of this name is likely to be large, and unlikely to be part of a package.
pub(super) fn holds_dependencies(name: &str) -> bool {
    is_among(DEPENDENCIES, name)
}

fn fate_of(name: &str) -> Option<Fate> {
    if is_among(CACHES, name) {
        Some(Fate::Deleted)
    } else if is_among(DEPENDENCIES, name) || is_among(WORKING_FILES, name) {
        Some(Fate::Kept)
    } else {
        None
    }
}

fn is_among(patterns: &[&str], name: &str) -> bool {
    patterns
        .iter()
        .any(|pattern| match pattern.split_once('*') {
            Some((start, end)) => name
                .strip_prefix(start)
                .is_some_and(|rest| rest.ends_with(end)),
            None => *pattern == name,
        })
}
