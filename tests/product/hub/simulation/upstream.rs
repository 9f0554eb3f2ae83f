//! A repository as a list of commits, each a map from path to content.

use std::collections::BTreeMap;

use fastrand::Rng;
use headwater_core::Digest;
use headwater_core::git::{Leaf, Mode, ObjectFormat, ObjectId};
use headwater_protocol::work::{FaultKind, Listed, Listing};
use headwater_skill::archive::{self, Entry};
use headwater_skill::{Package, bundle};
use headwater_testkit::skill_md;

/// Few, so that changes are taken back, and paths are used again.
const PATHS: [&str; 7] = ["a", "b", "c", "d", "e", "f", "g"];

pub struct Upstream {
    pub id: u64,
    pub name: String,
    /// Oldest first. A force push takes them away.
    commits: Vec<(ObjectId, BTreeMap<String, String>)>,
    pub trouble: Option<FaultKind>,
    /// A folder that cannot be listed.
    unread: Option<String>,
}

pub fn fingerprint(manifest: &str) -> Digest {
    let file = Leaf {
        path: "SKILL.md".into(),
        mode: Mode::File,
        id: ObjectFormat::Sha1.id_of(b"blob", manifest.as_bytes()),
    };
    Package {
        path: String::new(),
        files: vec![file],
    }
    .fingerprint()
}

pub fn zip(manifest: &str) -> Vec<u8> {
    let (size, crc32, deflated) = (
        manifest.len() as u64,
        crc32fast::hash(manifest.as_bytes()),
        bundle::deflate(manifest.as_bytes()).into(),
    );
    archive::write(&[Entry {
        path: "SKILL.md",
        executable: false,
        size,
        crc32,
        deflated,
    }])
    .unwrap()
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
        upstream.commit(
            PATHS[..rng.usize(2..6)]
                .iter()
                .map(|path| (path.to_string(), skill_md(path, "0")))
                .collect(),
            rng,
        );
        upstream
    }

    fn commit(&mut self, packages: BTreeMap<String, String>, rng: &mut Rng) {
        self.commits.push((
            ObjectFormat::Sha1.id_of(b"commit", &rng.u64(..).to_le_bytes()),
            packages,
        ));
    }

    pub fn head(&self) -> &(ObjectId, BTreeMap<String, String>) {
        self.commits.last().unwrap()
    }

    pub fn packages_at(&self, commit: ObjectId) -> Option<&BTreeMap<String, String>> {
        self.commits
            .iter()
            .find(|(id, _)| *id == commit)
            .map(|(_, packages)| packages)
    }

    pub fn change(&mut self, rng: &mut Rng) {
        let (mut packages, [path, other]) = (
            self.head().1.clone(),
            [(); 2].map(|()| rng.choice(PATHS).unwrap()),
        );
        self.heal();
        match rng.u8(..16) {
            0..6 => _ = packages.insert(path.into(), skill_md(path, &rng.u8(..3).to_string())),
            6 => _ = packages.insert(path.into(), "no front matter".into()),
            7..9 => _ = packages.remove(path),
            9..11 => {
                _ = packages
                    .remove(path)
                    .map(|moved| packages.insert(other.into(), moved))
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
        (self.trouble, self.unread) = (None, None);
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
        })
    }
}
