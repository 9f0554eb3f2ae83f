//! Tells what a skill's folder holds, by comparing its files with the hub's versions.
//!
//! The lock file has no say in this: whoever can edit the folder can edit the lock too.
//!
//! A hub gives the hash of every version, but not the files of one that is not on offer. So each way in
//! which the folder may have been changed without an edit is undone, and the result is hashed.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use headwater_core::{AtPath, Digest, Result};
use headwater_protocol::api::Skill;
use headwater_skill::{File, content_hash};
use itertools::{Itertools, iproduct};

use super::history::History;
use super::leftovers::{Fate, leftover_at};
use super::listing::{Dependencies, Listing};

const MOST_FILES_NAMED: usize = 10;

/// What is at the place of a skill's folder.
pub(super) struct Inspection {
    pub found: Found,
    /// The leftovers that must outlive the skill's own files.
    pub kept: Vec<String>,
}

/// What a folder holds apart from leftovers.
#[derive(PartialEq)]
pub(super) enum Found {
    Nothing,
    /// Just the files of the version with this content hash.
    Exactly(Digest),
    /// That version, apart from leftovers, line endings and execute bits.
    Nearly(Digest),
    /// Something that the hub has never published as this skill.
    Other {
        /// A clause that names the files.
        difference: String,
    },
}

/// A guess at how a folder was when it was installed.
#[derive(Clone, Copy)]
struct Guess<'a> {
    /// A version whose execute bits, line endings and leftovers it had.
    model: &'a Listing,
    /// The line endings of the files that the model lacks.
    endings: Endings,
    /// The leftovers that came with the package, besides the model's.
    shipped: &'a [Fate],
}

#[derive(Clone, Copy, PartialEq)]
enum Endings {
    AsTheyAre,
    Lf,
    Crlf,
}

impl Found {
    pub fn is_version(&self, version: &Skill) -> bool {
        matches!(self, Self::Exactly(hash) | Self::Nearly(hash) if *hash == version.content_hash)
    }
}

impl Inspection {
    pub fn other(difference: impl Into<String>) -> Self {
        let difference = difference.into();
        Self {
            found: Found::Other { difference },
            kept: Vec::new(),
        }
    }
}

/// `locked` is the version that the lock names, which is only where the search begins.
pub(super) async fn inspect(
    history: &mut History,
    folder: &Path,
    locked: Option<&str>,
) -> Result<Inspection> {
    let listing = if !is_occupied(folder)? {
        Listing::default()
    } else if folder.symlink_metadata().at(folder)?.is_dir() {
        Listing::of_folder(folder, Dependencies::Skip).at(folder)?
    } else {
        return Ok(Inspection::other("it is a link or a file"));
    };
    if listing.paths().all(|path| leftover_at(path).is_some()) {
        return Ok(Inspection {
            found: Found::Nothing,
            kept: kept_among(listing.paths()),
        });
    }
    let no_model = Listing::default();
    if let Some(inspection) = recognise(&listing, &no_model, history.known_versions()) {
        return Ok(inspection);
    }
    let versions = history.all_versions().await?.to_vec();
    if let Some(inspection) = recognise(&listing, &no_model, &versions) {
        return Ok(inspection);
    }

    let likely = likely_versions(&versions, locked);
    let mut models = Vec::new();
    for version in &likely {
        let model = Listing::of_archive(&history.archive(version).await?)?;
        if let Some(inspection) = recognise(&listing, &model, &versions) {
            return Ok(inspection);
        }
        models.push(model);
    }
    // A few packages come with their dependencies.
    let listing = if listing.has_skipped_folders {
        Listing::of_folder(folder, Dependencies::Read).at(folder)?
    } else {
        listing
    };
    let mut any_model = models.iter().chain([&no_model]);
    if let Some(inspection) = any_model.find_map(|model| recognise(&listing, model, &versions)) {
        return Ok(inspection);
    }
    Ok(Inspection::other(
        match likely.first().zip(models.first()) {
            Some((version, model)) => {
                let files = first_few(&differences(&listing, model));
                format!("it differs from {} in {files}", version.version)
            }
            None => "no version is on offer, so there is none to compare its files with".into(),
        },
    ))
}

/// Whether anything is at `path`, even a broken link.
pub(super) fn is_occupied(path: &Path) -> Result<bool> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true).at(path),
    }
}

/// The locked version and the live one, if their files can be had.
fn likely_versions<'a>(versions: &'a [Skill], locked: Option<&str>) -> Vec<&'a Skill> {
    let offered = || versions.iter().filter(|version| version.is_offered());
    let mut likely = Vec::from_iter(offered().find(|one| Some(&*one.version) == locked));
    likely.extend(offered().next());
    likely.dedup_by_key(|version| version.content_hash);
    likely
}

/// `None` if no guess makes `listing` one of `versions`.
fn recognise(listing: &Listing, model: &Listing, versions: &[Skill]) -> Option<Inspection> {
    if listing.unread.iter().any(|one| leftover_at(one).is_none()) {
        return None;
    }
    let shipped: [&[Fate]; 3] = [&[Fate::Kept, Fate::Deleted], &[Fate::Kept], &[]];
    let endings = [Endings::AsTheyAre, Endings::Lf, Endings::Crlf];
    for (attempt, (endings, shipped)) in iproduct!(endings, shipped).enumerate() {
        let guess = Guess {
            model,
            endings,
            shipped,
        };
        let hash = content_hash(&guess.files(listing));
        if !versions.iter().any(|version| version.content_hash == hash) {
            continue;
        }
        let has_undone_nothing = attempt == 0 && model.files.is_empty();
        let found = if has_undone_nothing && listing.unread.is_empty() {
            Found::Exactly(hash)
        } else {
            Found::Nearly(hash)
        };
        let added = listing.files.keys().filter(|path| !guess.includes(path));
        let kept = kept_among(added.chain(&listing.unread));
        return Some(Inspection { found, kept });
    }
    None
}

impl Guess<'_> {
    /// Whether the package had this file of the folder.
    fn includes(&self, path: &str) -> bool {
        leftover_at(path).is_none_or(|leftover| {
            self.shipped.contains(&leftover.fate) || self.model.files.contains_key(path)
        })
    }

    /// The package's files, sorted by path.
    fn files(&self, listing: &Listing) -> Vec<File> {
        let mut files = Vec::new();
        // A package's caches are rewritten and deleted like any others.
        for (path, original) in &self.model.files {
            if is_cache(path) {
                files.push(original.as_file(path, original.as_it_is));
            }
        }
        for (path, listed) in &listing.files {
            let original = self.model.files.get(path);
            if !self.includes(path) || (original.is_some() && is_cache(path)) {
                continue;
            }
            let hash = match (original, self.endings) {
                (Some(original), _) if listed.says_the_same_as(original) => original.as_it_is,
                (_, Endings::AsTheyAre) => listed.as_it_is,
                (_, Endings::Lf) => listed.with_lf,
                (_, Endings::Crlf) => listed.with_crlf,
            };
            files.push(original.unwrap_or(listed).as_file(path, hash));
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }
}

fn is_cache(path: &str) -> bool {
    leftover_at(path).is_some_and(|leftover| leftover.fate == Fate::Deleted)
}

fn kept_among<'a>(paths: impl Iterator<Item = &'a String>) -> Vec<String> {
    let leftovers = paths.filter_map(|path| leftover_at(path));
    let kept = leftovers.filter(|leftover| leftover.fate == Fate::Kept);
    let distinct: BTreeSet<&str> = kept.map(|leftover| leftover.path).collect();
    distinct.into_iter().map(Into::into).collect()
}

/// Such as `SKILL.md (changed)` and `notes.md (added)`. Leftovers are not among them.
pub(super) fn differences(listing: &Listing, model: &Listing) -> Vec<String> {
    let present: BTreeSet<&String> = listing.paths().collect();
    let mut named = Vec::new();
    for (path, original) in &model.files {
        let listed = listing.files.get(path);
        if is_cache(path) || listed.is_some_and(|listed| listed.says_the_same_as(original)) {
            continue;
        }
        if present.contains(path) {
            named.push(format!("{path} (changed)"));
        } else {
            named.push(format!("{path} (deleted)"));
        }
    }
    for path in present {
        if !model.files.contains_key(path) && leftover_at(path).is_none() {
            named.push(format!("{path} (added)"));
        }
    }
    named
}

pub(super) fn first_few(named: &[String]) -> String {
    let first = named.iter().take(MOST_FILES_NAMED).join(", ");
    match named.len().saturating_sub(MOST_FILES_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
