//! A package that leaves one path and appears, unchanged, at one other is the same skill.

use std::collections::HashMap;

use headwater_catalogue::queue;
use headwater_core::Digest;
use headwater_protocol::Result;
use itertools::Itertools;

use super::Held;
use crate::package::Package;

impl Held {
    /// Carries over each skill that has exactly one match, and returns its old package by its new path.
    ///
    /// `gone` is every path that the listing lacks, now or since earlier. The intake makes conflicts of the rest.
    pub(super) async fn match_moves(
        &mut self,
        gone: &[Package],
        newcomers: &[(&str, Digest)],
    ) -> Result<HashMap<String, Package>> {
        if gone.is_empty() || newcomers.is_empty() {
            return Ok(HashMap::new());
        }
        let paths = gone.iter().map(|package| &package.path[..]).collect_vec();
        let known = queue::known(&mut self.tx, self.source.id, &paths).await?;
        let contents = gone
            .iter()
            .filter_map(|package| Some((package, known.get(&package.path)?)))
            .flat_map(|(package, known)| {
                known
                    .iter()
                    .map(|known| known.fingerprint)
                    .chain(package.fingerprint)
                    .unique()
                    .map(move |content| (content, package))
            });
        let by_content = contents.into_group_map();
        let matches = newcomers.iter().flat_map(|(new, content)| {
            by_content
                .get(content)
                .into_iter()
                .flatten()
                .map(move |old| (*old, *new))
        });
        let mut matches = matches.collect_vec();
        let (olds, news) = (
            matches.iter().counts_by(|(old, _)| &old.path),
            matches.iter().counts_by(|(_, new)| *new),
        );
        let is_alone = matches
            .iter()
            .map(|(old, new)| olds[&old.path] == 1 && news[new] == 1)
            .collect_vec();
        let mut is_alone = is_alone.into_iter();
        matches.retain(|_| is_alone.next() == Some(true));

        let moves = matches
            .iter()
            .map(|(old, new)| (&old.path[..], *new))
            .collect_vec();
        queue::carry_over(&mut self.tx, self.source.id, self.source.id, &moves).await?;
        Ok(matches
            .into_iter()
            .map(|(old, new)| (new.into(), old.clone()))
            .collect())
    }
}
