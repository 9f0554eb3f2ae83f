//! `headwater.lock`: what is installed where, and from which bytes.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use headwater_core::{AtPath, Digest, Failure, Result, read_text};
use headwater_protocol::api::SkillRef;
use serde::{Deserialize, Serialize};
use url::Url;

pub const LOCK_FILE: &str = "headwater.lock";
const FORMAT: u32 = 1;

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
    /// A hash of the folder as it was written, which tells edits from old content.
    pub folder: Digest,
}

fn as_text<S: serde::Serializer>(skill: &SkillRef, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(skill)
}

#[derive(Serialize, Deserialize)]
struct Written<Skills> {
    format: u32,
    skills: Skills,
}

/// Other installers in the same place wait until this is dropped.
pub struct Lock {
    /// Every folder is beneath this.
    pub root: PathBuf,
    file: PathBuf,
    /// By folder, with `/` on every system.
    pub entries: BTreeMap<String, Entry>,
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
            _turn: turn,
        })
    }

    /// Replaces a symlink, and never writes through one: the lock may have come with a stranger's repository.
    pub fn save(&self) -> Result<()> {
        let folder = self.file.parent().unwrap_or(&self.root);
        let write = || {
            fs::create_dir_all(folder)?;
            let mut aside = tempfile::Builder::new()
                .prefix(".headwater-")
                .make_in(folder, |path| File::create_new(path))?;
            aside.write_all(
                format!(
                    "{}\n",
                    serde_json::to_string_pretty(&Written {
                        format: FORMAT,
                        skills: &self.entries
                    })?
                )
                .as_bytes(),
            )?;
            aside.as_file().sync_all()?;
            aside
                .persist(&self.file)
                .map(drop)
                .map_err(std::io::Error::from)
        };
        write().at(&self.file)
    }

    /// A project's lock and links come with its repository, so they must not lead out of it.
    pub fn check_inside(&self, key: &str, force: bool) -> Result<()> {
        let target = self.root.join(key);
        let real = target
            .ancestors()
            .skip(1)
            .find_map(|above| above.canonicalize().ok());
        if force
            || self.file.parent() != Some(&self.root)
            || real.is_some_and(|real| {
                self.root
                    .canonicalize()
                    .is_ok_and(|root| real.starts_with(root))
            })
        {
            return Ok(());
        }
        Err(
            Failure::new(format!("{key} leads out of the project through a link"))
                .hint("If you mean that, add --force"),
        )
    }
}

/// Whether a lock may name it: it leads neither out of its root nor into `.git`.
pub fn is_plain_path(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}

fn parse(text: &str) -> Result<BTreeMap<String, Entry>, String> {
    if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        return Err("it has an unresolved merge conflict".into());
    }
    let format = serde_json::from_str::<Written<serde::de::IgnoredAny>>(text)
        .map_err(|error| error.to_string())?
        .format;
    if format > FORMAT {
        return Err(format!(
            "it has format {format}, and this program knows formats up to {FORMAT}; upgrade Headwater"
        ));
    }
    let entries = serde_json::from_str::<Written<BTreeMap<String, Entry>>>(text)
        .map_err(|error| error.to_string())?
        .skills;
    match entries.iter().find(|(key, entry)| {
        !(is_plain_path(Path::new(key))
            && Path::new(key).ends_with(&entry.skill.slug)
            && entry.skill.version.is_some())
    }) {
        Some((key, entry)) => Err(format!(
            "`{key}` is not a folder for {} within the project",
            entry.skill
        )),
        None => Ok(entries),
    }
}
