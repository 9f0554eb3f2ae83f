//! Compares one reading of the sources with one cursor. Reads and writes nothing.

use std::collections::{BTreeMap, HashMap, HashSet};

use headwater_core::git::ObjectId;
use headwater_core::{Change, reconcile};

use crate::consumer::Consumer;
use crate::cursor::{Cursor, Seen};
use crate::posts::Post;
use crate::rules::FeedSource;
use crate::tree::Listing;
use crate::{Item, Kind, SourceName, Version};

/// What the sources showed. One that is `None` was not read, and proves nothing.
pub(crate) struct Reading<'a> {
    pub tree: Option<&'a Listing>,
    pub feed: Option<Feed<'a>>,
}

/// The feed's posts, matched against the tree.
pub(crate) struct Feed<'a> {
    site: &'a FeedSource,
    by_key: HashMap<&'a str, &'a Post>,
    /// The posts that have no file in the tree; all of them if it was not read.
    unmatched: Vec<&'a Post>,
    posts: &'a [Post],
}

impl<'a> Reading<'a> {
    pub fn new(
        tree: Option<&'a Listing>,
        site: Option<&'a FeedSource>,
        posts: Option<&'a [Post]>,
    ) -> Self {
        let feed = site.zip(posts).map(|(site, posts)| {
            let by_key: HashMap<_, _> = posts.iter().map(|post| (&post.key[..], post)).collect();
            let keys = tree
                .into_iter()
                .flat_map(|tree| &tree.files)
                .filter_map(|(path, _)| site.key_of_file(path));
            let matched: HashSet<_> = keys.filter(|key| by_key.contains_key(&key[..])).collect();
            Feed {
                site,
                by_key,
                unmatched: posts
                    .iter()
                    .filter(|post| !matched.contains(&post.key))
                    .collect(),
                posts,
            }
        });
        Self { tree, feed }
    }
}

/// Finds what one consumer has not acked.
pub(crate) struct Detector<'a> {
    pub consumer: &'a Consumer,
    pub cursor: &'a Cursor,
    pub reading: &'a Reading<'a>,
    pub site: Option<&'a FeedSource>,
    /// See [`crate::Watch::first_sightings`].
    pub first_sightings: BTreeMap<String, ObjectId>,
}

impl Detector<'_> {
    /// Actionable items first, then by path.
    pub fn items(&mut self) -> Vec<Item> {
        let mut items = Vec::new();
        let tree = self
            .reading
            .tree
            .filter(|_| self.consumer.merges(SourceName::Tree));
        if let Some(tree) = tree {
            self.compare_tree(tree, &mut items);
        }
        if let Some(feed) = &self.reading.feed
            && self.consumer.reads(SourceName::Rss)
        {
            self.compare_feed(feed, tree, &mut items);
        }
        items.sort_by(|a, b| (!a.actionable, &a.path).cmp(&(!b.actionable, &b.path)));
        items
    }

    fn compare_tree(&mut self, tree: &Listing, items: &mut Vec<Item>) {
        let consumer = self.consumer;
        let cursor = self.cursor;
        let baseline = cursor.entries.iter().map(|(path, blob)| (path, *blob));
        let observed = tree.files.iter().map(|(path, blob)| (path, Some(*blob)));
        let coverage = |(path, _): &(&String, _)| tree.covers(path);
        for change in reconcile(baseline, observed, coverage) {
            let (path, blob, kind) = match change {
                Change::Added((path, blob)) => (path, blob, Some(Kind::New)),
                Change::Changed(_, (path, blob)) => (path, blob, Some(Kind::Modified)),
                Change::Unchanged(_, (path, blob)) => (path, blob, None),
                Change::Deleted((path, _)) => (path, None, Some(Kind::Deleted)),
                Change::Unresolved(_) => continue,
            };
            let started = cursor.started.get(path);
            // Matching is the slow part, so it is left until there may be something to say.
            let lacks_mirror = blob.is_some() && self.lacks_mirror(path, tree);
            if (kind.is_none() && started.is_none() && !lacks_mirror) || !consumer.wants(path) {
                continue;
            }
            let Some(blob) = blob else {
                items.push(self.deletion(path));
                continue;
            };
            let kind = if kind == Some(Kind::New) {
                self.kind_of_unlisted(path, blob)
            } else {
                kind
            };
            // Half-done work is not undone when upstream reverts, so it is offered again.
            let resumed =
                started.filter(|started| !matches!(started, Kind::Missing(_)) || !lacks_mirror);
            let mut changed = kind
                .or(resumed.map(|_| Kind::Modified))
                .map(|kind| self.item(path, kind, Version::Blob(blob)));
            if let Some(item) = &mut changed {
                item.actionable |= resumed.is_some();
            }
            let is_work = changed.as_ref().is_some_and(|item| item.actionable);
            if lacks_mirror
                && !is_work
                && let Some(mirror) = &consumer.mirror
            {
                let mut item = self.item(
                    path,
                    Kind::Missing(mirror.name.clone()),
                    Version::Unmirrored(blob),
                );
                item.actionable &= cursor.unmirrored.get(path) != Some(&blob);
                items.push(item);
            }
            items.extend(changed);
        }
        let is_gone = |path: &&String| {
            !cursor.entries.contains_key(*path) && tree.blob(path).is_none() && tree.covers(path)
        };
        items.extend(
            cursor
                .started
                .keys()
                .filter(is_gone)
                .map(|path| self.deletion(path)),
        );
    }

    /// If a job was started on the page, it has that to undo, whatever the rules say of deletions.
    fn deletion(&self, path: &str) -> Item {
        let item = self.item(path, Kind::Deleted, Version::Deleted);
        Item {
            actionable: item.actionable || self.cursor.started.contains_key(path),
            ..item
        }
    }

    fn lacks_mirror(&self, path: &str, tree: &Listing) -> bool {
        let mirror = self.consumer.mirror_of(path);
        mirror.is_some_and(|mirror| tree.blob(&mirror).is_none() && tree.covers(&mirror))
    }

    /// A page that the cursor lacks is new, unless it was taken from the feed.
    fn kind_of_unlisted(&mut self, path: &str, blob: ObjectId) -> Option<Kind> {
        let key = self
            .site
            .filter(|_| !self.cursor.posts.is_empty())
            .and_then(|site| site.key_of_file(path));
        let key_of = |other: &String| self.site?.key_of_file(other);
        // One post stands for one file, though several can have its key.
        let is_taken = || {
            self.first_sightings
                .keys()
                .any(|other| other != path && key_of(other) == key)
        };
        if key.as_ref().and_then(|key| self.cursor.posts.get(key)) != Some(&Seen::Done)
            || is_taken()
        {
            return Some(Kind::New);
        }
        (*self.first_sightings.entry(path.into()).or_insert(blob) != blob).then_some(Kind::Modified)
    }

    fn compare_feed(&self, feed: &Feed, tree: Option<&Listing>, items: &mut Vec<Item>) {
        let (kind, posts) = match tree {
            Some(_) => (Kind::RssOnly, feed.unmatched.clone()),
            None if self.consumer.merges(SourceName::Rss) => {
                (Kind::New, feed.posts.iter().collect())
            }
            None => return,
        };
        let posts = posts
            .into_iter()
            .filter(|post| !self.cursor.posts.contains_key(&post.key));
        let wanted: Vec<_> = posts
            .filter_map(|post| Some((post, feed.site.guess_file(&post.url, self.consumer)?)))
            .collect();
        if wanted.is_empty() {
            return;
        }
        let known: HashSet<_> = self
            .cursor
            .entries
            .keys()
            .filter_map(|path| feed.site.key_of_file(path))
            .collect();
        for (post, path) in wanted {
            if !known.contains(&post.key) && tree.is_none_or(|tree| tree.covers(&path)) {
                let is_work = self.consumer.act.contains(&kind);
                let version = if is_work {
                    Version::Post(post.url.clone())
                } else {
                    Version::Noted(post.url.clone())
                };
                let item = self.item(&path, kind.clone(), version);
                items.push(Item {
                    source: "rss",
                    time: post.time,
                    title: post.title.clone().unwrap_or_default(),
                    ..item
                });
            }
        }
    }

    /// Has a title and a time only if the feed gives them.
    fn item(&self, path: &str, kind: Kind, version: Version) -> Item {
        let feed = self
            .reading
            .feed
            .as_ref()
            .filter(|_| self.consumer.merges(SourceName::Rss) && kind != Kind::Deleted);
        let post = feed.and_then(|feed| feed.by_key.get(&feed.site.key_of_file(path)?[..]));
        Item {
            consumer: self.consumer.name.clone(),
            path: path.into(),
            actionable: self.consumer.act.contains(&kind),
            kind,
            source: if post.is_some() { "tree+rss" } else { "tree" },
            time: post.and_then(|post| post.time),
            title: post.and_then(|post| post.title.clone()).unwrap_or_default(),
            version,
        }
    }
}
