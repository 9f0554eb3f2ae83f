//! The lengths that are the same on every hub, and that no setting changes.

/// The most bytes in a skill's `name`.
pub const LONGEST_NAME: usize = 256;

/// The most bytes in a skill's `description`.
pub const LONGEST_DESCRIPTION: usize = 16 << 10;

/// The most bytes from the start of a file to the end of its front matter.
pub const LONGEST_FRONT_MATTER: usize = 64 << 10;

/// The most bytes in the path of a package's folder, and in the path of a file within it.
pub const LONGEST_PATH: usize = 1024;
