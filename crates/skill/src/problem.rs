//! The reasons for which a package fails.

use bytesize::ByteSize;
use headwater_core::path;

use crate::{LONGEST_FRONT_MATTER, LONGEST_PATH, PackageKind};

/// Why a package cannot be mirrored. It holds until the content or the limits change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("{count} files, over the limit of {limit} from `{file}` on (setting `{}`)", files_setting(*kind))]
    TooManyFiles {
        file: String,
        count: usize,
        limit: usize,
        kind: PackageKind,
    },
    #[error(
        "`{file}` is over the limit of {} a file (setting `limits.file_size`)",
        ByteSize(*limit)
    )]
    FileTooLarge { file: String, limit: u64 },
    #[error(
        "`{file}` takes the package over the limit of {} (setting `{}`)",
        ByteSize(*limit), size_setting(*kind)
    )]
    PackageTooLarge {
        file: String,
        limit: u64,
        kind: PackageKind,
    },
    #[error(
        "the path of its folder is over the limit of {LONGEST_PATH} bytes; \
         move the package to a shorter one"
    )]
    FolderPathTooLong,
    #[error(
        "its links take it over the limit of {limit} files from `{file}` on \
         (setting `{}`)", files_setting(*kind)
    )]
    TooManyLinkedFiles {
        file: String,
        limit: usize,
        kind: PackageKind,
    },
    #[error("`{file}` is a symlink {fault}")]
    BadLink { file: String, fault: LinkFault },
    #[error("`{0}` is a symlink; a package holds only regular files")]
    Symlink(String),
    #[error("`{0}` is a submodule; a package holds only regular files")]
    Submodule(String),
    #[error("`{0}` is a Git LFS pointer; the real file is not in the repository")]
    LfsPointer(String),
    #[error("`{file}` is unsafe to unpack: {why}; rename it")]
    UnsafePath { file: String, why: String },
    #[error("`{0}` belongs to a nested package")]
    NestedPackage(String),
    #[error("there is no `SKILL.md` at the root of the package")]
    NoManifest,
    #[error("it has no plugin manifest")]
    NoPluginManifest,
    #[error("`{file}` {why}; an agent could not load the plugin")]
    BadPluginManifest { file: String, why: String },
    #[error(
        "`SKILL.md` has no front matter: \
         it must be UTF-8 and begin with a block between two `---` lines"
    )]
    NoFrontMatter,
    #[error(
        "the front matter of `SKILL.md` does not end within the limit of {}; \
         close it with a `---` line, and move long text below that",
        ByteSize(LONGEST_FRONT_MATTER as u64)
    )]
    FrontMatterTooLong,
    #[error(
        "`SKILL.md` has no `description` in its front matter, \
         so agents would not know when to use it"
    )]
    NoDescription,
    #[error("`{key}` in `SKILL.md` has {length} bytes, over the limit of {limit}; shorten it")]
    FieldTooLong {
        key: &'static str,
        length: usize,
        limit: usize,
    },
}

/// Why a link cannot be stored as what it points to. Each goes on from "is a symlink".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkFault {
    #[error("that loops, or leads through over 40 links; point it at the file or folder itself")]
    Loop,
    #[error("that leaves the repository or the upload; put a copy in its place")]
    Leaves,
    #[error("to the absolute path `{0}`; make it relative, or put a copy in its place")]
    Absolute(String),
    #[error(
        "to `{0}`, which is not there or is left out as an ignored file; \
         add that, or remove the link"
    )]
    Dangling(String),
    #[error("into the submodule `{0}`, whose files are not in the repository; copy them instead")]
    Submodule(String),
    #[error("to nothing; remove it")]
    Empty,
    #[error("to a path of over {LONGEST_PATH} bytes; shorten it")]
    TooLong,
    #[error("among links that are too much to follow; put copies in their place")]
    TooMuchWork,
}

impl Problem {
    pub(crate) fn unsafe_path(path: impl AsRef<[u8]>, why: impl Into<String>) -> Self {
        Self::UnsafePath {
            file: shown_path(path.as_ref()),
            why: why.into(),
        }
    }
}

fn files_setting(kind: PackageKind) -> &'static str {
    match kind {
        PackageKind::Skill => "limits.files",
        PackageKind::Plugin => "limits.plugin_files",
    }
}

fn size_setting(kind: PackageKind) -> &'static str {
    match kind {
        PackageKind::Skill => "limits.package_size",
        PackageKind::Plugin => "limits.plugin_size",
    }
}

/// A path as a reason names it. Git allows paths of any length, and reasons are stored.
pub(crate) fn shown_path(bytes: &[u8]) -> String {
    let text = path::from_bytes(bytes);
    if text.len() <= LONGEST_PATH {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(LONGEST_PATH)])
}
