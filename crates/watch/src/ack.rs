//! Moves a cursor by what its consumer says that it has done.

use std::cell::LazyCell;
use std::collections::HashSet;

use headwater_core::{Failure, Result, path};
use headwater_cursor::Lock;
use headwater_upstream::git::Tree;

use crate::consumer::Consumer;
use crate::cursor::{Cursor, Seen};
use crate::{Item, PageVersion, Version, Watch};

/// How many items an ack recorded, and what the user should know about it.
pub struct Acked {
    pub count: usize,
    pub warnings: Vec<String>,
}

impl Watch {
    /// Records exactly these versions, all or none, without looking at any source.
    pub fn ack(&self, consumer: &str, items: &[PageVersion]) -> Result<Acked> {
        let consumer = self.rules.consumer(consumer)?;
        let (lock, mut cursor) = self.lock_cursor(consumer)?;
        let site = self.rules.sources.rss.as_ref();
        for PageVersion { path, version } in items {
            let is_its_own = match version {
                Version::Post(url) | Version::Noted(url) => {
                    site.is_some_and(|site| site.guess_file(url, consumer).is_some())
                }
                _ => consumer.wants(path) || cursor.started.contains_key(path),
            };
            if !is_its_own {
                let failure = Failure::new(format!(
                    "`{}` does not watch `{path}@{version}`; nothing was acked",
                    consumer.name
                ));
                return Err(
                    failure.hint("Give PATH@VERSION as `headwater watch status` printed it")
                );
            }
        }
        self.catch_up(consumer, &mut cursor);
        let warnings = self.unknown_paths(&cursor, items);
        for item in items {
            cursor.record(&item.path, &item.version, site);
        }
        cursor.save(&lock)?;
        Ok(Acked {
            count: items.len(),
            warnings,
        })
    }

    /// A mistyped path cannot be refused: it looks like a page that was deleted since it was
    /// reported.
    fn unknown_paths(&self, cursor: &Cursor, items: &[PageVersion]) -> Vec<String> {
        let files = LazyCell::new(|| self.cached_paths());
        let unknown = items.iter().filter(|PageVersion { path, version }| {
            matches!(version, Version::Blob(_))
                && !cursor.entries.contains_key(path)
                && files.as_ref().is_some_and(|files| !files.contains(path))
        });
        let warning = |PageVersion { path, .. }: &PageVersion| {
            format!(
                "`{path}` is not in the tree, so it will show as deleted; \
                 if it was mistyped, ack `{path}@deleted`"
            )
        };
        unknown.map(warning).collect()
    }

    fn cached_paths(&self) -> Option<HashSet<String>> {
        let (label, outline) = self.cached_outline()?;
        let leaves = Tree::from_outline(&outline, label.commit)?.leaves;
        Some(
            leaves
                .iter()
                .map(|leaf| path::from_bytes(&leaf.path))
                .collect(),
        )
    }

    /// Acks every advisory that the sources show now.
    pub async fn ack_advisories(&self, consumer: &str) -> Result<Acked> {
        let consumer = self.rules.consumer(consumer)?;
        let (lock, mut cursor) = self.lock_cursor(consumer)?;
        let sources = self.read_sources(&[consumer], None).await?;
        let mut items = self
            .detect(consumer, &cursor, &self.reading(&sources))
            .await?;
        let is_acked = |item: &Item| match item.version {
            Version::Unmirrored(id) => cursor.unmirrored.get(&item.path) == Some(&id),
            _ => false,
        };
        items.retain(|item| !item.actionable && !is_acked(item));
        self.catch_up(consumer, &mut cursor);
        for item in &items {
            cursor.record(&item.path, &item.version, self.rules.sources.rss.as_ref());
        }
        cursor.save(&lock)?;
        Ok(Acked {
            count: items.len(),
            warnings: sources.warnings,
        })
    }

    fn lock_cursor(&self, consumer: &Consumer) -> Result<(Lock, Cursor)> {
        let lock = self.cursor_file(consumer)?.lock()?;
        Ok((lock, self.cursor(consumer)?))
    }

    /// Takes into the cursor what `status` has learnt, and could only cache. Says if there was any.
    pub(crate) fn catch_up(&self, consumer: &Consumer, cursor: &mut Cursor) -> bool {
        let before = (cursor.entries.len(), cursor.unmirrored.len());
        let site = self.rules.sources.rss.as_ref();
        for (path, blob) in self.first_sightings(&consumer.name) {
            let key = site.and_then(|site| site.key_of_file(&path));
            if key.and_then(|key| cursor.posts.get(&key)) == Some(&Seen::Done)
                && !cursor.entries.contains_key(&path)
            {
                cursor.record(&path, &Version::Blob(blob), site);
            }
        }
        // Once a mirror has existed, losing it is news again.
        if consumer.mirror.is_some()
            && !cursor.unmirrored.is_empty()
            && let Some(files) = self.cached_paths()
        {
            let still_lacks_mirror = |page: &str| {
                consumer
                    .mirror_of(page)
                    .is_some_and(|path| !files.contains(&path))
            };
            cursor.unmirrored.retain(|page, _| still_lacks_mirror(page));
        }
        before != (cursor.entries.len(), cursor.unmirrored.len())
    }
}
