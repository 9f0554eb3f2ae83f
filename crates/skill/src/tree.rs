//! Finds the packages in a repository's tree.

use std::collections::HashSet;

use headwater_core::git::{Leaf, Mode};
use headwater_core::path;
use serde::{Deserialize, Serialize};

use crate::IgnoreRules;
use crate::manifest::{folder_of, manifest_folder, name_of, opens_as_manifest};
use crate::package::Package;
use crate::problem::shown_path;
use crate::roots::Roots;

/// A file that an agent would take for a `SKILL.md`, and that makes no package.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Its folder, or the file itself if another such file stands for that folder.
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
    /// The links and the linked subtrees that some of those need, and that could not be read.
    pub unread_for_links: Vec<String>,
}

/// Every `SKILL.md` that is not ignored roots a package, which ends where a nested one begins.
///
/// Its links are still links. A [`Resolver`](crate::links::Resolver) replaces them.
pub fn find_packages(leaves: &[Leaf], unread: &[Vec<u8>], ignore: &IgnoreRules) -> Candidates {
    let mut found = Candidates::default();
    let mut roots = Roots::new(package_folders(leaves, ignore, &mut found.skipped));
    for subtree in unread {
        if let Some(root) = roots.around(subtree) {
            root.is_incomplete = true;
        }
    }
    for leaf in leaves.iter().filter(|leaf| !is_linked_manifest(leaf)) {
        if let Some(root) = roots.around(&leaf.path) {
            root.files.push(Leaf {
                path: leaf.path[root.prefix.len()..].to_vec(),
                ..*leaf
            });
        } else if is_linked_skill(leaf) {
            found.skipped.push(Skipped {
                path: path::from_bytes(&leaf.path),
                reason: "it is a symlink; a skill that it leads to is found at its own path".into(),
            });
        }
    }
    for mut root in roots.into_vec() {
        let path = path::from_bytes(root.folder());
        if root.is_incomplete {
            found.incomplete.push(path);
            continue;
        }
        root.files.sort_by(|a, b| a.path.cmp(&b.path));
        found.packages.push(Package {
            path,
            files: root.files,
            entry: None,
            prefix: root.prefix,
            links: Vec::new(),
            link_problem: None,
            nested: root.nested,
        });
    }
    found.packages.sort_by(|a, b| a.path.cmp(&b.path));
    // A name that is not UTF-8 can be escaped into another folder's name.
    found.packages.dedup_by(|a, b| a.path == b.path);
    found
}

/// Such a link is left out of the package around it, and is never followed.
pub(crate) fn is_linked_manifest(leaf: &Leaf) -> bool {
    leaf.mode == Mode::Symlink && opens_as_manifest(&leaf.path)
}

/// An agent takes such a link for a skill's folder. To read where it leads would cost a request.
fn is_linked_skill(leaf: &Leaf) -> bool {
    leaf.mode == Mode::Symlink
        && name_of(folder_of(&leaf.path)) == b"skills"
        && !name_of(&leaf.path).contains(&b'.')
}

/// The folders that root a package. Every other manifest is added to `skipped`.
fn package_folders<'a>(
    leaves: &'a [Leaf],
    ignore: &IgnoreRules,
    skipped: &mut Vec<Skipped>,
) -> Vec<&'a [u8]> {
    let is_manifest = |leaf: &&Leaf| leaf.mode != Mode::Submodule && opens_as_manifest(&leaf.path);
    let mut manifests: Vec<_> = leaves.iter().filter(is_manifest).collect();
    // The exact name comes first, so that it is the one that stands for its folder.
    manifests.sort_by_key(|leaf| manifest_folder(&leaf.path).is_none());

    let mut folders = Vec::new();
    let mut taken = HashSet::new();
    for leaf in manifests {
        let folder = folder_of(&leaf.path);
        let is_first = taken.insert(folder);
        let reason = ignore
            .reason_to_skip(&path::from_bytes(folder))
            .or_else(|| fault_of(leaf));
        match reason {
            None => folders.push(folder),
            Some(reason) => skipped.push(Skipped {
                path: path::from_bytes(if is_first { folder } else { &leaf.path }),
                reason,
            }),
        }
    }
    folders
}

/// Why this manifest could make a package nowhere.
fn fault_of(manifest: &Leaf) -> Option<String> {
    let name = shown_path(name_of(&manifest.path));
    if manifest.mode == Mode::Symlink {
        return Some(format!("its `{name}` is a symlink"));
    }
    manifest_folder(&manifest.path).is_none().then(|| {
        format!(
            "only macOS or Windows would take `{}` for a `SKILL.md`; \
             give it exactly that name if it is a skill",
            crate::reveal(&name)
        )
    })
}

#[cfg(test)]
mod tests {
    use headwater_core::git::ObjectFormat;

    use super::*;
    use crate::{LONGEST_PATH, Limits, Problem};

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
    fn a_linked_manifest_in_an_ignored_folder_fails_no_parent_either() {
        let found = find(&["a/SKILL.md", "a/tests/t/SKILL.md@"], &[]);
        assert_eq!(contents(&found), ["a: SKILL.md"]);
    }

    #[test]
    fn each_other_spelling_of_a_manifest_is_skipped_under_a_path_of_its_own() {
        let found = find(
            &[
                "a/SKILL.md",
                "a/inner/Skill.MD",
                "a/skill.md@",
                "b/Skill.md",
                "b/skill.md",
                "c/skill.md",
                "c/SKILL.md@",
                "skill.md",
            ],
            &[],
        );
        assert_eq!(contents(&found), ["a: SKILL.md inner/Skill.MD"]);
        let skipped: Vec<_> = found.skipped.iter().map(|one| &one.path).collect();
        assert_eq!(
            skipped,
            [
                "c",
                "a/inner",
                "a/skill.md",
                "b",
                "b/skill.md",
                "c/skill.md",
                "."
            ]
        );
    }

    #[test]
    fn an_unread_subtree_holds_back_only_the_package_around_it() {
        let found = find(&["SKILL.md", "a/SKILL.md", "b/SKILL.md"], &["a/scripts"]);
        assert_eq!(contents(&found), [".: SKILL.md", "b: SKILL.md"]);
        assert_eq!(found.incomplete, ["a"]);
    }
}
