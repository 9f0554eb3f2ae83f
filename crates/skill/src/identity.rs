//! The two hashes of a package. Both take its files sorted by path.

use headwater_core::git::Leaf;
use headwater_core::{Digest, Hasher};

use crate::File;

/// Known from a tree alone, so an unchanged package costs no download.
pub(crate) fn fingerprint(files: &[Leaf]) -> Digest {
    let mut hasher = Hasher::default();
    for file in files {
        add_line(
            &mut hasher,
            file.mode.octal(),
            file.id.as_bytes(),
            &file.path,
        );
    }
    hasher.finish()
}

/// Paths, bytes and execute bits: what a reviewer approves. It depends on neither git nor zip.
///
/// `files` are sorted by path.
pub fn content_hash(files: &[File]) -> Digest {
    let mut hasher = Hasher::default();
    for file in files {
        let mode = if file.executable { "755" } else { "644" };
        add_line(
            &mut hasher,
            mode,
            file.sha256.as_bytes(),
            file.path.as_bytes(),
        );
    }
    hasher.finish()
}

/// The content hash of the same files with no execute bit, as many installers leave them.
pub fn hash_without_bits(files: &[File]) -> Digest {
    let mut files = files.to_vec();
    for file in &mut files {
        file.executable = false;
    }
    content_hash(&files)
}

fn add_line(hasher: &mut Hasher, mode: &str, hash: &[u8], path: &[u8]) {
    for part in [mode.as_bytes(), hash, path, b"\0"] {
        hasher.update(part);
    }
}
