//! Tells what a skill's folder holds, by comparing its files with the hub's versions.
//!
//! The lock file has no say in this: whoever can edit the folder can edit the lock too.

use std::collections::HashMap;
use std::path::Path;
use std::{fs, io};

use headwater_core::{AtPath, Digest, Hasher, Result};
use headwater_protocol::api::{Skill, SkillRef};
use headwater_skill::{File, content_hash};

use crate::Client;

/// What is at the place of a skill's folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Found {
    Nothing,
    /// Just the files of the version with this content hash.
    Exactly(Digest),
    /// That version, apart from litter and execute bits, which are nobody's edits.
    Nearly(Digest),
    /// Something that the hub has never published as this skill.
    Other,
}

impl Found {
    pub fn is_version(self, version: &Skill) -> bool {
        self == Self::Exactly(version.content_hash) || self == Self::Nearly(version.content_hash)
    }
}

/// `versions` are the skill's, newest first. `locked` is only where the search begins.
pub(super) async fn inspect(
    hub: &Client,
    folder: &Path,
    versions: &[Skill],
    locked: Option<&SkillRef>,
) -> Result<Found> {
    if !is_occupied(folder)? {
        return Ok(Found::Nothing);
    }
    let Some(files) = read_files(folder).at(folder)? else {
        return Ok(Found::Other);
    };
    let published = |files: &[File]| {
        let hash = content_hash(files);
        let is_published = versions.iter().any(|version| version.content_hash == hash);
        is_published.then_some(hash)
    };
    if let Some(hash) = published(&files) {
        return Ok(Found::Exactly(hash));
    }
    if let Some(hash) = published(&aligned(&files, &[])) {
        return Ok(Found::Nearly(hash));
    }
    // Some systems drop execute bits, and a package can hold litter of its own.
    let offered = || versions.iter().filter(|version| !version.yanked);
    let mut models = Vec::from_iter(offered().find(|one| Some(&one.pinned()) == locked));
    models.extend(offered().next());
    models.dedup_by_key(|version| version.content_hash);
    for model in models {
        let model = hub.skill(&model.pinned()).await?;
        if let Some(hash) = published(&aligned(&files, &model.files)) {
            return Ok(Found::Nearly(hash));
        }
    }
    Ok(Found::Other)
}

/// Whether anything is at `path`, even a broken link.
pub(super) fn is_occupied(path: &Path) -> Result<bool> {
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        found => found.map(|_| true).at(path),
    }
}

/// What Python and Finder leave behind.
pub(super) fn is_litter(path: &str) -> bool {
    path.split('/')
        .any(|name| name == "__pycache__" || name == ".DS_Store")
}

/// `files`, with the litter and the execute bits of `model` in place of their own.
fn aligned(files: &[File], model: &[File]) -> Vec<File> {
    let bits: HashMap<_, _> = model
        .iter()
        .map(|file| (&file.path, file.executable))
        .collect();
    let mut aligned = Vec::new();
    for file in files.iter().filter(|file| !is_litter(&file.path)) {
        aligned.push(File {
            executable: bits.get(&file.path).copied().unwrap_or(file.executable),
            ..file.clone()
        });
    }
    aligned.extend(model.iter().filter(|file| is_litter(&file.path)).cloned());
    aligned.sort_by(|a, b| a.path.cmp(&b.path));
    aligned
}

/// Sorted by path. `None` if it holds what no package can, such as a link.
fn read_files(folder: &Path) -> io::Result<Option<Vec<File>>> {
    if !folder.symlink_metadata()?.is_dir() {
        return Ok(None);
    }
    let mut files = Vec::new();
    let mut prefixes = vec![String::new()];
    while let Some(prefix) = prefixes.pop() {
        for entry in fs::read_dir(folder.join(&prefix))? {
            let entry = entry?;
            let Ok(name) = entry.file_name().into_string() else {
                return Ok(None);
            };
            let metadata = entry.metadata()?;
            if metadata.is_dir() {
                prefixes.push(format!("{prefix}{name}/"));
                continue;
            }
            if !metadata.is_file() {
                return Ok(None);
            }
            let mut hasher = Hasher::default();
            let size = io::copy(&mut fs::File::open(entry.path())?, &mut hasher)?;
            files.push(File {
                path: format!("{prefix}{name}"),
                size,
                executable: is_executable(&metadata),
                sha256: hasher.finish(),
            });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Some(files))
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> bool {
    false
}
