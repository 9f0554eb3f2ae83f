//! Finds the plugins in a repository's tree.

use std::collections::{BTreeMap, BTreeSet};

use headwater_core::git::{Leaf, Mode, ObjectFormat};
use headwater_core::path;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::manifest::{CLAUDE_MANIFEST, CODEX_MANIFEST, ENTRY, ROOT_MANIFEST, has_plugin_shape};
use super::marketplace::{self, Entry, MarketplaceFile, Origin};
use crate::{Candidates, IgnoreRules, Limits, Package, Selection, Skipped, place};

/// How many files all plugins of a tree may hold together. Many entries can name one large folder.
const MOST_FILES: usize = 2_000_000;

/// What a tree shows of the plugins of a source that does not follow them.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
pub struct Sighting {
    /// Folders that have a plugin's manifest.
    pub folders: u64,
    /// Whether there is a marketplace file, which may list more. It has not been read.
    pub has_marketplace: bool,
}

/// The files of a tree, so that those of a folder can be had at once.
struct Sorted<'a>(Vec<&'a Leaf>);

impl Sighting {
    pub fn in_tree(leaves: &[Leaf], ignore: &IgnoreRules, only: &Selection) -> Option<Self> {
        let selector = only.selector();
        let is_followed =
            |folder: &&String| ignore.reason_to_skip(folder).is_none() && selector.selects(folder);
        let sighting = Self {
            folders: folders_with_manifests(leaves)
                .iter()
                .filter(is_followed)
                .count() as u64,
            has_marketplace: only.is_everything() && marketplace_files(leaves).next().is_some(),
        };
        (sighting != Self::default()).then_some(sighting)
    }
}

/// As in `3 plugins`.
impl std::fmt::Display for Sighting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.folders {
            0 => return f.write_str("a marketplace of plugins"),
            1 => f.write_str("1 plugin")?,
            many => write!(f, "{many} plugins")?,
        }
        match self.has_marketplace {
            true => f.write_str(", and a marketplace that may list more"),
            false => Ok(()),
        }
    }
}

/// The repository's own, in the order in which they count.
pub fn marketplace_files(leaves: &[Leaf]) -> impl Iterator<Item = &Leaf> {
    let at = |path: &str| leaves.iter().find(|leaf| leaf.path == path.as_bytes());
    let files = marketplace::PATHS.into_iter().filter_map(at);
    files.filter(|leaf| matches!(leaf.mode, Mode::File | Mode::Executable))
}

/// Adds each folder that has a manifest, and each entry of `marketplaces`, to `found`. A plugin is
/// all of its folder, with the skills in it.
pub fn find_plugins(
    leaves: &[Leaf],
    unread: &[Vec<u8>],
    ignore: &IgnoreRules,
    marketplaces: &[MarketplaceFile],
    found: &mut Candidates,
) {
    let tree = Sorted::new(leaves);
    let mut room = MOST_FILES;
    for (place, entry) in places(leaves, &tree, marketplaces, &mut found.skipped) {
        let folder = place::folder(&place);
        let prefix = prefix_of(folder);
        let files = tree.beneath(&prefix);
        let overlaps = |subtree: &Vec<u8>| {
            let subtree = [subtree, &b"/"[..]].concat();
            subtree.starts_with(&prefix) || prefix.starts_with(&subtree)
        };
        let reason = match ignore.reason_to_skip(folder) {
            Some(reason) => reason,
            None if unread.iter().any(overlaps) => {
                found.incomplete.push(place);
                continue;
            }
            None if files.is_empty() => "its entry names a folder that is not there".into(),
            None if room == 0 => "the repository's plugins hold too many files together".into(),
            None => {
                // One more than any limit is enough to fail it.
                let files = &files[..files.len().min(2 * Limits::HIGHEST.files)];
                room = room.saturating_sub(files.len());
                found.packages.push(package(place, prefix, files, entry));
                continue;
            }
        };
        found.skipped.push(Skipped {
            path: place,
            reason,
        });
    }
}

/// Each with the entry that defines it, if its folder alone does not.
fn places(
    leaves: &[Leaf],
    tree: &Sorted<'_>,
    marketplaces: &[MarketplaceFile],
    skipped: &mut Vec<Skipped>,
) -> BTreeMap<String, Option<Entry>> {
    let with_manifests = folders_with_manifests(leaves);
    let mut unlisted = with_manifests.clone();
    let mut places = BTreeMap::new();
    let entries = marketplaces.iter().flat_map(|file| {
        let entries = file.entries().into_iter();
        entries.map(|entry| (&file.path, entry))
    });
    for (file, entry) in entries.unique_by(|(_, entry)| entry.name.clone()) {
        let reason = match &entry.origin {
            Origin::Folder(folder) if tree.is_a_link(folder) => {
                "its folder is a symlink or a submodule".into()
            }
            Origin::Folder(folder) => {
                unlisted.remove(folder);
                let defines = entry.has_components() || !with_manifests.contains(folder);
                let place = place::of_plugin(folder, defines.then_some(&entry.name));
                places.entry(place).or_insert(defines.then_some(entry));
                continue;
            }
            Origin::Repository(command) => {
                format!("it is in another repository; follow it with `{command}`")
            }
            Origin::Unusable(why) => why.clone(),
        };
        let path = place::of_plugin(file, Some(&entry.name));
        skipped.push(Skipped { path, reason });
    }
    places.extend(
        unlisted
            .iter()
            .map(|folder| (place::of_plugin(folder, None), None)),
    );
    places
}

fn folders_with_manifests(leaves: &[Leaf]) -> BTreeSet<String> {
    let named_so = leaves
        .iter()
        .filter(|leaf| leaf.path.ends_with(ROOT_MANIFEST.as_bytes()));
    let mut folders = BTreeSet::new();
    let mut tree = None;
    for file in named_so.filter_map(|leaf| str::from_utf8(&leaf.path).ok()) {
        let prefixes =
            [CLAUDE_MANIFEST, CODEX_MANIFEST, ROOT_MANIFEST].map(|name| file.strip_suffix(name));
        let is_whole = |prefix: &&str| prefix.is_empty() || prefix.ends_with('/');
        let Some(prefix) = prefixes.into_iter().flatten().find(is_whole) else {
            continue;
        };
        let files = tree
            .get_or_insert_with(|| Sorted::new(leaves))
            .beneath(prefix.as_bytes());
        let files = files
            .iter()
            .filter_map(|leaf| str::from_utf8(&leaf.path[prefix.len()..]).ok());
        if has_plugin_shape(files) {
            folders.insert(path::from_bytes(prefix.trim_end_matches('/').as_bytes()));
        }
    }
    folders
}

fn package(place: String, prefix: Vec<u8>, leaves: &[&Leaf], entry: Option<Entry>) -> Package {
    let format = leaves
        .first()
        .map_or(ObjectFormat::Sha1, |leaf| leaf.id.format());
    let within = |leaf: &&Leaf| Leaf {
        path: leaf.path[prefix.len()..].to_vec(),
        ..**leaf
    };
    let mut files = leaves.iter().map(within).collect_vec();
    let mut made = None;
    if let Some(entry) = entry {
        if let Some(named) = entry.skills().filter(|_| prefix.is_empty()) {
            files.retain(|file| !is_of_another_skill(&file.path, &named));
        }
        let text = format!("{:#}\n", Value::Object(entry.fields)).into_bytes();
        files.retain(|file| file.path != ENTRY.as_bytes());
        files.push(Leaf {
            path: ENTRY.into(),
            mode: Mode::File,
            id: format.id_of(b"blob", &text),
        });
        files.sort_by(|a, b| a.path.cmp(&b.path));
        made = Some(text);
    }
    Package {
        path: place,
        files,
        entry: made,
        prefix,
        links: Vec::new(),
        link_problem: None,
        nested: Vec::new(),
    }
}

/// Plugins that share a repository's root have only the skills that they name. Anywhere else an
/// agent would load all of `skills/`.
fn is_of_another_skill(file: &[u8], named: &[String]) -> bool {
    let file = path::from_bytes(file);
    file.starts_with("skills/") && !named.iter().any(|folder| path::is_within(&file, folder))
}

fn prefix_of(folder: &str) -> Vec<u8> {
    path::join(folder, "").into_bytes()
}

impl<'a> Sorted<'a> {
    fn new(leaves: &'a [Leaf]) -> Self {
        Self(leaves.iter().sorted_by_key(|leaf| &leaf.path).collect())
    }

    fn beneath(&self, prefix: &[u8]) -> &[&'a Leaf] {
        let rest = &self.0[self.0.partition_point(|leaf| &leaf.path[..] < prefix)..];
        &rest[..rest.partition_point(|leaf| leaf.path.starts_with(prefix))]
    }

    fn is_a_link(&self, folder: &str) -> bool {
        let first = self.beneath(folder.as_bytes()).first();
        first.is_some_and(|leaf| leaf.path == folder.as_bytes())
    }
}
