//! What one consumer has dealt with, and the guards on it.

use std::collections::BTreeMap;

use headwater_core::git::ObjectId;
use headwater_core::{Failure, Result};
use headwater_cursor::{CursorFile, Lock};
use serde::{Deserialize, Serialize};

use crate::consumer::Consumer;
use crate::origin::Origin;
use crate::rules::FeedSource;
use crate::tree::Listing;
use crate::{Kind, Version, Watch};

/// One consumer's position: the version of each page and post that it has acked.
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

/// How a post was acked from the feed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Seen {
    /// As work, so its file is not new when it appears.
    Done,
    /// As an advisory, so its file is.
    Noted,
}

impl Watch {
    pub(crate) fn cursor_file(&self, consumer: &Consumer) -> Result<CursorFile> {
        CursorFile::new(&self.folder.join("cursors"), &consumer.name)
    }

    /// Each failure begins with a fixed word that a monitor can match.
    pub(crate) fn cursor(&self, consumer: &Consumer) -> Result<Cursor> {
        let file = self.cursor_file(consumer)?;
        let name = &consumer.name;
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
        let held = cursor.entries.len();
        let left = cursor.entry_count;
        if held.saturating_mul(10) < left {
            let failure = Failure::new(format!(
                "suspicious-volume the cursor of `{name}` holds {held} of the {left} entries \
                 that were left in it"
            ));
            return Err(failure.hint(format!(
                "Restore {}; or run `headwater watch seed --consumer {name} --force` \
                 to start from now, with --empty to take every page again",
                file.path().display()
            )));
        }
        Ok(cursor)
    }
}

impl Cursor {
    pub fn empty(origin: Origin) -> Self {
        Self {
            origin,
            entry_count: 0,
            started: BTreeMap::new(),
            unmirrored: BTreeMap::new(),
            posts: BTreeMap::new(),
            entries: BTreeMap::new(),
        }
    }

    /// Another repository's or branch's tree would look like additions and deletions.
    pub async fn check_origin(&self, listing: &Listing, consumer: &str) -> Result<()> {
        let known = &self.origin;
        let found = &listing.origin;
        let is_same = if let (Some(known), Some(found)) = (known.github_id, found.github_id) {
            known == found
        } else if let (Some(local), Some(first)) =
            (listing.repository.local_history(), known.first_commit)
        {
            known.repo == found.repo && local.has_commit(first).await
        } else {
            known.repo == found.repo
        };
        if is_same && known.branch == found.branch {
            return Ok(());
        }
        let other = if is_same {
            "branch"
        } else {
            "repository, or has another history"
        };
        let failure = Failure::new(format!(
            "cursor-mismatch `{consumer}` follows {known}, and {found} is another {other}"
        ));
        Err(failure.hint(format!(
            "If that is meant, run `headwater watch seed --consumer {consumer} --force \
             --from cursors/{consumer}.json`"
        )))
    }

    /// Notes that the consumer has dealt with this version of the page.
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
                if let Some(key) = site.and_then(|site| site.key_of_file(path)) {
                    self.posts.insert(key, Seen::Noted);
                }
            }
            Version::Unmirrored(id) => {
                self.unmirrored.insert(path.into(), *id);
            }
            // A post's path is a guess, so acking it finishes no job that was started on a file.
            Version::Post(url) => {
                if let Some(key) = key_of(url) {
                    self.posts.insert(key, Seen::Done);
                }
                return;
            }
            Version::Noted(url) => {
                if let Some(key) = key_of(url) {
                    self.posts.entry(key).or_insert(Seen::Noted);
                }
                return;
            }
        }
        self.started.remove(path);
    }

    pub fn save(&mut self, lock: &Lock) -> Result<()> {
        self.entry_count = self.entries.len();
        lock.write(self)
    }
}
