//! The vectors of live contents. Hubs share them through the database, and each keeps all in memory.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_search::Vector;
use headwater_store::{Store, Tx, platform, row, sql};
use indexmap::IndexMap;
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::jobs::queue::{self, Job};

const READ_AT_ONCE: u32 = 5000;

/// Those of one model.
#[derive(Default)]
pub(crate) struct Vectors(RwLock<ByContent>);

/// It keeps the order that they lie in memory in, which is several times quicker to go through.
type ByContent = IndexMap<i64, Vector, RandomState>;

/// What this process has read of the table.
#[derive(Default)]
struct Read(Mutex<Progress>);

#[derive(Default)]
struct Progress {
    model: String,
    last_id: i64,
    vectors: Arc<Vectors>,
}

#[derive(Deserialize)]
struct VectorRow {
    id: i64,
    content_id: i64,
    vector: Vector,
}

impl Vectors {
    pub(super) fn with<T>(&self, read: impl FnOnce(&ByContent) -> T) -> T {
        read(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// By content.
    pub(super) fn similarities_to(&self, wanted: &Vector) -> HashMap<i64, f32> {
        let compare = |(content, vector): (&i64, &Vector)| (*content, vector.similarity(wanted));
        self.with(|all| all.iter().map(compare).collect())
    }
}

/// All that the model with this fingerprint has made.
pub(crate) async fn current(store: &Store, model: &str) -> Result<Arc<Vectors>> {
    let read = store.kept::<Read>();
    let mut progress = read.0.lock().await;
    if progress.model != model {
        *progress = Progress {
            model: model.into(),
            ..Progress::default()
        };
    }
    let query = "
        SELECT id, content_id, vector FROM vectors
        WHERE id > $1 AND model = $2
        ORDER BY id
        LIMIT $3";
    loop {
        let query = sql!(query, progress.last_id, model, READ_AT_ONCE);
        let rows: Vec<VectorRow> = store.db.read().await?.all(query).await?;
        let Some(last) = rows.last() else {
            return Ok(progress.vectors.clone());
        };
        progress.last_id = last.id;
        let all = progress.vectors.0.write();
        let new = rows.into_iter().map(|row| (row.content_id, row.vector));
        all.unwrap_or_else(PoisonError::into_inner).extend(new);
    }
}

/// Gives back their memory.
pub(crate) async fn unload(store: &Store) {
    *store.kept::<Read>().0.lock().await = Progress::default();
}

/// Under the platform's lock, so that rows are numbered in the order of their commits, and none is
/// saved for a content that has just been purged.
pub(super) async fn save(store: &Store, model: &str, made: &[(i64, Vector)]) -> Result<()> {
    let mut tx = platform::begin(&store.db).await?;
    let delete = sql!("DELETE FROM vectors WHERE content_id IN ({rows})");
    tx.execute(delete.list(made.iter().map(|(content, _)| content)))
        .await?;
    let insert = "
        WITH made (content, vector) AS (VALUES {rows})
        INSERT INTO vectors (content_id, model, vector)
        SELECT content, $1, vector FROM made
        WHERE NOT (SELECT purged FROM contents WHERE id = content)";
    let rows = made
        .iter()
        .map(|(content, vector)| row![content, vector.to_string()]);
    tx.execute(sql!(insert, model).rows(rows)).await?;
    Ok(tx.commit().await?)
}

pub(crate) async fn forget(tx: &mut Tx, content: Digest) -> Result<()> {
    let delete = "DELETE FROM vectors WHERE content_id = (SELECT id FROM contents WHERE hash = $1)";
    Ok(tx.execute(sql!(delete, content)).await?)
}

/// For when the model has been set. The vectors of another stay until each is replaced, so a slip in
/// the setting costs nothing.
pub(crate) async fn start_over(tx: &mut Tx) -> Result<()> {
    queue::cancel(tx, Job::Embed).await?;
    queue::add_if_set(tx, Job::Embed, "search.model").await
}
