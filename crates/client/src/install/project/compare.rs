//! Compares a folder with what a hub says of it, with no archive at hand.

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use headwater_core::{Digest, path};
use headwater_skill::{File, content_hash, hash_without_bits};
use itertools::Itertools;

use crate::install::inspect::differences;
use crate::install::leftovers::leftover_at;
use crate::install::listing::{Dependencies, Listed, Listing};

/// Where ClawHub's clients note what they installed. Projects commit it, and it holds no code.
const RECEIPT: &str = ".clawhub/origin.json";

/// What to make of a leftover, such as `node_modules`, where git cannot say whether it is committed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum InDoubt {
    Allow,
    Refuse,
}

/// The files in which the folder differs from a version's, other than in line endings and execute
/// bits. A leftover can hold code, so one that comes with the repository counts.
pub(super) fn edits(folder: &Path, files: &[File], in_doubt: InDoubt) -> io::Result<Vec<String>> {
    let model = Listing::of_files(files);
    let dependencies = if files.iter().any(|file| leftover_at(&file.path).is_some()) {
        Dependencies::Read
    } else {
        Dependencies::Skip
    };
    let listing = Listing::of_folder(folder, dependencies)?;
    let mut edits = differences(&listing, &model);
    if !edits.is_empty() {
        return Ok(edits);
    }
    let is_as_shipped = |path: &str| {
        let pair = listing.files.get(path).zip(model.files.get(path));
        pair.is_some_and(|(listed, original)| listed.says_the_same_as(original))
    };
    let leftovers = listing
        .paths()
        .filter(|path| !is_as_shipped(path))
        .collect_vec();
    if leftovers.is_empty() {
        return Ok(edits);
    }
    let tracked = tracked_files(folder);
    for leftover in leftovers {
        match &tracked {
            Some(tracked) if tracked.iter().any(|file| path::is_within(file, leftover)) => {
                edits.push(format!("{leftover} (committed)"));
            }
            None if in_doubt == InDoubt::Refuse => edits.push(format!("{leftover} (added)")),
            Some(_) | None => {}
        }
    }
    Ok(edits)
}

/// From the folder, but for the [`RECEIPT`]. `None` if it is in no repository, or there is no git.
fn tracked_files(folder: &Path) -> Option<Vec<String>> {
    let output = Command::new("git")
        .args(["ls-files", "-z"])
        .current_dir(folder)
        // In a hook, this would make git take the folder for the repository's root.
        .env_remove("GIT_DIR")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let names = String::from_utf8_lossy(&output.stdout);
    let names = names.split_terminator('\0');
    let names = names.filter(|name| *name != RECEIPT).map(Into::into);
    output.status.success().then(|| names.collect())
}

/// The content hashes that a folder may have had before an installer or git changed it.
pub(super) fn likely_hashes(folder: &Path) -> io::Result<Vec<Digest>> {
    let listing = Listing::of_folder(folder, Dependencies::Skip)?;
    if listing.unread.iter().any(|one| leftover_at(one).is_none()) {
        return Ok(Vec::new());
    }
    let endings: [fn(&Listed) -> Digest; 2] = [|one| one.as_it_is, |one| one.with_lf];
    let mut hashes = Vec::new();
    for (hash_of, has_leftovers) in endings.into_iter().cartesian_product([true, false]) {
        let files = listing
            .files
            .iter()
            .filter(|(path, _)| has_leftovers || leftover_at(path).is_none())
            .map(|(path, listed)| listed.as_file(path, hash_of(listed)))
            .collect_vec();
        hashes.extend([content_hash(&files), hash_without_bits(&files)]);
    }
    Ok(hashes.into_iter().unique().collect())
}
