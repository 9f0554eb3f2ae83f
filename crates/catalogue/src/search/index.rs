//! Keeps the word index level with the live versions.

use std::collections::HashSet;

use futures_util::{StreamExt, stream};
use headwater_core::{Digest, blocking};
use headwater_protocol::Result;
use headwater_skill::MANIFEST;
use headwater_store::{row, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::Field;
use super::words::Words;
use crate::Catalogue;
use crate::archives::read_text_blocking;

/// How much of a `SKILL.md` is indexed.
const MOST_BYTES: u64 = 32 << 10;

#[derive(Deserialize)]
struct Stale {
    id: i64,
    item: i64,
    namespace: String,
    source_id: i64,
    slug: String,
    name: String,
    description: String,
    archive_digest: Digest,
}

impl Catalogue {
    /// Runs after a change has committed, as it reads archives. What a crash leaves undone, the next call does.
    pub async fn update_search(&self) -> Result<()> {
        let stale = "SELECT id FROM skills WHERE live_item <> indexed_item";
        let stale: Vec<i64> = self.store.db.read().await?.all(sql!(stale)).await?;
        let batches = stale
            .chunks(250)
            .map(|ids| self.documents(ids))
            .collect_vec();
        let mut batches = stream::iter(batches).buffer_unordered(3);
        while let Some(batch) = batches.next().await {
            let (skills, documents) = batch?;
            let mut tx = self.store.db.begin().await?;
            tx.lock_platform().await?;
            tx.index_words(&documents).await?;
            let done = "WITH done (id, item) AS (VALUES {rows}) UPDATE skills SET indexed_item = done.item FROM done WHERE skills.id = done.id";
            tx.execute(sql!(done).rows(skills.iter().map(|skill| row![skill.id, skill.item])))
                .await?;
            tx.commit().await?;
        }
        Ok(())
    }

    async fn documents(&self, ids: &[i64]) -> Result<(Vec<Stale>, Vec<(i64, String)>)> {
        let query = "SELECT k.id, i.id AS item, k.namespace, k.source_id, k.slug, i.name, i.description, i.archive_digest
                     FROM skills k JOIN review_items i ON i.id = k.live_item WHERE k.id IN ({rows})";
        let skills: Vec<Stale> = self
            .store
            .db
            .read()
            .await?
            .all(sql!(query).list(ids))
            .await?;
        let store = self.store.clone();
        let read = move || {
            let mut words = Words::new();
            let documents = skills.iter().map(|skill| {
                // A damaged archive is for `check` to report. Its name can still be found.
                let manifest =
                    read_text_blocking(&store, skill.archive_digest, MANIFEST, MOST_BYTES);
                (
                    skill.id,
                    document(&mut words, skill, &manifest.unwrap_or_default()),
                )
            });
            let documents = documents.collect();
            (skills, documents)
        };
        Ok(blocking(read).await)
    }
}

/// Each field includes the ones before it, so that a query is a plain conjunction within one.
fn document(words: &mut Words, skill: &Stale, manifest: &str) -> String {
    let (mut seen, mut document) = (
        HashSet::<String>::new(),
        Field::whole_name(&words.list(&skill.name, true)),
    );
    document.extend([
        " ",
        &Field::namespace(&skill.namespace),
        " ",
        &Field::source(skill.source_id),
    ]);
    let texts = [
        (&skill.slug[..], 0),
        (&skill.name, 0),
        (&skill.description, 1),
        (manifest, 2),
    ];
    for (text, first) in texts {
        words.each(text, false, |word| {
            if !seen.contains(word) {
                seen.insert(word.into());
                [Field::Name, Field::Summary, Field::Text][first..]
                    .iter()
                    .for_each(|field| document.extend([" ", field.tag(), word]));
            }
        });
    }
    document
}
