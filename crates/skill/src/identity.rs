//! The two hashes of a package. Both take its files sorted by path.

use headwater_core::Digest;
use headwater_core::git::Leaf;

use crate::File;

/// Known from a tree alone, so an unchanged package costs no download.
pub(crate) fn fingerprint(files: &[Leaf]) -> Digest {
    hash_lines(
        files
            .iter()
            .map(|file| (file.mode.octal(), file.id.as_bytes(), &file.path[..])),
    )
}

/// Paths, bytes and execute bits: what a reviewer approves. It depends on neither git nor zip.
pub(crate) fn content_hash(files: &[File]) -> Digest {
    let mode = |file: &File| if file.executable { "755" } else { "644" };
    hash_lines(files.iter().map(|file| {
        (
            mode(file),
            &file.sha256.as_bytes()[..],
            file.path.as_bytes(),
        )
    }))
}

fn hash_lines<'a>(files: impl Iterator<Item = (&'a str, &'a [u8], &'a [u8])>) -> Digest {
    let mut lines = Vec::new();
    for (mode, hash, path) in files {
        for part in [mode.as_bytes(), hash, path, b"\0"] {
            lines.extend_from_slice(part);
        }
    }
    Digest::of(lines)
}
