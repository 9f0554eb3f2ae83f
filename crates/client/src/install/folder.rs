//! A skill's folder is replaced whole or not at all.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io, iter};

use headwater_core::Digest;
use headwater_skill::archive;
use tempfile::TempDir;

/// New content, unpacked beside its place. Whatever it displaces is deleted with it.
pub(super) struct Staged {
    aside: TempDir,
    pub hash: Digest,
}

fn aside(target: &Path) -> io::Result<TempDir> {
    let parent = target.parent().unwrap_or(target);
    fs::create_dir_all(parent)?;
    tempfile::Builder::new()
        .prefix(".headwater-")
        .tempdir_in(parent)
}

impl Staged {
    pub fn unpack(zip: &[u8], target: &Path) -> io::Result<Self> {
        let aside = aside(target)?;
        archive::unpack(zip, &aside.path().join("new"))?;
        Ok(Self {
            hash: hash(&aside.path().join("new"))?,
            aside,
        })
    }

    pub fn swap_in(self, target: &Path) -> io::Result<()> {
        let (new, old) = (self.aside.path().join("new"), self.aside.path().join("old"));
        // Where this works, there is no moment without the skill.
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        if rustix::fs::renameat_with(
            rustix::fs::CWD,
            &new,
            rustix::fs::CWD,
            target,
            rustix::fs::RenameFlags::EXCHANGE,
        )
        .is_ok()
        {
            return Ok(());
        }
        if target.symlink_metadata().is_ok() {
            fs::rename(target, &old)?;
        }
        fs::rename(&new, target).inspect_err(|_| drop(fs::rename(&old, target)))
    }
}

pub(super) fn remove(target: &Path) -> io::Result<()> {
    fs::rename(target, aside(target)?.path().join("old"))
}

/// `None` if nothing is there.
pub(super) fn state_of(target: &Path) -> io::Result<Option<Digest>> {
    match hash(target) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        hash => hash.map(Some),
    }
}

/// Covers names and bytes, and follows no link. What Python and Finder leave behind is no edit.
fn hash(path: &Path) -> io::Result<Digest> {
    let kind = path.symlink_metadata()?.file_type();
    if !kind.is_dir() {
        return Ok(if kind.is_file() {
            Digest::of(fs::read(path)?)
        } else {
            Digest::of("a link")
        });
    }
    let mut lines = BTreeMap::new();
    for entry in fs::read_dir(path)? {
        let (name, path) = entry.map(|entry| (entry.file_name(), entry.path()))?;
        if name != "__pycache__" && name != ".DS_Store" {
            lines.insert(name.into_encoded_bytes(), hash(&path)?);
        }
    }
    let bytes = lines
        .iter()
        .flat_map(|(name, hash)| name.iter().chain(iter::once(&0)).chain(hash.as_bytes()));
    Ok(Digest::of(bytes.copied().collect::<Vec<_>>()))
}
