//! `headwater.lock`: what is installed where, and from which bytes.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use headwater_core::{AtPath, Digest, Failure, Hasher, Result, read_text};
use headwater_protocol::api::SkillRef;
use serde::{Deserialize, Serialize};
use url::Url;

use super::inspect::is_litter;
use super::staging::{SkillsFolder, Staging, UNFINISHED, is_unfinished};

pub const LOCK_FILE: &str = "headwater.lock";
const FORMAT: u32 = 1;

/// What the lock says of one folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// With its version.
    #[serde(
        serialize_with = "as_text",
        deserialize_with = "headwater_core::deserialize_parsed"
    )]
    pub skill: SkillRef,
    /// Whether `update` leaves it at that version.
    pub pinned: bool,
    /// `None` for the hub in the data directory.
    pub hub: Option<Url>,
    pub archive: Digest,
    /// A hash of the folder as it was written, which the format requires. Nothing trusts it.
    pub folder: Digest,
}

fn as_text<S: serde::Serializer>(skill: &SkillRef, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(skill)
}

/// The file as it is on disk.
#[derive(Serialize, Deserialize)]
struct Written<Skills> {
    format: u32,
    skills: Skills,
}

/// An open lock file. Other installers in the same place wait until this is dropped.
pub struct Lock {
    /// Every folder is beneath this.
    pub root: PathBuf,
    file: PathBuf,
    /// By folder, with `/` on every system.
    pub entries: BTreeMap<String, Entry>,
    /// The skills folders that have been cleared of leftovers.
    cleared: HashSet<PathBuf>,
    _turn: Option<File>,
}

impl Lock {
    pub fn open(root: PathBuf, file: PathBuf) -> Result<Self> {
        // Not every system can lock a folder.
        let turn = File::open(&root)
            .and_then(|folder| folder.lock().map(|()| folder))
            .ok();
        let entries = match File::open(&file).and_then(read_text) {
            Err(error) if error.kind() == ErrorKind::NotFound => BTreeMap::new(),
            text => parse(&text.at(&file)?).at(&file).map_err(|failure| {
                failure
                    .hint("Nothing was changed. Fix the file, or restore it from version control")
            })?,
        };
        Ok(Self {
            root,
            file,
            entries,
            cleared: HashSet::new(),
            _turn: turn,
        })
    }

    /// Replaces a symlink, and never writes through one: the lock may have come with a stranger's
    /// repository.
    pub fn save(&self) -> Result<()> {
        self.replace_file().at(&self.file)
    }

    fn replace_file(&self) -> io::Result<()> {
        let text = serde_json::to_string_pretty(&Written {
            format: FORMAT,
            skills: &self.entries,
        })?;
        fs::create_dir_all(self.folder())?;
        let mut unfinished = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .make_in(self.folder(), |path| File::create_new(path))?;
        writeln!(unfinished, "{text}")?;
        unfinished.as_file().sync_all()?;
        unfinished.persist(&self.file)?;
        Ok(())
    }

    /// The folder that holds the lock file.
    fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.root)
    }

    pub(super) fn entry(&self, key: &str) -> Result<Entry> {
        self.entries
            .get(key)
            .cloned()
            .ok_or_else(|| Failure::new(format!("{key} is not in the lock file")))
    }

    /// The folder `key`, once it is known to be safe to change and has no leftovers around it.
    pub(super) fn prepare(&mut self, key: &str, force: bool) -> Result<PathBuf> {
        let folder = self.root.join(key);
        if !force && self.leads_out_of_project(&folder) {
            let failure = Failure::new(format!("{key} leads out of the project through a link"));
            return Err(failure.hint("If you mean that, add --force"));
        }
        if self.cleared.insert(folder.with_file_name("")) {
            self.skills_folder(key).clear_leftovers();
            self.clear_unfinished_files();
        }
        Ok(folder)
    }

    pub(super) fn start_staging(&self, key: &str) -> Result<Staging> {
        let folder = self.root.join(key);
        self.skills_folder(key).start_staging().at(&folder)
    }

    fn skills_folder(&self, key: &str) -> SkillsFolder {
        SkillsFolder::new(&self.root.join(key).with_file_name(""), self.folder())
    }

    /// Deletes the copies of the lock file that an interrupted save left.
    fn clear_unfinished_files(&self) {
        for entry in fs::read_dir(self.folder()).into_iter().flatten().flatten() {
            if is_unfinished(&entry) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// A project's lock and links come with its repository, so they must not lead out of it.
    fn leads_out_of_project(&self, folder: &Path) -> bool {
        if self.folder() != self.root {
            return false;
        }
        let mut above = folder.ancestors().skip(1);
        let real = above.find_map(|above| above.canonicalize().ok());
        match (real, self.root.canonicalize()) {
            (Some(real), Ok(root)) => !real.starts_with(root),
            _ => true,
        }
    }
}

/// Whether a lock may name it: it leads neither out of its root nor into `.git`.
pub fn is_plain_path(path: &Path) -> bool {
    path.components().all(|part| match part {
        Component::Normal(name) => !headwater_skill::is_git_folder(&name.to_string_lossy()),
        _ => false,
    })
}

/// The value of [`Entry::folder`] for a package that has just been unpacked.
pub(super) fn folder_digest(path: &Path) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    if !path.is_dir() {
        io::copy(&mut File::open(path)?, &mut hasher)?;
        return Ok(hasher.finish());
    }
    let mut children = BTreeMap::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !is_litter(&name) {
            children.insert(name, folder_digest(&entry.path())?);
        }
    }
    for (name, digest) in children {
        hasher.update(name.as_bytes());
        hasher.update(b"\0");
        hasher.update(digest.as_bytes());
    }
    Ok(hasher.finish())
}

fn parse(text: &str) -> Result<BTreeMap<String, Entry>, String> {
    if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        return Err("it has an unresolved merge conflict".into());
    }
    let header: Written<serde::de::IgnoredAny> =
        serde_json::from_str(text).map_err(|error| error.to_string())?;
    if header.format > FORMAT {
        return Err(format!(
            "it has format {}, and this program knows formats up to {FORMAT}; upgrade Headwater",
            header.format
        ));
    }
    let written: Written<BTreeMap<String, Entry>> =
        serde_json::from_str(text).map_err(|error| error.to_string())?;
    for (key, entry) in &written.skills {
        let folder = Path::new(key);
        let skill = &entry.skill;
        if !is_plain_path(folder) || !folder.ends_with(&skill.slug) || skill.version.is_none() {
            return Err(format!(
                "`{key}` is not a folder for {skill} within the project"
            ));
        }
    }
    Ok(written.skills)
}
