//! The folders in which a `SKILL.md` makes no package.

use headwater_core::path;
use serde::{Deserialize, Serialize};

const IGNORED_FOLDERS: [&str; 10] = [
    ".git",
    "node_modules",
    ".venv",
    "venv",
    "dist",
    "build",
    "target",
    "__pycache__",
    "test",
    "tests",
];

/// Where a `SKILL.md` makes no package: under the default folders and a source's own paths.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct IgnoreRules {
    paths: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a folder path; name a folder from the repository's root, \
     such as `docs/drafts`, without wildcards"
)]
/// Text that was given as a folder to ignore, and names none.
pub struct InvalidIgnorePath(String);

impl IgnoreRules {
    /// Rules under which no folder holds a package.
    pub(crate) fn everything() -> Self {
        Self {
            paths: vec![path::ROOT.into()],
        }
    }

    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    pub fn add(&mut self, typed: &str) -> Result<(), InvalidIgnorePath> {
        let folder = folder_named(typed)?;
        if let Err(place) = self.paths.binary_search(&folder) {
            self.paths.insert(place, folder);
        }
        Ok(())
    }

    /// Says whether the path was among the rules.
    pub fn remove(&mut self, typed: &str) -> Result<bool, InvalidIgnorePath> {
        let place = self.paths.binary_search(&folder_named(typed)?);
        Ok(place.map(|place| self.paths.remove(place)).is_ok())
    }

    /// Why a package at `place` is skipped, if it is.
    pub fn reason_to_skip(&self, place: &str) -> Option<String> {
        let folder = crate::place::folder(place);
        // Directly under `skills`, a folder has its skill's name, which may well be `build`.
        let judged = match folder.rsplit_once('/') {
            Some((above, _)) if path::name(above) == Some("skills") => above,
            _ => folder,
        };
        if let Some(segment) = judged
            .split('/')
            .find(|segment| IGNORED_FOLDERS.contains(segment))
        {
            return Some(format!("under `{segment}/`, which is ignored by default"));
        }
        self.own_reason_to_skip(folder)
    }

    /// The same by the source's own paths alone, for a skill that is known by its name.
    pub fn own_reason_to_skip(&self, folder: &str) -> Option<String> {
        let rule = self
            .paths
            .iter()
            .find(|rule| path::is_within(folder, rule))?;
        Some(format!("under `{rule}`, which this source ignores"))
    }
}

/// Accepts folders as people write them: `./docs/`, `/docs`, `docs/**`, `docs\x`, `docs/SKILL.md`.
fn folder_named(typed: &str) -> Result<String, InvalidIgnorePath> {
    let mut segments: Vec<_> = typed
        .trim()
        .split(['/', '\\'])
        .filter(|s| !matches!(*s, "" | "."))
        .collect();
    segments.pop_if(|last| matches!(*last, "*" | "**" | crate::MANIFEST));
    if segments.is_empty()
        || segments
            .iter()
            .any(|s| *s == ".." || s.contains(['*', '?']))
    {
        return Err(InvalidIgnorePath(typed.into()));
    }
    Ok(segments.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_folder_is_one_rule() {
        let mut rules = IgnoreRules::default();
        for typed in [
            "docs/old",
            "./docs/old/",
            "/docs/old/**",
            "docs\\old",
            "docs/old/SKILL.md",
        ] {
            rules.add(typed).unwrap();
        }
        assert_eq!(rules.paths(), ["docs/old"]);
        for typed in ["", ".", "../x", "docs/*/old"] {
            assert!(rules.add(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_folder_directly_under_skills_may_have_any_name() {
        let mut rules = IgnoreRules::default();
        for folder in ["skills/build", "skills/test", ".claude/skills/dist"] {
            assert_eq!(rules.reason_to_skip(folder), None);
        }
        rules.add("skills/target").unwrap();
        for folder in [
            "build",
            "myskills/build",
            "skills/a/build",
            "skills/tests/fixture",
            "node_modules/x/skills/build",
            "skills/target",
        ] {
            assert!(rules.reason_to_skip(folder).is_some(), "{folder}");
        }
    }

    #[test]
    fn only_whole_segments_are_ignored() {
        let skipped = |folder| IgnoreRules::default().reason_to_skip(folder).is_some();
        assert!(skipped("a/tests/b") && skipped("node_modules/x"));
        assert!(
            !skipped("a/testsuite")
                && !skipped("docs/x")
                && !skipped("examples/x")
                && !skipped(".")
        );
    }
}
