use std::cell::LazyCell;
use std::collections::HashSet;

use headwater_core::{Failure, Result, path};
use headwater_cursor::Lock;
use headwater_upstream::git::Tree;

use crate::cursor::{Cursor, Seen};
use crate::rules::Consumer;
use crate::{Item, Version, Watch};

impl Watch {
    /// Records exactly these versions, all or none, without looking at any source. Returns any warnings.
    pub fn ack(&self, consumer: &str, items: &[(String, Version)]) -> Result<Vec<String>> {
        let consumer = self.rules.consumer(consumer)?;
        let (lock, mut cursor) = self.hold(consumer)?;
        let site = self.rules.sources.rss.as_ref();
        for (path, version) in items {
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
        items
            .iter()
            .for_each(|(path, version)| cursor.record(path, version, site));
        cursor.save(&lock).map(|()| warnings)
    }

    /// A mistyped path cannot be refused: it looks like a page that was deleted since it was reported.
    fn unknown_paths(&self, cursor: &Cursor, items: &[(String, Version)]) -> Vec<String> {
        let files = LazyCell::new(|| self.cached_paths());
        let unknown = items.iter().filter(|(path, version)| {
            matches!(version, Version::Blob(_))
                && !cursor.entries.contains_key(path)
                && files.as_ref().is_some_and(|files| !files.contains(path))
        });
        let warning = |(path, _): &(String, _)| {
            format!(
                "`{path}` is not in the tree, so it will show as deleted; if it was mistyped, ack `{path}@deleted`"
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

    /// Acks every advisory that the sources show now. Returns how many, and any warnings.
    pub async fn ack_advisories(&self, consumer: &str) -> Result<(usize, Vec<String>)> {
        let consumer = self.rules.consumer(consumer)?;
        let (lock, mut cursor) = self.hold(consumer)?;
        let sources = self.read_sources(&[consumer], None).await?;
        let mut items = self
            .detect(consumer, &cursor, &self.reading(&sources))
            .await?;
        let is_acked = |item: &Item| matches!(item.version, Version::Unmirrored(id) if cursor.unmirrored.get(&item.path) == Some(&id));
        items.retain(|item| !item.actionable && !is_acked(item));
        self.catch_up(consumer, &mut cursor);
        items.iter().for_each(|item| {
            cursor.record(&item.path, &item.version, self.rules.sources.rss.as_ref())
        });
        cursor.save(&lock).map(|()| (items.len(), sources.warnings))
    }

    fn hold(&self, consumer: &Consumer) -> Result<(Lock, Cursor)> {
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
        if let Some(mirror) = consumer
            .mirror
            .as_ref()
            .filter(|_| !cursor.unmirrored.is_empty())
            && let Some(files) = self.cached_paths()
        {
            cursor.unmirrored.retain(|page, _| {
                mirror
                    .path_for(page)
                    .is_some_and(|path| !files.contains(&path))
            });
        }
        before != (cursor.entries.len(), cursor.unmirrored.len())
    }
}
