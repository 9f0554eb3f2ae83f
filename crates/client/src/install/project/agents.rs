//! Finds the folders that agents load skills from.
//!
//! One is named `skills`, and is in a hidden folder or one level further down. Agents load those
//! of subfolders too. Names are compared in any case, as most laptops do that.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::tracked::Tracked;
use crate::install::leftovers::holds_dependencies;
use crate::install::lock::{LOCK_FILE, USERS_LOCK};

const SKILLS: &str = "skills";
/// At a project's root, these and the root itself count as hidden folders do.
const PLAIN_PARENTS: [&str; 2] = ["agent", "data"];
/// How far an agent folder can be below a link.
const STEPS_THROUGH_A_LINK: usize = 2;

/// What lies beneath one project's root.
#[derive(Default)]
pub(super) struct Layout {
    /// Some may be links that lead nowhere.
    pub agent_folders: BTreeSet<PathBuf>,
    /// Hidden folders that are empty, as a submodule is until it is checked out.
    pub empty_folders: Vec<PathBuf>,
    /// The folders that have locks of their own.
    pub projects: Vec<PathBuf>,
}

struct Walk<'a> {
    /// The root of the outermost project.
    top: &'a Path,
    root: &'a Path,
    tracked: &'a Tracked,
    layout: Layout,
}

pub(super) fn layout_of(top: &Path, root: &Path, tracked: &Tracked) -> Layout {
    let mut walk = Walk {
        top,
        root,
        tracked,
        layout: Layout::default(),
    };
    walk.visit(root, None);
    walk.layout
}

/// Whether the folder is git's, or is a tool's and has nothing that is committed.
pub(super) fn is_passed_over(folder: &Path, tracked: &Tracked) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_built = holds_dependencies(&name) || name == "target";
    name == ".git" || (is_built && !tracked.has_any_at(folder))
}

/// Whether a link's target is like `../.agents/skills`, or a skill in that. Such a link adds
/// nothing, as that folder is checked too.
pub(super) fn is_another_agents(target: &Path) -> bool {
    let names = target.iter().skip_while(|name| *name == "..").collect_vec();
    match names[..] {
        [agent, skills] | [agent, skills, _] => is_hidden(agent) && skills == SKILLS,
        _ => false,
    }
}

impl Walk<'_> {
    /// `steps_left` is set once a link has been followed, as one may lead anywhere.
    fn visit(&mut self, folder: &Path, steps_left: Option<usize>) {
        // What cannot be read here, no agent can read either.
        let mut entries = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .peekable();
        if entries.peek().is_none() && self.may_hold_an_agent_folder(folder) && folder.is_dir() {
            self.layout.empty_folders.push(folder.into());
        }
        for entry in entries {
            let Some(kind) = entry.file_type().ok().filter(|kind| !kind.is_file()) else {
                continue;
            };
            let child = entry.path();
            let is_named_skills = entry.file_name().eq_ignore_ascii_case(SKILLS);
            if is_named_skills && self.may_hold_an_agent_folder(folder) {
                self.layout.agent_folders.insert(child);
            } else if kind.is_symlink() || steps_left.is_some() {
                let steps = steps_left.unwrap_or(STEPS_THROUGH_A_LINK).checked_sub(1);
                if steps.is_some() && self.may_hold_an_agent_folder(&child) {
                    self.visit(&child, steps);
                }
            } else if is_passed_over(&child, self.tracked) {
                continue;
            } else if is_a_project(&child) {
                self.layout.projects.push(child);
            } else {
                self.visit(&child, None);
            }
        }
    }

    fn may_hold_an_agent_folder(&self, folder: &Path) -> bool {
        let path = folder.strip_prefix(self.root).unwrap_or(folder);
        let is_plain_parent = |name| path.as_os_str().eq_ignore_ascii_case(name);
        let from_top = folder.strip_prefix(self.top).unwrap_or(folder);
        let mut last_two = from_top.iter().rev().take(2);
        folder == self.root
            || PLAIN_PARENTS.into_iter().any(is_plain_parent)
            || last_two.any(is_hidden)
    }
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_a_project(folder: &Path) -> bool {
    let lock = folder.join(LOCK_FILE);
    lock.is_file() && !lock.ends_with(USERS_LOCK)
}
