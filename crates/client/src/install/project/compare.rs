//! Compares a folder with what a hub says of it, with no archive at hand.

use std::io;
use std::path::Path;

use headwater_core::Digest;
use headwater_skill::{File, content_hash, hash_without_bits};
use itertools::Itertools;

use super::tracked::Tracked;
use crate::install::inspect::differences;
use crate::install::leftovers::leftover_at;
use crate::install::listing::{Dependencies, Listed, Listing};

/// Where ClawHub's clients note what they installed. Projects commit it, and it holds no code.
const RECEIPT: &str = "/.clawhub/origin.json";

/// How a leftover, such as `node_modules`, is judged.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strictness {
    Usual,
    /// It passes only where git says that nothing of it is committed.
    Pinned,
}

/// The files in which the folder differs from a version's, other than in line endings and execute
/// bits. A leftover can hold code, so one that comes with the repository counts.
pub(super) fn edits(
    folder: &Path,
    files: &[File],
    tracked: &Tracked,
    strictness: Strictness,
) -> io::Result<Vec<String>> {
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
    let is_let_off = |file: &&str| strictness == Strictness::Usual && file.ends_with(RECEIPT);
    for leftover in leftovers {
        match tracked.at(&folder.join(leftover)) {
            Some(files) if files.iter().all(is_let_off) => {}
            Some(_) => edits.push(format!("{leftover} (committed)")),
            None if strictness == Strictness::Pinned => edits.push(format!("{leftover} (added)")),
            None => {}
        }
    }
    Ok(edits)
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
