//! The skills that a plugin holds, by the hashes that they have as packages of their own.

use std::collections::BTreeMap;

use headwater_core::{Digest, path};

use super::manifest::ENTRY;
use crate::{File, IgnoreRules, MANIFEST, content_hash, hash_without_bits};

/// A skill inside a plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// From the plugin's folder.
    pub folder: String,
    pub hash: Digest,
    pub hash_without_bits: Digest,
}

/// `files` are sorted by path. As in a source, a skill ends where another begins.
pub fn parts_of(files: &[File]) -> Vec<Part> {
    let folders = files
        .iter()
        .filter_map(|file| match file.path.rsplit_once('/') {
            Some((folder, MANIFEST)) => Some(folder),
            _ => (file.path == MANIFEST).then_some(path::ROOT),
        });
    let mut skills: BTreeMap<&str, Vec<File>> = folders.map(|one| (one, Vec::new())).collect();
    let ignore = IgnoreRules::default();
    for file in files.iter().filter(|file| file.path != ENTRY) {
        let slashes = file.path.rmatch_indices('/');
        let above = slashes.map(|(end, _)| (&file.path[..end], &file.path[end + 1..]));
        for (folder, within) in above.chain([(path::ROOT, &*file.path)]) {
            let Some(own) = skills.get_mut(folder) else {
                continue;
            };
            own.push(File {
                path: within.into(),
                ..file.clone()
            });
            // A skill that is ignored stays in the one around it too.
            if ignore.reason_to_skip(folder).is_none() {
                break;
            }
        }
    }
    let parts = skills.into_iter().map(|(folder, files)| Part {
        folder: folder.into(),
        hash: content_hash(&files),
        hash_without_bits: hash_without_bits(&files),
    });
    parts.collect()
}
