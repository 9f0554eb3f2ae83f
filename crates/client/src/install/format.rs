//! What `headwater.lock` holds, and how it is written.
//!
//! Format 2 adds collections, ids, the project's own skills, and folders that are not named after
//! their skill's slug. A lock with none of these is written in format 1, which a teammate's older
//! program reads too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::path::{Component, Path};

use headwater_core::{Digest, Hasher, deserialize_parsed};
use headwater_protocol::api::{HeldVersion, SkillRef};
use headwater_skill::slug;
use serde::{Deserialize, Serialize};
use url::Url;

use super::naming::is_safe_name;

const NEWEST_FORMAT: u32 = 2;

/// All that a lock says.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// By folder, with `/` on every system.
    pub skills: BTreeMap<String, Entry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub collections: Vec<Followed>,
    /// The folders of the project's own skills, or folders that hold only those.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub own: BTreeSet<String>,
}

/// What the lock says of one folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// With its version.
    #[serde(serialize_with = "as_text", deserialize_with = "deserialize_parsed")]
    pub skill: SkillRef,
    /// The skill's id on its hub, once its slug is one that several skills have had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    /// Whether `update` leaves it at that version.
    pub pinned: bool,
    /// `None` for the hub in the data directory.
    pub hub: Option<Url>,
    pub archive: Digest,
    /// A hash of the folder as it was written, which the format requires. Nothing trusts it.
    pub folder: Digest,
    #[serde(default, skip_serializing_if = "Reasons::is_only_named")]
    pub reasons: Reasons,
}

/// Why a skill is installed. It leaves when no reason is left.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reasons {
    /// Whether someone asked for the skill itself.
    pub named: bool,
    /// The followed collections that hold it, as `@namespace/name`.
    pub collections: BTreeSet<String>,
}

/// A collection whose members are kept in one skills folder.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Followed {
    #[serde(serialize_with = "as_text", deserialize_with = "deserialize_parsed")]
    pub collection: SkillRef,
    /// The skills folder. It is empty or ends with `/`.
    pub into: String,
    /// `None` for the hub in the data directory.
    pub hub: Option<Url>,
    /// The members that someone uninstalled, as `@namespace/slug`.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub without: BTreeSet<String>,
}

/// The file as it is on disk.
#[derive(Serialize)]
struct Written<'a> {
    format: u32,
    #[serde(flatten)]
    contents: &'a Contents,
}

/// What every format has.
#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Contents {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        if text.lines().any(|line| line.starts_with("<<<<<<<")) {
            return Err("it has an unresolved merge conflict".into());
        }
        let Header { format } = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if format > NEWEST_FORMAT {
            return Err(format!(
                "it has format {format}, and this program knows formats up to {NEWEST_FORMAT}; \
                 upgrade Headwater"
            ));
        }
        let contents: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        contents.check(format)?;
        Ok(contents)
    }

    fn check(&self, format: u32) -> Result<(), String> {
        for (key, Entry { skill, .. }) in &self.skills {
            let name = name_of(key);
            let has_fitting_name = match format {
                ..=1 => name == skill.slug,
                _ => is_fit_name(name),
            };
            if !is_plain_path(Path::new(key)) || !has_fitting_name || skill.version.is_none() {
                return Err(format!(
                    "`{key}` is not a folder for {skill} within the project"
                ));
            }
        }
        for followed in &self.collections {
            let into = &followed.into;
            if !is_plain_path(Path::new(into)) || skills_folder_of(into) != into {
                return Err(format!(
                    "`{into}` is not a folder within the project, with `/` at its end"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn to_text(&self) -> serde_json::Result<String> {
        let mut entries = self.skills.iter();
        let fits_format_1 = self.collections.is_empty()
            && self.own.is_empty()
            && entries.all(|(key, entry)| {
                name_of(key) == entry.skill.slug
                    && entry.reasons.is_only_named()
                    && entry.id.is_none()
            });
        serde_json::to_string_pretty(&Written {
            format: if fits_format_1 { 1 } else { NEWEST_FORMAT },
            contents: self,
        })
    }

    /// The folders that are installed for the sake of `followed`, and perhaps for other reasons.
    pub(super) fn members_of(&self, followed: &Followed) -> Vec<String> {
        let collection = followed.collection.to_string();
        let mut keys = Vec::new();
        for (key, entry) in &self.skills {
            let is_there = skills_folder_of(key) == followed.into;
            if is_there && entry.reasons.collections.contains(&collection) {
                keys.push(key.clone());
            }
        }
        keys
    }
}

impl Entry {
    /// The skill, without its version.
    pub fn name(&self) -> SkillRef {
        SkillRef {
            version: None,
            ..self.skill.clone()
        }
    }

    /// As a hub is asked about it. `found` is the content hash of its folder.
    pub(super) fn as_held(&self, found: Option<Digest>) -> HeldVersion {
        let collections = self.reasons.collections.iter();
        let collections = collections.flat_map(|name| name.parse::<SkillRef>());
        HeldVersion {
            skill: self.skill.to_string(),
            archive: self.archive,
            teams: collections.map(|name| name.namespace).collect(),
            found,
        }
    }
}

impl Followed {
    /// Whether both are one collection in one folder.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.collection == other.collection && self.into == other.into
    }
}

impl Default for Reasons {
    fn default() -> Self {
        Self {
            named: true,
            collections: BTreeSet::new(),
        }
    }
}

impl Reasons {
    pub(super) fn collection(name: &SkillRef) -> Self {
        Self {
            named: false,
            collections: [name.to_string()].into(),
        }
    }

    pub(super) fn add(&mut self, more: &Self) {
        self.named |= more.named;
        self.collections.extend(more.collections.iter().cloned());
    }

    /// Takes a collection away, unless it is the last reason. Says whether the skill may stay.
    pub(super) fn release(&mut self, collection: &SkillRef) -> bool {
        let has_another = self.named || self.collections.len() > 1;
        if has_another {
            self.collections.remove(&collection.to_string());
        }
        has_another
    }

    fn is_only_named(&self) -> bool {
        self.collections.is_empty()
    }
}

fn as_text<S: serde::Serializer>(skill: &SkillRef, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(skill)
}

/// All of a skill's folder but its name: `.agents/skills/` for `.agents/skills/pdf`.
pub(super) fn skills_folder_of(key: &str) -> &str {
    key.trim_end_matches(|character| character != '/')
}

/// Whether a lock may have a skill's folder of this name.
pub(super) fn is_fit_name(name: &str) -> bool {
    slug::is_legal(name) || is_safe_name(name)
}

pub(super) fn name_of(key: &str) -> &str {
    &key[skills_folder_of(key).len()..]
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
        if name != "__pycache__" && name != ".DS_Store" {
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
