//! Finds the packages in a repository's tree, and checks what a tree alone can show.

use std::collections::{BTreeMap, HashMap, HashSet};

use headwater_core::git::{Leaf, Mode};
use headwater_core::{Digest, path};
use serde::{Deserialize, Serialize};

use crate::{IgnoreRules, Limits, MANIFEST, Problem, identity, safe_path};

#[derive(Clone, Debug)]
pub struct Package {
    /// Its folder in the repository; `.` for the root.
    pub path: String,
    /// Sorted, with paths relative to the folder.
    pub files: Vec<Leaf>,
}

/// A `SKILL.md` that makes no package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

#[derive(Debug, Default)]
pub struct Candidates {
    pub packages: Vec<Package>,
    pub skipped: Vec<Skipped>,
    /// The folders of packages that reach into an unread subtree. They are in neither list above.
    pub incomplete: Vec<String>,
}

/// Every `SKILL.md` that is not ignored roots a package, which ends where a nested one begins.
pub fn find_packages(leaves: &[Leaf], unread: &[Vec<u8>], ignore: &IgnoreRules) -> Candidates {
    let mut found = Candidates::default();
    let mut links = HashSet::new();
    // A root without files is a boundary that yields no package.
    let mut roots: HashMap<&[u8], Option<Vec<Leaf>>> = HashMap::new();
    for leaf in leaves.iter().filter(|leaf| leaf.mode != Mode::Submodule) {
        let Some(folder) = manifest_folder(&leaf.path) else {
            continue;
        };
        let path = path::from_bytes(folder);
        if let Some(reason) = ignore.reason_to_skip(&path) {
            found.skipped.push(Skipped { path, reason });
        } else if leaf.mode == Mode::Symlink {
            found.skipped.push(Skipped {
                path,
                reason: "its `SKILL.md` is a symlink".into(),
            });
            links.insert(&leaf.path);
        } else {
            roots.insert(folder, Some(Vec::new()));
        }
    }
    for subtree in unread {
        let root = folders_above(subtree).find(|folder| roots.contains_key(folder));
        if let Some(root) =
            root.filter(|root| roots.get_mut(*root).and_then(Option::take).is_some())
        {
            found.incomplete.push(path::from_bytes(root));
        }
    }
    for leaf in leaves
        .iter()
        .filter(|leaf| leaf.mode != Mode::Symlink || !links.contains(&leaf.path))
    {
        let Some(root) = folders_above(&leaf.path).find(|folder| roots.contains_key(folder)) else {
            continue;
        };
        if let Some(Some(files)) = roots.get_mut(root) {
            let start = if root.is_empty() { 0 } else { root.len() + 1 };
            files.push(Leaf {
                path: leaf.path[start..].to_vec(),
                ..*leaf
            });
        }
    }
    let by_path: BTreeMap<_, _> = roots
        .into_iter()
        .filter_map(|(root, files)| Some((path::from_bytes(root), files?)))
        .collect();
    for (path, mut files) in by_path {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        found.packages.push(Package { path, files });
    }
    found
}

/// The folder that `path` makes a package of, if it is a manifest.
pub(crate) fn manifest_folder(path: &[u8]) -> Option<&[u8]> {
    let folder = path.strip_suffix(MANIFEST.as_bytes())?;
    if folder.is_empty() {
        Some(folder)
    } else {
        folder.strip_suffix(b"/")
    }
}

/// Innermost first, ending with the root's empty path.
fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..path.len())
        .rev()
        .filter(|&end| end == 0 || path[end] == b'/')
        .map(|end| &path[..end])
}

impl Package {
    pub fn fingerprint(&self) -> Digest {
        identity::fingerprint(&self.files)
    }

    /// Checks everything but sizes, which a git tree does not have.
    pub fn precheck(&self, limits: &Limits) -> Result<(), Problem> {
        self.check_sizes(limits, |_| None)?;
        for file in &self.files {
            match file.mode {
                Mode::Symlink => return Err(Problem::Symlink(path::from_bytes(&file.path))),
                Mode::Submodule => return Err(Problem::Submodule(path::from_bytes(&file.path))),
                Mode::File | Mode::Executable => {}
            }
        }
        safe_path::check_paths(self.files.iter().map(|file| &file.path[..]))
    }

    /// Checks the limits against whichever sizes are known.
    pub fn check_sizes(
        &self,
        limits: &Limits,
        size: impl Fn(&Leaf) -> Option<u64>,
    ) -> Result<(), Problem> {
        limits.check(
            self.files
                .iter()
                .map(|file| (&file.path[..], size(file).unwrap_or(0))),
        )
    }
}

#[cfg(test)]
mod tests {
    use headwater_core::git::ObjectFormat;

    use super::*;

    /// A trailing `@` marks a symlink, as in `ls -F`.
    fn find(paths: &[&str], unread: &[&str]) -> Candidates {
        let leaf = |path: &&str| Leaf {
            path: path.trim_end_matches('@').into(),
            mode: if path.ends_with('@') {
                Mode::Symlink
            } else {
                Mode::File
            },
            id: ObjectFormat::Sha1.id_of(b"blob", b""),
        };
        let unread: Vec<_> = unread
            .iter()
            .map(|folder| folder.as_bytes().to_vec())
            .collect();
        find_packages(
            &paths.iter().map(leaf).collect::<Vec<_>>(),
            &unread,
            &IgnoreRules::default(),
        )
    }

    fn contents(found: &Candidates) -> Vec<String> {
        let files = |package: &Package| {
            package
                .files
                .iter()
                .map(|f| path::from_bytes(&f.path))
                .collect::<Vec<_>>()
        };
        found
            .packages
            .iter()
            .map(|package| format!("{}: {}", package.path, files(package).join(" ")))
            .collect()
    }

    #[test]
    fn a_nested_package_is_no_part_of_its_parent() {
        let found = find(
            &[
                "SKILL.md",
                "a/SKILL.md",
                "a/b/SKILL.md",
                "a/b/x",
                "a/y",
                "ab/z",
                "c/MYSKILL.md",
            ],
            &[],
        );
        assert_eq!(
            contents(&found),
            [
                ".: SKILL.md ab/z c/MYSKILL.md",
                "a: SKILL.md y",
                "a/b: SKILL.md x"
            ]
        );
    }

    #[test]
    fn an_ignored_manifest_is_skipped_and_stays_in_its_parent() {
        let found = find(&["a/SKILL.md", "a/tests/t/SKILL.md"], &[]);
        assert_eq!(contents(&found), ["a: SKILL.md tests/t/SKILL.md"]);
        assert_eq!(found.skipped[0].path, "a/tests/t");
    }

    #[test]
    fn a_linked_manifest_is_skipped_and_fails_no_parent() {
        let found = find(
            &["a/SKILL.md", "a/alias/SKILL.md@", "a/alias/guide.md"],
            &[],
        );
        assert_eq!(contents(&found), ["a: SKILL.md alias/guide.md"]);
        assert_eq!(found.skipped[0].path, "a/alias");
    }

    #[test]
    fn an_unread_subtree_holds_back_only_the_package_around_it() {
        let found = find(&["SKILL.md", "a/SKILL.md", "b/SKILL.md"], &["a/scripts"]);
        assert_eq!(contents(&found), [".: SKILL.md", "b: SKILL.md"]);
        assert_eq!(found.incomplete, ["a"]);
    }
}
