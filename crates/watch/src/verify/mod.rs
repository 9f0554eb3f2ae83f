//! Proves that the detector is not blind. `idle` and blindness look the same, so each branch is
//! provoked for real, in a scratch repository and feed, under the user's own rules.

mod checks;
mod stage;

use headwater_core::{Failure, Result};
use itertools::Itertools;
use serde::Serialize;

use crate::rules::Consumer;
use crate::seed::{blind_spots, pages};
use crate::tree::Listing;
use crate::{SourceName, Watch};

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
            let pages = pages(&tree, consumer)
                .map(|(path, _)| &path[..])
                .collect_vec();
            note(
                &format!("the rules match files in the real tree ({})", pages.len()),
                !pages.is_empty(),
            );
            for spot in blind_spots(&tree, consumer) {
                note(&format!("{spot} matches a file in the real tree"), false);
            }
            if consumer.reads(SourceName::Rss) {
                let (name, passed) = self.check_real_feed(&tree).await;
                note(&name, passed);
            }
            if !pages.is_empty() {
                checks::run(stage::Stage::new(self, consumer, &tree, &pages)?, &mut note).await?;
            }
        }
        Ok(checks)
    }

    async fn check_real_feed(&self, tree: &Listing) -> (String, bool) {
        let (posts, site) = match (self.read_posts().await, &self.rules.sources.rss) {
            (Ok(posts), Some(site)) => (posts, site),
            (posts, _) => {
                return (
                    format!(
                        "the real feed can be read ({})",
                        posts.err().unwrap_or_default()
                    ),
                    false,
                );
            }
        };
        let keys: std::collections::HashSet<_> = tree
            .files
            .iter()
            .filter_map(|(path, _)| site.key_of_file(path))
            .collect();
        let matched = posts.iter().filter(|post| keys.contains(&post.key)).count();
        (
            format!(
                "the real feed's posts match files ({matched} of {})",
                posts.len()
            ),
            matched > 0 && matched * 2 >= posts.len(),
        )
    }
}

/// The mirror that `page` needs, if it needs one.
fn mirror_of(consumer: &Consumer, page: &str) -> Option<String> {
    consumer.mirror.as_ref()?.path_for(page)
}
