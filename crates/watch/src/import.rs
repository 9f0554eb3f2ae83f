//! A first cursor from another tool's state file, or from a cursor of another origin.

use std::path::Path;

use headwater_core::git::ObjectId;
use headwater_core::{AtPath, Digest, Failure, Result};
use headwater_cursor::input;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::Watch;
use crate::consumer::Consumer;
use crate::cursor::Cursor;
use crate::tree::Listing;

const FILES_AT_ONCE: usize = 256;

/// A page that the file knows by the SHA-256 of its content, which only a download can check.
struct HashedPage<'a> {
    path: &'a String,
    current_blob: ObjectId,
    sha256: Digest,
}

impl Watch {
    /// Fills the empty `cursor` from `file`.
    pub(crate) async fn import(
        &self,
        file: &Path,
        consumer: &Consumer,
        tree: &Listing,
        mut cursor: Cursor,
    ) -> Result<Cursor> {
        let json: Value = serde_json::from_str(&input::read_text(file)?).at(file)?;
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
            let hash = hash
                .as_str()
                .unwrap_or("?")
                .trim()
                .trim_start_matches("sha256:");
            let current = tree.blob(path);
            let blob = match (hash.parse::<ObjectId>(), hash.parse::<Digest>()) {
                // Known from the feed alone, at no particular version.
                _ if hash.is_empty() && current.is_none() => continue,
                _ if hash.is_empty() => current,
                (Ok(id), Ok(sha256)) if Some(id) != current => {
                    by_content.extend(current.map(|current_blob| HashedPage {
                        path,
                        current_blob,
                        sha256,
                    }));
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
            let blobs = batch.iter().map(|page| page.current_blob).collect_vec();
            let contents = self.contents(tree, &blobs).await;
            for page in batch {
                let content = contents[&page.current_blob]
                    .as_ref()
                    .map_err(|why| Failure::new(format!("cannot read `{}`: {why}", page.path)))?;
                let is_current = Digest::of(content) == page.sha256;
                cursor
                    .entries
                    .insert(page.path.clone(), is_current.then_some(page.current_blob));
            }
        }
        Ok(cursor)
    }
}
