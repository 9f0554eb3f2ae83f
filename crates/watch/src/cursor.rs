//! What one consumer has dealt with, and the guards on it.

use std::collections::BTreeMap;

use headwater_core::git::ObjectId;
use headwater_core::{Failure, Result};
use headwater_cursor::{CursorFile, Lock};
use serde::{Deserialize, Serialize};

use crate::rules::{Consumer, FeedSource};
use crate::tree::Listing;
use crate::{Kind, Version, Watch};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cursor {
    pub origin: Origin,
    /// How many entries the last seed or ack left.
    pub entry_count: usize,
    /// The kind of each item that `run` began and that was not acked.
    pub started: BTreeMap<String, Kind>,
    /// Pages whose lack of a mirror was acked.
    pub unmirrored: BTreeMap<String, ObjectId>,
    /// Posts, by their key on the site.
    pub posts: BTreeMap<String, Seen>,
    /// Each page's blob; `None` if it was dealt with at some other version.
    pub entries: BTreeMap<String, Option<ObjectId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Seen {
    Done,
    Noted,
}

/// The repository and branch that a cursor's entries belong to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Origin {
    pub repo: String,
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub github_id: Option<u64>,
    /// Of a local repository.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_commit: Option<ObjectId>,
}

impl Watch {
    pub(crate) fn cursor_file(&self, consumer: &Consumer) -> Result<CursorFile> {
        CursorFile::new(&self.folder.join("cursors"), &consumer.name)
    }

    /// Each failure begins with a fixed word that a monitor can match.
    pub(crate) fn cursor(&self, consumer: &Consumer) -> Result<Cursor> {
        let (file, name) = (self.cursor_file(consumer)?, &consumer.name);
        let read = file.read::<Cursor>().map_err(|failure| Failure {
            message: format!("cursor-unreadable {failure}"),
            ..failure
        })?;
        let cursor = read.ok_or_else(|| {
            Failure::new(format!("cursor-not-seeded `{name}` has no cursor")).hint(format!(
                "Restore {}, or start from now with `headwater watch seed --consumer {name}`",
                file.path().display()
            ))
        })?;
        let (held, left) = (cursor.entries.len(), cursor.entry_count);
        if held.saturating_mul(10) < left {
            return Err(Failure::new(format!("suspicious-volume the cursor of `{name}` holds {held} of the {left} entries that were left in it")).hint(format!(
                "Restore {}; or run `headwater watch seed --consumer {name} --force` to start from now, with --empty to take every page again",
                file.path().display()
            )));
        }
        Ok(cursor)
    }
}

impl Cursor {
    /// Another repository's or branch's tree would look like additions and deletions.
    pub async fn check_origin(&self, listing: &Listing, consumer: &str) -> Result<()> {
        let (known, found) = (&self.origin, &listing.origin);
        let local = listing
            .repository
            .local
            .as_ref()
            .filter(|local| !local.is_shallow());
        let is_same = match (
            known.github_id.zip(found.github_id),
            local.zip(known.first_commit),
        ) {
            (Some((known, found)), _) => known == found,
            (_, Some((local, first))) => known.repo == found.repo && local.has_commit(first).await,
            _ => known.repo == found.repo,
        };
        if is_same && known.branch == found.branch {
            return Ok(());
        }
        let shown = |origin: &Origin| {
            format!(
                "{} ({})",
                origin.repo,
                origin.branch.as_deref().unwrap_or("detached")
            )
        };
        let other = if is_same {
            "branch"
        } else {
            "repository, or has another history"
        };
        Err(Failure::new(format!("cursor-mismatch `{consumer}` follows {}, and {} is another {other}", shown(known), shown(found)))
            .hint(format!("If that is meant, run `headwater watch seed --consumer {consumer} --force --from cursors/{consumer}.json`")))
    }

    pub fn record(&mut self, path: &str, version: &Version, site: Option<&FeedSource>) {
        let key_of = |url: &str| site?.key_of_url(url);
        match version {
            Version::Blob(id) => {
                self.entries.insert(path.into(), Some(*id));
                if self.unmirrored.get(path) != Some(id) {
                    self.unmirrored.remove(path);
                }
                if let Some(key) = site.and_then(|site| site.key_of_file(path)) {
                    self.posts.remove(&key);
                }
            }
            Version::Deleted => {
                self.entries.remove(path);
                self.unmirrored.remove(path);
                // A feed can go on listing it for ever.
                self.posts.extend(
                    site.and_then(|site| site.key_of_file(path))
                        .map(|key| (key, Seen::Noted)),
                );
            }
            Version::Unmirrored(id) => _ = self.unmirrored.insert(path.into(), *id),
            Version::Post(url) => {
                return self.posts.extend(key_of(url).map(|key| (key, Seen::Done)));
            }
            Version::Noted(url) => {
                return key_of(url)
                    .into_iter()
                    .for_each(|key| _ = self.posts.entry(key).or_insert(Seen::Noted));
            }
        }
        self.started.remove(path);
    }

    pub fn save(&mut self, lock: &Lock) -> Result<()> {
        self.entry_count = self.entries.len();
        lock.write(self)
    }
}
