//! A cursor's first position.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use headwater_core::git::ObjectId;
use headwater_core::{AtPath, Digest, Failure, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Watch;
use crate::cursor::{Cursor, Origin};
use crate::rules::Consumer;
use crate::tree::Listing;

const FILES_AT_ONCE: usize = 256;

pub enum Start {
    Now,
    /// Every page will be new.
    Empty,
    /// A JSON map of path to blob id or SHA-256, or a cursor.
    From(PathBuf),
}

#[derive(Serialize)]
pub struct Seeded {
    pub consumer: String,
    pub entries: usize,
    /// How many files its rules match.
    pub pages: usize,
    /// The parts of its rules that match none.
    pub blind_spots: Vec<String>,
}

impl Watch {
    /// Seeds all of the chosen consumers, or none. Of `all`, those with a cursor are left as they are.
    pub async fn seed(&self, choice: &str, start: &Start, force: bool) -> Result<Vec<Seeded>> {
        let mut chosen = Vec::new();
        for consumer in self.rules.chosen(choice)? {
            let file = self.cursor_file(consumer)?;
            let may_write = || force || !file.path().exists();
            if may_write() {
                let lock = file.lock()?;
                chosen.extend(may_write().then_some((consumer, lock)));
            }
        }
        if chosen.is_empty() {
            let failure = Failure::new("there is a cursor already");
            return Err(failure.hint("--force replaces it, and so forgets whatever is pending"));
        }
        let tree = self
            .read_tree()
            .await
            .map_err(|why| Failure::new(format!("cannot read the tree: {why}")))?;
        if let Some(folder) = tree.unread.first() {
            return Err(Failure::new(format!("`{folder}` could not be listed"))
                .hint("Try again; a seed needs the whole tree"));
        }
        let first_commit = match tree
            .repository
            .local
            .as_ref()
            .filter(|local| !local.is_shallow())
        {
            Some(local) => {
                local
                    .root_commit(self.rules.sources.tree.branch.as_deref())
                    .await
            }
            None => None,
        };
        let origin = Origin {
            first_commit,
            ..tree.origin.clone()
        };

        let mut cursors = Vec::new();
        for (consumer, _) in &chosen {
            let mut cursor = Cursor::at(origin.clone());
            match start {
                Start::Now => {
                    cursor.entries = pages(&tree, consumer)
                        .map(|(path, blob)| (path.clone(), Some(*blob)))
                        .collect()
                }
                Start::Empty => {}
                Start::From(file) => cursor = self.import(file, consumer, &tree, cursor).await?,
            }
            cursors.push(cursor);
        }
        let save = |((consumer, lock), mut cursor): ((&Consumer, _), Cursor)| {
            cursor.save(&lock)?;
            self.cache_first_sightings(&consumer.name, &BTreeMap::new());
            Ok(Seeded {
                consumer: consumer.name.clone(),
                entries: cursor.entries.len(),
                pages: pages(&tree, consumer).count(),
                blind_spots: blind_spots(&tree, consumer),
            })
        };
        chosen.into_iter().zip(cursors).map(save).collect()
    }

    async fn import(
        &self,
        file: &Path,
        consumer: &Consumer,
        tree: &Listing,
        mut cursor: Cursor,
    ) -> Result<Cursor> {
        let json: Value = serde_json::from_str(
            &File::open(file)
                .and_then(headwater_core::read_text)
                .at(file)?,
        )
        .at(file)?;
        if let Ok(ours) = Cursor::deserialize(&json) {
            if json["consumer"] != consumer.name {
                let failure = Failure::new(format!(
                    "{} is not the cursor of `{}`",
                    file.display(),
                    consumer.name
                ));
                return Err(failure.hint("Give the consumer that it belongs to as --consumer"));
            }
            return Ok(Cursor {
                origin: cursor.origin,
                ..ours
            });
        }
        let expected = |problem: String| {
            Failure::new(format!("{}: {problem}", file.display()))
                .hint("Give a JSON map of path to blob id or SHA-256")
        };
        // A state file may keep the map under some key, beside other facts.
        let maps = [&json]
            .into_iter()
            .chain(json.as_object().into_iter().flat_map(|map| map.values()))
            .filter_map(Value::as_object);
        let wanted = |map: &&serde_json::Map<_, _>| {
            map.keys()
                .filter(|path: &&String| consumer.wants(path))
                .count()
        };
        let map = maps.max_by_key(wanted).filter(|map| wanted(map) > 0);
        let map = map
            .ok_or_else(|| expected(format!("it has no path that `{}` watches", consumer.name)))?;

        let mut by_content = Vec::new();
        for (path, hash) in map.iter().filter(|(path, _)| consumer.wants(path)) {
            let (hash, current) = (
                hash.as_str()
                    .unwrap_or("?")
                    .trim()
                    .trim_start_matches("sha256:"),
                tree.blob(path),
            );
            let blob = match (hash.parse::<ObjectId>(), hash.parse::<Digest>()) {
                // Known from the feed alone, at no particular version.
                _ if hash.is_empty() && current.is_none() => continue,
                _ if hash.is_empty() => current,
                (Ok(id), Ok(sha256)) if Some(id) != current => {
                    by_content.extend(current.map(|blob| (path, blob, sha256)));
                    None
                }
                (Ok(id), _) => Some(id),
                _ => {
                    return Err(expected(format!(
                        "the value for `{path}` is not 40 or 64 hex digits"
                    )));
                }
            };
            cursor.entries.insert(path.clone(), blob);
        }
        for batch in by_content.chunks(FILES_AT_ONCE) {
            let contents = self
                .contents(tree, &batch.iter().map(|(_, blob, _)| *blob).collect_vec())
                .await;
            for (path, blob, sha256) in batch {
                let content = contents[blob]
                    .as_ref()
                    .map_err(|why| Failure::new(format!("cannot read `{path}`: {why}")))?;
                cursor.entries.insert(
                    (*path).clone(),
                    (Digest::of(content) == *sha256).then_some(*blob),
                );
            }
        }
        Ok(cursor)
    }
}

pub(crate) fn pages<'a>(
    tree: &'a Listing,
    consumer: &Consumer,
) -> impl Iterator<Item = &'a (String, ObjectId)> {
    tree.files.iter().filter(|(path, _)| consumer.wants(path))
}

/// The parts of the rules that match no page. A typing mistake in one would otherwise look like `idle`.
pub(crate) fn blind_spots(tree: &Listing, consumer: &Consumer) -> Vec<String> {
    let pages = pages(tree, consumer).map(|(path, _)| path).collect_vec();
    let patterns = consumer
        .include
        .that_miss(&pages)
        .into_iter()
        .map(|pattern| format!("`{pattern}`"));
    let mirror = consumer
        .mirror
        .iter()
        .filter(|mirror| !pages.iter().any(|page| mirror.path_for(page).is_some()));
    patterns
        .chain(mirror.map(|_| "the mirror's `from`".into()))
        .collect()
}

impl Cursor {
    fn at(origin: Origin) -> Self {
        Self {
            origin,
            entry_count: 0,
            started: BTreeMap::new(),
            unmirrored: BTreeMap::new(),
            posts: BTreeMap::new(),
            entries: BTreeMap::new(),
        }
    }
}
