use bytesize::ByteSize;

/// Why a package cannot be mirrored. It holds until the content or the limits change.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("{count} files, over the limit of {limit} from `{file}` on (setting `limits.files`)")]
    TooManyFiles {
        file: String,
        count: usize,
        limit: usize,
    },
    #[error("`{file}` is over the limit of {} a file (setting `limits.file_size`)", ByteSize(*limit))]
    FileTooLarge { file: String, limit: u64 },
    #[error("`{file}` takes the package over the limit of {} (setting `limits.package_size`)", ByteSize(*limit))]
    PackageTooLarge { file: String, limit: u64 },
    #[error("`{0}` is a symlink; a package holds only regular files")]
    Symlink(String),
    #[error("`{0}` is a submodule; a package holds only regular files")]
    Submodule(String),
    #[error("`{0}` is a Git LFS pointer; the real file is not in the repository")]
    LfsPointer(String),
    #[error("`{file}` is unsafe to unpack: {why}")]
    UnsafePath { file: String, why: String },
    #[error("`{0}` belongs to a nested package")]
    NestedPackage(String),
    #[error("there is no `SKILL.md` at the root of the package")]
    NoManifest,
    #[error(
        "`SKILL.md` has no front matter: it must be UTF-8 and begin with a block between two `---` lines"
    )]
    NoFrontMatter,
    #[error(
        "`SKILL.md` has no `description` in its front matter, so agents would not know when to use it"
    )]
    NoDescription,
}
