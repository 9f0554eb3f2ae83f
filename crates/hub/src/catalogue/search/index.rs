//! The job that keeps the word index level with the live versions.

use foldhash::HashSet;
use futures_util::{StreamExt, stream};
use headwater_core::{Digest, blocking};
use headwater_protocol::Result;
use headwater_skill::MANIFEST;
use headwater_store::search::{self, Document};
use headwater_store::{Store, Tx, platform, row, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::fields::{self, Field};
use super::words::{Purpose, Words};
use crate::contents::archives::read_text_blocking;
use crate::jobs::attempt::attempt;
use crate::jobs::queue::{self, Job};

/// How much of a `SKILL.md` is indexed.
const MOST_BYTES: u64 = 32 << 10;
const SKILLS_IN_A_BATCH: usize = 250;
const BATCHES_AT_ONCE: usize = 3;

/// A skill whose live version is not the one that is indexed.
#[derive(Deserialize)]
struct Stale {
    id: i64,
    item: i64,
    namespace: String,
    source_id: i64,
    slug: String,
    /// Separated by spaces.
    former_slugs: Option<String>,
    name: String,
    description: String,
    archive_digest: Digest,
}

/// Some skills, and their words.
struct Batch {
    skills: Vec<Stale>,
    documents: Vec<Document>,
}

/// Does the job at once, so that whoever made a change finds it. If that fails, the job stays.
pub(crate) async fn catch_up(store: &Store) {
    if let Err(error) = attempt(store, Job::Index, async |_| update(store).await).await {
        tracing::warn!("{error}");
    }
}

pub(crate) async fn update(store: &Store) -> Result<()> {
    let stale = sql!("SELECT id FROM skills WHERE live_item <> indexed_item");
    let stale: Vec<i64> = store.db.read().await?.all(stale).await?;
    let batches = stale.chunks(SKILLS_IN_A_BATCH).map(|ids| read(store, ids));
    let mut batches = stream::iter(batches.collect_vec()).buffer_unordered(BATCHES_AT_ONCE);
    while let Some(batch) = batches.next().await {
        write(store, batch?).await?;
    }
    Ok(())
}

/// Takes out the words of the skills that these items became. One that has another live version is
/// indexed again.
pub(crate) async fn forget(tx: &mut Tx, items: &[i64]) -> Result<()> {
    let mark = "
        UPDATE skills SET indexed_item = 0
        WHERE id IN (SELECT skill_id FROM versions WHERE item_id IN ({rows}))
        RETURNING id";
    let skills: Vec<i64> = tx.all(sql!(mark).list(items)).await?;
    search::forget(tx, &skills).await?;
    queue::add(tx, Job::Index).await
}

async fn read(store: &Store, ids: &[i64]) -> Result<Batch> {
    let query = "
        SELECT k.id, k.namespace, k.source_id, k.slug, i.id AS item, i.name, i.archive_digest,
               c.description,
               (SELECT string_agg(slug, ' ') FROM former_slugs WHERE skill_id = k.id)
                   AS former_slugs
        FROM skills k
        JOIN items i ON i.id = k.live_item
        JOIN contents c ON c.id = i.content_id
        WHERE k.id IN ({rows})";
    let skills: Vec<Stale> = store.db.read().await?.all(sql!(query).list(ids)).await?;
    let store = store.clone();
    Ok(blocking(move || {
        let mut words = Words::new();
        let mut documents = Vec::new();
        for skill in &skills {
            // A damaged archive is for `check` to report. Its name can still be found.
            let manifest = read_text_blocking(&store, skill.archive_digest, MANIFEST, MOST_BYTES);
            documents.push(document(&mut words, skill, &manifest.unwrap_or_default()));
        }
        Batch { skills, documents }
    })
    .await)
}

/// A skill that has changed since it was read is left to the job that the change queued.
async fn write(store: &Store, mut batch: Batch) -> Result<()> {
    let mut tx = platform::begin(&store.db).await?;
    let mark = "
        WITH done (skill, item, source, name) AS (VALUES {rows})
        UPDATE skills SET indexed_item = done.item
        FROM done
        WHERE skills.id = done.skill AND live_item = done.item AND source_id = done.source
          AND slug = done.name
        RETURNING id";
    let rows = batch
        .skills
        .iter()
        .map(|one| row![one.id, one.item, one.source_id, one.slug]);
    let current: HashSet<i64> = tx.all(sql!(mark).rows(rows)).await?.into_iter().collect();
    batch
        .documents
        .retain(|document| current.contains(&document.id));
    search::index(&mut tx, &batch.documents).await?;
    Ok(tx.commit().await?)
}

fn document(words: &mut Words, skill: &Stale, manifest: &str) -> Document {
    let mut terms = [
        fields::whole_name(&words.list(&skill.name)),
        fields::namespace(&skill.namespace),
        fields::source(skill.source_id),
    ]
    .join(" ");
    let texts = [
        (Field::Name, skill.slug.as_str()),
        (Field::Name, &skill.name),
        (
            Field::Name,
            skill.former_slugs.as_deref().unwrap_or_default(),
        ),
        (Field::Summary, &skill.description),
        (Field::Text, manifest),
    ];
    let mut seen = HashSet::<String>::default();
    for (best, text) in texts {
        words.each(text, Purpose::Index, |word| {
            if seen.contains(word) {
                return;
            }
            seen.insert(word.into());
            for field in Field::ALL.into_iter().filter(|field| *field >= best) {
                terms.extend([" ", field.tag(), word]);
            }
        });
    }
    Document {
        id: skill.id,
        words: terms,
    }
}
