//! PostgreSQL cannot index a row of over 2,700 bytes, and both databases must take the same rows.

use headwater_core::Digest;

/// The longest path of a package's folder, or address of a source, in bytes.
pub const LONGEST_PATH: usize = 1024;

/// How much of a longer path is kept, for people to know it by.
const KEPT_BYTES: usize = 200;

/// The path itself, or for one that is too long its start and a hash, so that each stays distinct.
pub fn fit_path(path: &str) -> String {
    if path.len() <= LONGEST_PATH {
        return path.into();
    }
    let start = &path[..path.floor_char_boundary(KEPT_BYTES)];
    format!("{start}…{:.16}", Digest::of(path))
}
