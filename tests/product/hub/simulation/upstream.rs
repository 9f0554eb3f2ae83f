//! A repository as a list of commits, each a map from path to content.

use std::collections::BTreeMap;

use fastrand::Rng;
use headwater_core::Digest;
use headwater_core::git::{Leaf, Mode, ObjectFormat, ObjectId};
use headwater_protocol::work::{FaultKind, Listed, Listing};
use headwater_skill::archive::{self, Entry};
use headwater_skill::plugin::{CLAUDE_MANIFEST, find_plugins};
use headwater_skill::{IgnoreRules, bundle, find_packages};
use headwater_testkit::skill_md;
use serde_json::json;

/// Few, so that changes are taken back, and paths are used again.
/// Those that end in `//` are plugins, and one of them shares a skill's folder and name.
pub const PATHS: [&str; 9] = ["a", "a//", "b", "c", "d", "e", "f", "g", "p//"];

/// Each package's one file, by its path. That is a `SKILL.md`, or a plugin's manifest.
pub type Packages = BTreeMap<String, String>;

pub struct Commit {
    pub id: ObjectId,
    pub packages: Packages,
}

pub struct Upstream {
    pub id: u64,
    pub name: String,
    /// Oldest first. A force push takes them away.
    commits: Vec<Commit>,
    pub trouble: Option<FaultKind>,
    /// A folder that cannot be listed.
    unread: Option<String>,
}

pub fn fingerprint(manifest: &str) -> Digest {
    let file = Leaf {
        path: file_name(manifest).into(),
        mode: Mode::File,
        id: ObjectFormat::Sha1.id_of(b"blob", manifest.as_bytes()),
    };
    let (leaves, ignore) = ([file], IgnoreRules::default());
    let mut found = find_packages(&leaves, &[], &ignore);
    find_plugins(&leaves, &[], &ignore, &[], &mut found);
    found.packages[0].fingerprint()
}

fn file_name(manifest: &str) -> &'static str {
    if manifest.starts_with('{') {
        CLAUDE_MANIFEST
    } else {
        "SKILL.md"
    }
}

fn manifest_at(path: &str, edition: u8) -> String {
    match path.strip_suffix("//") {
        Some(name) => {
            json!({ "name": name, "mcpServers": { "a": { "command": edition } } }).to_string()
        }
        None => skill_md(path, &edition.to_string()),
    }
}

/// A package that has moved may be of the wrong kind for its path.
pub fn is_valid(path: &str, manifest: &str) -> bool {
    manifest.starts_with(if path.ends_with("//") { "{" } else { "---" })
}

pub fn zip(manifest: &str) -> Vec<u8> {
    let manifest = Entry {
        path: file_name(manifest),
        executable: false,
        size: manifest.len() as u64,
        crc32: crc32fast::hash(manifest.as_bytes()),
        deflated: bundle::deflate(manifest.as_bytes()).into(),
    };
    archive::write(&[manifest]).unwrap()
}

impl Upstream {
    pub fn new(id: u64, rng: &mut Rng) -> Self {
        let mut upstream = Self {
            id,
            name: format!("acme/r{id}"),
            commits: Vec::new(),
            trouble: None,
            unread: None,
        };
        let paths = PATHS[..rng.usize(2..6)].iter();
        let packages = paths.map(|path| (path.to_string(), manifest_at(path, 0)));
        upstream.commit(packages.collect(), rng);
        upstream
    }

    pub fn commit(&mut self, packages: Packages, rng: &mut Rng) {
        let id = ObjectFormat::Sha1.id_of(b"commit", &rng.u64(..).to_le_bytes());
        self.commits.push(Commit { id, packages });
    }

    pub fn head(&self) -> &Commit {
        self.commits.last().unwrap()
    }

    pub fn packages_at(&self, id: ObjectId) -> Option<&Packages> {
        let commit = self.commits.iter().find(|commit| commit.id == id)?;
        Some(&commit.packages)
    }

    /// What any commit but the first held.
    pub fn any_commit(&self, rng: &mut Rng) -> Packages {
        rng.choice(&self.commits[1..]).unwrap().packages.clone()
    }

    pub fn change(&mut self, rng: &mut Rng) {
        let mut packages = self.head().packages.clone();
        let path = rng.choice(PATHS).unwrap();
        let other = rng.choice(PATHS).unwrap();
        self.heal();
        match rng.u8(..16) {
            0..6 => {
                packages.insert(path.into(), manifest_at(path, rng.u8(..3)));
            }
            6 => {
                packages.insert(path.into(), "no front matter".into());
            }
            7..9 => {
                packages.remove(path);
            }
            9..11 => {
                if let Some(moved) = packages.remove(path) {
                    packages.insert(other.into(), moved);
                }
            }
            11 => self.commits.clear(),
            12 => self.name = format!("acme/r{}-{}", self.id, rng.u8(..)),
            13 => self.unread = Some(path.into()),
            _ => {
                self.trouble = rng.choice([
                    FaultKind::Passing,
                    FaultKind::RateLimited,
                    FaultKind::Unreadable,
                ])
            }
        }
        self.commit(packages, rng);
    }

    pub fn heal(&mut self) {
        self.trouble = None;
        self.unread = None;
    }

    pub fn listing(&self, commit: ObjectId) -> Option<Listing> {
        let readable = self
            .packages_at(commit)?
            .iter()
            .filter(|(path, _)| Some(*path) != self.unread.as_ref());
        let packages = readable
            .map(|(path, manifest)| Listed {
                path: path.clone(),
                fingerprint: fingerprint(manifest),
                problem: None,
            })
            .collect();
        Some(Listing {
            commit,
            packages,
            skipped: Vec::new(),
            unread: self.unread.iter().cloned().collect(),
            incomplete: Vec::new(),
            marketplaces: Vec::new(),
            unfollowed: None,
        })
    }
}
