//! Finds the skills in a project's agent folders.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Result, path};
use headwater_skill::MANIFEST;
use url::Url;

use crate::folder::slashed;
use crate::install::format::skills_folder_of;
use crate::install::leftovers::holds_dependencies;
use crate::install::lock::{BESIDE_LOCK, LOCK_FILE, Lock};

const SKILLS: &str = "skills";
/// The agent folders that are in no hidden folder. They count only at a project's root.
const AT_THE_ROOT: [&str; 3] = [SKILLS, "agent/skills", "data/skills"];
/// Within an agent folder. Links are followed there, and one may lead anywhere.
const DEEPEST: usize = 8;

/// A lock, and the skills around it that it does not name.
pub struct Project {
    pub lock: Lock,
    /// From the root of the survey. It is empty or ends with `/`.
    pub(super) prefix: String,
    /// Their folders, from the lock's root.
    pub(super) unlocked: BTreeSet<String>,
}

/// The project at `root`, and then those within it that have locks of their own.
pub fn survey(root: &Path) -> Result<Vec<Project>> {
    let mut projects = Vec::new();
    let mut roots = vec![root.to_owned()];
    while let Some(own_root) = roots.pop() {
        let lock = Lock::open(own_root.clone(), own_root.join(LOCK_FILE))?;
        let mut folders: BTreeSet<PathBuf> = AT_THE_ROOT.map(|one| own_root.join(one)).into();
        let locked = lock.contents.skills.keys();
        folders.extend(locked.map(|key| own_root.join(skills_folder_of(key))));
        look_for_agents(&own_root, &mut folders, &mut roots);

        let mut search = Search::new(&lock)?;
        for folder in folders.iter().filter(|folder| folder.is_dir()) {
            search.look_for_skills(folder, 0)?;
        }
        let within = own_root.strip_prefix(root).at(&own_root)?.iter();
        projects.push(Project {
            prefix: within.map(|name| format!("{}/", name.display())).collect(),
            unlocked: search.found,
            lock,
        });
    }
    Ok(projects)
}

impl Project {
    /// The addresses of the hubs that its lock names.
    pub fn hubs(&self) -> impl Iterator<Item = &Option<Url>> {
        self.lock.contents.skills.values().map(|entry| &entry.hub)
    }

    pub(super) fn is_listed_as_own(&self, key: &str) -> bool {
        is_among(key, &self.lock.contents.own)
    }
}

/// Whether `key` is one of the folders, or is within one. They may have been typed by hand.
pub(super) fn is_among<'a>(key: &str, folders: impl IntoIterator<Item = &'a String>) -> bool {
    folders.into_iter().any(|folder| {
        let folder = folder.replace('\\', "/");
        path::is_within(key, folder.trim_start_matches("./").trim_end_matches('/'))
    })
}

/// An agent folder is one named `skills`, in a hidden folder or one level further down. Agents load
/// those of subfolders too.
fn look_for_agents(folder: &Path, found: &mut BTreeSet<PathBuf>, projects: &mut Vec<PathBuf>) {
    // What cannot be read here, no agent can read either.
    let children = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in children(folder) {
        let name = entry.file_name().to_string_lossy().into_owned();
        let kind = entry.file_type().ok().filter(|kind| !kind.is_file());
        let Some(kind) = kind.filter(|_| !is_passed_over(&name) && name != "target") else {
            continue;
        };
        let child = entry.path();
        if name.starts_with('.') {
            found.insert(child.join(SKILLS));
            let below = children(&child).filter(|one| one.file_name() != SKILLS);
            found.extend(below.map(|one| one.path().join(SKILLS)));
        }
        if !kind.is_dir() || found.contains(&child) {
            continue;
        }
        if child.join(LOCK_FILE).is_file() {
            projects.push(child);
        } else {
            look_for_agents(&child, found, projects);
        }
    }
}

fn is_passed_over(name: &str) -> bool {
    name == ".git" || name == BESIDE_LOCK || holds_dependencies(name)
}

/// Goes through agent folders. A skill that several links lead to is found once.
struct Search {
    root: PathBuf,
    real_root: PathBuf,
    /// Real paths.
    seen: HashSet<PathBuf>,
    found: BTreeSet<String>,
}

impl Search {
    fn new(lock: &Lock) -> Result<Self> {
        let locked = lock.contents.skills.keys();
        Ok(Self {
            root: lock.root.clone(),
            real_root: lock.root.canonicalize().at(&lock.root)?,
            seen: locked
                .flat_map(|key| lock.root.join(key).canonicalize())
                .collect(),
            found: BTreeSet::new(),
        })
    }

    fn look_for_skills(&mut self, folder: &Path, depth: usize) -> Result<()> {
        let real = folder.canonicalize().at(folder)?;
        if depth > DEEPEST || !self.seen.insert(real.clone()) {
            return Ok(());
        }
        let entries: std::io::Result<Vec<_>> = fs::read_dir(folder).and_then(Iterator::collect);
        let entries = entries.at(folder)?;
        let is_manifest = |entry: &fs::DirEntry| entry.file_name().eq_ignore_ascii_case(MANIFEST);
        if entries.iter().any(is_manifest) {
            let key = real.strip_prefix(&self.real_root);
            let key = slashed(key.or(folder.strip_prefix(&self.root)).at(folder)?);
            self.found.insert(if key.is_empty() {
                path::ROOT.into()
            } else {
                key
            });
            // Beneath an agent folder itself, agents go on to load the others.
            if depth > 0 {
                return Ok(());
            }
        }
        for entry in entries {
            // Only a lock's own root can be an agent folder that holds these.
            let is_ours =
                folder == self.root && is_passed_over(&entry.file_name().to_string_lossy());
            if !is_ours && entry.path().is_dir() {
                self.look_for_skills(&entry.path(), depth + 1)?;
            }
        }
        Ok(())
    }
}
