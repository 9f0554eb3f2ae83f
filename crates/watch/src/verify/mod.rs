//! Proves that the detector is not blind. `idle` and blindness look the same, so each branch is
//! provoked for real, in a scratch repository and feed, under the user's own rules.

mod checks;
mod feed_checks;
mod stage;

use std::collections::HashSet;

use headwater_core::{Failure, Result};
use itertools::Itertools;
use serde::Serialize;
use stage::{Note, Stage};

use crate::tree::Listing;
use crate::{SourceName, Watch};

/// One behaviour that was provoked for a consumer, and whether it showed.
#[derive(Serialize)]
pub struct Check {
    pub consumer: String,
    pub name: String,
    pub passed: bool,
}

impl Watch {
    pub async fn verify(&self, choice: &str) -> Result<Vec<Check>> {
        let consumers = self.rules.chosen(choice)?;
        let tree = self
            .read_tree()
            .await
            .map_err(|why| Failure::new(format!("cannot read the tree: {why}")))?;
        let mut checks = Vec::new();
        for consumer in consumers {
            let mut note = |name: &str, passed| {
                checks.push(Check {
                    consumer: consumer.name.clone(),
                    name: name.into(),
                    passed,
                })
            };
            let pages = tree
                .pages(consumer)
                .map(|(path, _)| &path[..])
                .collect_vec();
            note(
                &format!("the rules match files in the real tree ({})", pages.len()),
                !pages.is_empty(),
            );
            for spot in tree.blind_spots(consumer) {
                note(&format!("{spot} matches a file in the real tree"), false);
            }
            if consumer.reads(SourceName::Rss) {
                self.check_real_feed(&tree, &mut note).await;
            }
            if !pages.is_empty() {
                let mut stage = Stage::new(self, consumer, &tree, &pages)?;
                checks::run(&mut stage, &mut note).await?;
                if consumer.reads(SourceName::Rss) {
                    feed_checks::run(&mut stage, &mut note).await?;
                }
            }
        }
        Ok(checks)
    }

    async fn check_real_feed(&self, tree: &Listing, note: Note<'_>) {
        let posts = match self.read_posts().await {
            Ok(posts) => posts,
            Err(why) => return note(&format!("the real feed can be read ({why})"), false),
        };
        let site = self.rules.sources.rss.as_ref();
        let keys: HashSet<_> = tree
            .paths()
            .filter_map(|path| site?.key_of_file(path))
            .collect();
        let matched = posts.iter().filter(|post| keys.contains(&post.key)).count();
        let total = posts.len();
        note(
            &format!("the real feed's posts match files ({matched} of {total})"),
            matched > 0 && matched * 2 >= total,
        );
    }
}
