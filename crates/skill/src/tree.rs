//! Finds the packages in a repository's tree, and checks what a tree alone can show.

use std::collections::HashSet;

use headwater_core::git::{Leaf, Mode};
use headwater_core::{Digest, path};
use serde::{Deserialize, Serialize};

use crate::problem::shown_path;
use crate::roots::Roots;
use crate::{IgnoreRules, LONGEST_PATH, Limits, MANIFEST, Problem, identity, safe_path};

/// A folder with a `SKILL.md`, as a git tree lists it.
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

/// What became of each `SKILL.md` in a tree.
#[derive(Debug, Default)]
pub struct Candidates {
    pub packages: Vec<Package>,
    pub skipped: Vec<Skipped>,
    /// The folders of packages that reach into an unread subtree. They are in neither list.
    pub incomplete: Vec<String>,
}

/// Every `SKILL.md` that is not ignored roots a package, which ends where a nested one begins.
pub fn find_packages(leaves: &[Leaf], unread: &[Vec<u8>], ignore: &IgnoreRules) -> Candidates {
    let mut found = Candidates::default();
    let mut links = HashSet::new();
    let mut folders = Vec::new();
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
            folders.push(folder);
        }
    }
    let mut roots = Roots::new(folders);
    for subtree in unread {
        if let Some(root) = roots.around(subtree) {
            root.is_incomplete = true;
        }
    }
    for leaf in leaves {
        if leaf.mode == Mode::Symlink && links.contains(&leaf.path) {
            continue;
        }
        if let Some(root) = roots.around(&leaf.path) {
            root.files.push(Leaf {
                path: leaf.path[root.prefix.len()..].to_vec(),
                ..*leaf
            });
        }
    }
    for root in roots.into_vec() {
        let path = path::from_bytes(root.folder());
        if root.is_incomplete {
            found.incomplete.push(path);
        } else {
            let mut files = root.files;
            files.sort_by(|a, b| a.path.cmp(&b.path));
            found.packages.push(Package { path, files });
        }
    }
    found.packages.sort_by(|a, b| a.path.cmp(&b.path));
    // A name that is not UTF-8 can be escaped into another folder's name.
    found.packages.dedup_by(|a, b| a.path == b.path);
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

/// Checks the length of the path at which a package was found.
pub(crate) fn check_folder_path(path: &str) -> Result<(), Problem> {
    if path.len() > LONGEST_PATH {
        return Err(Problem::FolderPathTooLong);
    }
    Ok(())
}

impl Package {
    pub fn fingerprint(&self) -> Digest {
        identity::fingerprint(&self.files)
    }

    /// Checks everything but sizes, which a git tree does not have.
    pub fn precheck(&self, limits: &Limits) -> Result<(), Problem> {
        check_folder_path(&self.path)?;
        self.check_sizes(limits, |_| None)?;
        for file in &self.files {
            match file.mode {
                Mode::Symlink => return Err(Problem::Symlink(shown_path(&file.path))),
                Mode::Submodule => return Err(Problem::Submodule(shown_path(&file.path))),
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
    fn a_path_of_any_length_fails_only_its_own_package() {
        let longest = "a".repeat(LONGEST_PATH);
        let deep = "d/".repeat(1 << 20);
        let found = find(
            &[
                &format!("{longest}/SKILL.md"),
                &format!("{longest}a/SKILL.md"),
                "b/SKILL.md",
                &format!("b/{deep}file"),
            ],
            &[],
        );
        let precheck = |index: usize| found.packages[index].precheck(&Limits::default());
        assert_eq!(precheck(0), Ok(()));
        assert_eq!(precheck(1), Err(Problem::FolderPathTooLong));
        assert!(precheck(2).unwrap_err().to_string().len() < 2 * LONGEST_PATH);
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
