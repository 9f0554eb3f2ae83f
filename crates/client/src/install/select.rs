//! Chooses the folders and collections in a lock that a command is about.

use std::collections::BTreeSet;

use headwater_core::{Failure, Result};
use headwater_protocol::api::SkillRef;
use itertools::Itertools;
use url::Url;

use super::format::{Followed, skills_folder_of};
use super::lock::Lock;

/// What a command names. An empty list lets everything through.
pub struct Filter<'a> {
    /// Of skills or collections, without versions.
    pub names: &'a [SkillRef],
    /// Whether the names are of collections, even if skills have them too.
    pub only_collections: bool,
    /// Skills folders. Each is empty or ends with `/`.
    pub folders: &'a [String],
}

/// What a [`Filter`] chooses in a lock.
#[derive(Default)]
pub struct Selection {
    /// The folders that were chosen for their own sake.
    pub(super) keys: BTreeSet<String>,
    pub(super) collections: Vec<Followed>,
    /// The addresses of all the hubs that the command may need.
    pub hubs: Vec<Option<Url>>,
    pub(super) warnings: Vec<String>,
}

impl Filter<'_> {
    /// A name that is both a skill's and a collection's means the skill, as it does on the hub.
    pub fn select(&self, lock: &Lock) -> Result<Selection> {
        let mut selection = Selection::default();
        if self.names.is_empty() {
            selection.keys = self.skills(lock, None);
            selection.collections = self.collections(lock, None);
            if selection.keys.is_empty() && selection.collections.is_empty() {
                return Err(not_installed("nothing is", lock));
            }
        }
        for name in self.names.iter().unique_by(ToString::to_string) {
            let keys = self.skills(lock, Some(name));
            let collections = self.collections(lock, Some(name));
            match (keys.is_empty(), collections.is_empty()) {
                (true, true) => return Err(not_installed(&format!("{name} is not"), lock)),
                (true, false) => selection.collections.extend(collections),
                (false, false) => selection.warnings.push(also_a_collection(name)),
                (false, true) => {}
            }
            selection.keys.extend(keys);
        }
        let contents = &lock.contents;
        let followed = selection.collections.iter();
        let members = followed.clone().flat_map(|one| contents.members_of(one));
        let keys = members.chain(selection.keys.iter().cloned());
        let hubs = keys.map(|key| contents.skills[&key].hub.clone());
        let hubs = hubs.chain(followed.map(|one| one.hub.clone()));
        selection.hubs = hubs.unique().collect();
        Ok(selection)
    }

    fn skills(&self, lock: &Lock, name: Option<&SkillRef>) -> BTreeSet<String> {
        let mut keys = BTreeSet::new();
        for (key, entry) in &lock.contents.skills {
            let is_named = !self.only_collections && name.is_none_or(|one| *one == entry.name());
            if is_named && self.has_folder(skills_folder_of(key)) {
                keys.insert(key.clone());
            }
        }
        keys
    }

    fn collections(&self, lock: &Lock, name: Option<&SkillRef>) -> Vec<Followed> {
        let is_chosen = |followed: &&Followed| {
            name.is_none_or(|name| *name == followed.collection) && self.has_folder(&followed.into)
        };
        let all = lock.contents.collections.iter();
        all.filter(is_chosen).cloned().collect()
    }

    fn has_folder(&self, folder: &str) -> bool {
        self.folders.is_empty() || self.folders.iter().any(|one| one == folder)
    }
}

pub(super) fn also_a_collection(name: &SkillRef) -> String {
    format!("{name} is both a skill and a collection; add --collection to mean the collection")
}

fn not_installed(what: &str, lock: &Lock) -> Failure {
    Failure::new(format!("{what} installed in {}", lock.root.display())).hint(
        "A project's skills are found from its root, and your own with -g. \
         To install a skill: `headwater install @github/pdf`",
    )
}
