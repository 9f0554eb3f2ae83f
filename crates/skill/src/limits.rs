//! How large a package and its parts may be.

use serde::{Deserialize, Serialize};

use crate::problem::shown_path;
use crate::{PackageKind, Problem};

const MIB: u64 = 1 << 20;

/// How large a package may be, unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub files: usize,
    pub file_size: u64,
    pub package_size: u64,
    /// For a plugin, [`Self::at`] puts these in place of `files` and `package_size`.
    pub plugin_files: usize,
    pub plugin_size: u64,
    /// Whose `files` and `package_size` they are.
    #[serde(skip)]
    pub kind: PackageKind,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            files: 100,
            file_size: 10 * MIB,
            package_size: 100 * MIB,
            plugin_files: 2000,
            plugin_size: 200 * MIB,
            kind: PackageKind::Skill,
        }
    }
}

impl Limits {
    /// The most that any hub can be set to accept, and so the most that an installer unpacks.
    pub const HIGHEST: Self = Self {
        files: 50_000,
        file_size: 1024 * MIB,
        package_size: 2048 * MIB,
        plugin_files: 50_000,
        plugin_size: 2048 * MIB,
        kind: PackageKind::Skill,
    };

    /// Those for the package at this place.
    pub fn at(&self, place: &str) -> Self {
        self.of(PackageKind::at(place))
    }

    pub fn of(&self, kind: PackageKind) -> Self {
        match kind {
            PackageKind::Skill => *self,
            PackageKind::Plugin => Self {
                files: self.plugin_files,
                package_size: self.plugin_size,
                kind,
                ..*self
            },
        }
    }

    /// Checks a package's files, in order. Give 0 for a size that is not known yet.
    pub fn check<'a>(
        &self,
        files: impl ExactSizeIterator<Item = (&'a [u8], u64)>,
    ) -> Result<(), Problem> {
        let count = files.len();
        let mut total = 0u64;
        for (index, (path, size)) in files.enumerate() {
            let file = || shown_path(path);
            total = total.saturating_add(size);
            if index >= self.files {
                return Err(Problem::TooManyFiles {
                    file: file(),
                    count,
                    limit: self.files,
                    kind: self.kind,
                });
            } else if size > self.file_size {
                return Err(Problem::FileTooLarge {
                    file: file(),
                    limit: self.file_size,
                });
            } else if total > self.package_size {
                return Err(Problem::PackageTooLarge {
                    file: file(),
                    limit: self.package_size,
                    kind: self.kind,
                });
            }
        }
        Ok(())
    }

    /// The most that a legal package can take as a zip or a git pack.
    pub fn packed_size(&self) -> u64 {
        self.with_overhead(self.package_size)
    }

    /// `bytes`, plus headers for every file and what deflate adds to data that does not compress.
    pub fn with_overhead(&self, bytes: u64) -> u64 {
        bytes + bytes / 64 + self.files as u64 * 4096
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(sizes: &[u64]) -> Result<(), Problem> {
        let names: [&[u8]; 4] = [b"a", b"b", b"c", b"d"];
        let limits = Limits {
            files: 3,
            file_size: 10,
            package_size: 25,
            ..Limits::default()
        };
        limits.check(names.into_iter().zip(sizes.iter().copied()))
    }

    #[test]
    fn a_package_may_reach_each_limit_but_not_pass_it() {
        assert_eq!(check(&[10, 10, 5]), Ok(()));
        assert_eq!(
            check(&[1, 11]),
            Err(Problem::FileTooLarge {
                file: "b".into(),
                limit: 10
            })
        );
        assert_eq!(
            check(&[10, 10, 6]),
            Err(Problem::PackageTooLarge {
                file: "c".into(),
                limit: 25,
                kind: PackageKind::Skill
            })
        );
        assert_eq!(
            check(&[0; 4]),
            Err(Problem::TooManyFiles {
                file: "d".into(),
                count: 4,
                limit: 3,
                kind: PackageKind::Skill
            })
        );
    }
}
