//! Finds the skills in a project's agent folders.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use headwater_core::{AtPath, Result, path};
use headwater_skill::MANIFEST;
use url::Url;
use walkdir::WalkDir;

use super::agents::{Layout, is_another_agents, is_passed_over, layout_of};
use super::tracked::Tracked;
use crate::folder::slashed;
use crate::install::format::skills_folder_of;
use crate::install::lock::{LOCK_FILE, Lock};

/// Claude Code loads a folder that has this as a plugin, with its hooks and commands.
const PLUGIN: &str = ".claude-plugin";

/// A lock, and the skills around it that it does not name.
pub struct Project {
    pub lock: Lock,
    /// From the root of the survey. It is empty or ends with `/`.
    pub(super) prefix: String,
    pub(super) unlocked: Unlocked,
    pub(super) tracked: Arc<Tracked>,
}

/// Folders, from a lock's root.
#[derive(Default)]
pub(super) struct Unlocked {
    pub skills: BTreeSet<String>,
    /// The skills within those.
    pub nested: BTreeSet<String>,
    /// Where an agent may find a skill that cannot be seen here, and why.
    pub unseen: BTreeMap<String, &'static str>,
}

/// The project at `root`, and then those within it that have locks of their own.
pub fn survey(root: &Path) -> Result<Vec<Project>> {
    let tracked = Arc::new(Tracked::new(root));
    let mut projects = Vec::new();
    let mut roots = vec![root.to_owned()];
    while let Some(own_root) = roots.pop() {
        let lock = Lock::open(own_root.clone(), own_root.join(LOCK_FILE))?;
        let mut layout = layout_of(root, &own_root, &tracked);
        roots.append(&mut layout.projects);
        let within = own_root.strip_prefix(root).at(&own_root)?.iter();
        projects.push(Project {
            prefix: within.map(|name| format!("{}/", name.display())).collect(),
            unlocked: search(&lock, layout, &tracked)?,
            tracked: tracked.clone(),
            lock,
        });
    }
    Ok(projects)
}

/// Only these agent folders and the lock's. This is for a home, which is too large to go through.
pub fn survey_folders(lock: Lock, folders: &[String]) -> Result<Project> {
    let tracked = Arc::new(Tracked::new(&lock.root));
    let layout = Layout {
        agent_folders: folders.iter().map(|one| lock.root.join(one)).collect(),
        ..Layout::default()
    };
    Ok(Project {
        prefix: String::new(),
        unlocked: search(&lock, layout, &tracked)?,
        tracked,
        lock,
    })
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

fn search(lock: &Lock, mut layout: Layout, tracked: &Tracked) -> Result<Unlocked> {
    let root = &lock.root;
    let locked = lock.contents.skills.keys();
    let mut search = Search {
        root,
        real_root: root.canonicalize().at(root)?,
        tracked,
        seen: HashSet::from_iter(locked.clone().flat_map(|key| root.join(key).canonicalize())),
        found: Unlocked::default(),
    };
    for folder in &layout.empty_folders {
        search.note_if_a_submodule(folder);
    }
    let folders = &mut layout.agent_folders;
    folders.extend(locked.map(|key| root.join(skills_folder_of(key))));
    for folder in folders.iter() {
        search.visit(folder, Depth::AgentFolder)?;
    }
    Ok(search.found)
}

/// Goes through agent folders. A skill that several links lead to is found once.
struct Search<'a> {
    root: &'a Path,
    real_root: PathBuf,
    tracked: &'a Tracked,
    /// Real paths.
    seen: HashSet<PathBuf>,
    found: Unlocked,
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    AgentFolder,
    Below,
}

impl Search<'_> {
    fn visit(&mut self, path: &Path, depth: Depth) -> Result<()> {
        if !path.is_dir() {
            let target = fs::read_link(path).ok().filter(|_| !path.exists());
            if target.is_some_and(|target| !is_another_agents(&target)) {
                self.note_unseen(path, "it is a link that leads nowhere yet");
            }
            return Ok(());
        }
        let real = path.canonicalize().at(path)?;
        let inside = real.strip_prefix(&self.real_root).ok();
        let inside = inside.map(|inside| self.root.join(inside));
        if !self.seen.insert(real) {
            return Ok(());
        }

        let folder = inside.as_deref().unwrap_or(path);
        let entries: std::io::Result<Vec<_>> = fs::read_dir(folder).and_then(Iterator::collect);
        let entries = entries.at(folder)?;
        if entries.is_empty() {
            self.note_if_a_submodule(folder);
        }
        let is_a_skill = entries
            .iter()
            .any(|entry| makes_a_skill(&entry.file_name()));
        if is_a_skill {
            self.found.skills.insert(self.key_of(folder));
        }
        match depth {
            Depth::Below if is_a_skill => self.note_nested(folder),
            Depth::Below if inside.is_none() => {
                self.note_unseen(path, "it leads out of the project")
            }
            // Beneath an agent folder that is a skill itself, agents go on to load the others.
            Depth::Below | Depth::AgentFolder => {
                for child in entries.iter().map(fs::DirEntry::path) {
                    // Only a lock's own root can be an agent folder that holds those.
                    if folder != self.root || !is_passed_over(&child, self.tracked) {
                        self.visit(&child, Depth::Below)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn note_nested(&mut self, skill: &Path) {
        let tracked = self.tracked;
        let entries = WalkDir::new(skill).into_iter();
        let entries = entries.filter_entry(|entry| !is_passed_over(entry.path(), tracked));
        for entry in entries.flatten() {
            if entry.depth() > 1 && makes_a_skill(entry.file_name()) {
                let key = entry.path().parent().map(|folder| self.key_of(folder));
                self.found.nested.extend(key);
            }
        }
    }

    /// Git tracks no other empty folder.
    fn note_if_a_submodule(&mut self, empty: &Path) {
        let name = self.key_of(empty);
        let tracked = self.tracked.at(empty).unwrap_or_default();
        if tracked.iter().any(|path| path.ends_with(&name)) {
            self.note_unseen(empty, "it is a submodule that is not checked out");
        }
    }

    fn note_unseen(&mut self, path: &Path, why: &'static str) {
        self.found.unseen.insert(self.key_of(path), why);
    }

    fn key_of(&self, folder: &Path) -> String {
        match slashed(folder.strip_prefix(self.root).unwrap_or(folder)) {
            key if key.is_empty() => path::ROOT.into(),
            key => key,
        }
    }
}

fn makes_a_skill(name: &OsStr) -> bool {
    name.eq_ignore_ascii_case(MANIFEST) || name.eq_ignore_ascii_case(PLUGIN)
}
