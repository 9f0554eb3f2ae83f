//! One read of the sources, and what it means for a consumer.
//! `status`, `run` and `ack` all start here.

use headwater_core::{Failure, Result};
use itertools::Itertools;

use crate::consumer::Consumer;
use crate::cursor::Cursor;
use crate::detect::{Detector, Reading};
use crate::posts::Post;
use crate::tree::Listing;
use crate::{Item, SourceName, Watch};

/// What each source gave. One that is `None` failed, or was not wanted.
pub(crate) struct Sources {
    pub tree: Option<Listing>,
    posts: Option<Vec<Post>>,
    pub warnings: Vec<String>,
}

impl Watch {
    /// Fails only if none of the sources that these consumers use could be read.
    pub(crate) async fn read_sources(
        &self,
        consumers: &[&Consumer],
        only: Option<SourceName>,
    ) -> Result<Sources> {
        let is_wanted = |source| {
            only.is_none_or(|only| only == source)
                && consumers.iter().any(|consumer| consumer.reads(source))
        };
        let blind = consumers
            .iter()
            .filter(|consumer| only.is_some_and(|only| !consumer.merges(only)))
            .collect_vec();
        if blind.len() == consumers.len() {
            return Err(
                Failure::new("no-source that source is not in `merge`").hint("Leave out --source")
            );
        }
        let tree = async {
            if is_wanted(SourceName::Tree) {
                Some(self.read_tree().await)
            } else {
                None
            }
        };
        let posts = async {
            if is_wanted(SourceName::Rss) {
                Some(self.read_posts().await)
            } else {
                None
            }
        };
        let (tree, posts) = tokio::join!(tree, posts);

        let mut warnings = Vec::new();
        let tree = tree.transpose().unwrap_or_else(|why| {
            warnings.push(format!("tree: {why}"));
            None
        });
        let posts = posts.transpose().unwrap_or_else(|why| {
            warnings.push(format!("rss: {why}"));
            None
        });
        if tree.is_none() && posts.is_none() {
            return Err(Failure::new(format!(
                "no-source could be read; {}",
                warnings.join("; ")
            )));
        }
        warnings.extend(
            tree.iter()
                .flat_map(|tree| &tree.unread)
                .map(|folder| format!("tree: `{folder}` could not be listed")),
        );
        warnings.extend(blind.iter().map(|consumer| {
            format!(
                "`{}` does not merge that source, and was not checked",
                consumer.name
            )
        }));
        Ok(Sources {
            tree,
            posts,
            warnings,
        })
    }

    pub(crate) fn reading<'a>(&'a self, sources: &'a Sources) -> Reading<'a> {
        Reading::new(
            sources.tree.as_ref(),
            self.rules.sources.rss.as_ref(),
            sources.posts.as_deref(),
        )
    }

    pub(crate) async fn detect(
        &self,
        consumer: &Consumer,
        cursor: &Cursor,
        reading: &Reading<'_>,
    ) -> Result<Vec<Item>> {
        if let Some(tree) = reading.tree {
            cursor.check_origin(tree, &consumer.name).await?;
            let mut paths = cursor.entries.keys().chain(tree.paths());
            if !cursor.entries.is_empty() && !paths.any(|path| consumer.includes(path)) {
                let failure = Failure::new(format!(
                    "rules-match-nothing `{}` no longer includes any file",
                    consumer.name
                ));
                return Err(failure.hint("Check `include`"));
            }
        }
        let mut detector = Detector {
            consumer,
            cursor,
            reading,
            site: self.rules.sources.rss.as_ref(),
            first_sightings: self.first_sightings(&consumer.name),
        };
        let items = detector.items();
        self.cache_first_sightings(&consumer.name, &detector.first_sightings);
        Ok(items)
    }
}
