//! Unpacks a published version into a folder, whole or not at all.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use headwater_core::Digest;
use headwater_protocol::api::SkillRef;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::Limits;
use headwater_skill::archive::{self, Inflater};
use serde::{Deserialize, Serialize};

use crate::Client;

/// Beside the skills: what was installed in each folder, so that an update can tell edits from old content.
const RECORD: &str = ".headwater.json";

#[derive(Clone, Debug, Serialize)]
pub struct Installed {
    pub namespace: String,
    pub slug: String,
    pub version: String,
    pub path: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    namespace: String,
    version: String,
    /// A hash of the folder as it was written.
    folder: Digest,
}

impl Client {
    /// Writes `dir/SLUG`. Without `force`, a folder that holds anything else is left alone.
    pub async fn install(&self, wanted: &SkillRef, dir: &Path, force: bool) -> Result<Installed> {
        let skill = self.skill(wanted).await?.skill;
        let zip = self.archive(&skill).await?;
        if Digest::of(&zip) != skill.archive_digest {
            let error =
                ErrorKind::Unavailable.error(format!("the download of {wanted} does not match its digest"));
            return Err(
                error.hint("Nothing was written. Try again; if it persists, the hub's copy is damaged")
            );
        }
        // The slug is the caller's, already checked: a hub's reply never chooses where files go.
        let SkillRef { namespace, slug, .. } = wanted.clone();
        let installed = Installed { path: dir.join(&slug), namespace, slug, version: skill.version };
        fs::create_dir_all(dir).map_err(cannot_write(dir))?;
        let aside =
            tempfile::Builder::new().prefix(".headwater-").tempdir_in(dir).map_err(cannot_write(dir))?;
        unpack(&zip, &aside.path().join("new"))?;
        swap_in(aside.path(), dir, &installed, force)?;
        Ok(installed)
    }
}

fn unpack(zip: &[u8], folder: &Path) -> Result<()> {
    let damaged = |error: archive::Error| ErrorKind::Unavailable.error(error);
    let mut inflater = Inflater::default();
    for entry in archive::read(zip, &Limits::HIGHEST).map_err(damaged)? {
        let path = folder.join(entry.path);
        let content = inflater.inflate(&entry).map_err(damaged)?;
        let mut options = fs::File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if entry.executable { 0o777 } else { 0o666 });
        let created = fs::create_dir_all(path.parent().unwrap_or(folder));
        let file = created.and_then(|()| options.write(true).create_new(true).open(&path));
        file.and_then(|mut file| file.write_all(content)).map_err(cannot_write(&path))?;
    }
    Ok(())
}

fn swap_in(aside: &Path, dir: &Path, installed: &Installed, force: bool) -> Result<()> {
    let (new, old, target) = (aside.join("new"), aside.join("old"), &installed.path);
    // Installs into one folder take turns with its record, on systems where a folder can be locked.
    let _turn = fs::File::open(dir).and_then(|folder| folder.lock().map(|()| folder));
    let record = fs::read(dir.join(RECORD)).unwrap_or_default();
    let mut receipts: BTreeMap<String, Receipt> = serde_json::from_slice(&record).unwrap_or_default();
    let folder = hash_folder(&new).map_err(cannot_write(&new))?;
    if target.symlink_metadata().is_ok() {
        let there = hash_folder(target).ok();
        let receipt =
            receipts.get(&installed.slug).filter(|receipt| receipt.namespace == installed.namespace);
        if !force && there != Some(folder) && receipt.is_none_or(|receipt| there != Some(receipt.folder)) {
            let why = if receipt.is_some() { "has been edited" } else { "holds something else" };
            let error = ErrorKind::Conflict.error(format!("{} {why}", target.display()));
            return Err(error.hint("Move it away, choose another --dir, or add --force to replace it"));
        }
        fs::rename(target, &old).map_err(cannot_write(target))?;
    }
    fs::rename(&new, target).inspect_err(|_| drop(fs::rename(&old, target))).map_err(cannot_write(target))?;

    let Installed { namespace, slug, version, .. } = installed.clone();
    receipts.insert(slug, Receipt { namespace, version, folder });
    let text = serde_json::to_vec_pretty(&receipts).map_err(io::Error::from);
    let written = text.and_then(|text| fs::write(aside.join(RECORD), text));
    written.and_then(|()| fs::rename(aside.join(RECORD), dir.join(RECORD))).map_err(cannot_write(dir))
}

/// Covers names and bytes. What Python and Finder leave behind is no edit.
fn hash_folder(folder: &Path) -> io::Result<Digest> {
    let mut lines = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let hash = match name.to_str() {
            Some("__pycache__" | ".DS_Store") => continue,
            _ if kind.is_dir() => hash_folder(&entry.path())?,
            _ if kind.is_file() => Digest::of(fs::read(entry.path())?),
            _ => Digest::of(""),
        };
        lines.insert(name.into_encoded_bytes(), hash);
    }
    let bytes =
        lines.iter().flat_map(|(name, hash)| name.iter().chain(iter::once(&0)).chain(hash.as_bytes()));
    Ok(Digest::of(bytes.copied().collect::<Vec<_>>()))
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        let error = ErrorKind::Unavailable.error(format!("cannot write {}: {cause}", path.display()));
        error.hint("Choose a folder that you can write to, with --dir")
    }
}
