//! Keeps this hub's indexes level with the database.
//!
//! Nobody tells an index of a change. Whoever reads it first asks the database how far that has come,
//! so every process on every hub finds a change as soon as it is committed.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use headwater_core::blocking;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_search::{Folder, Snapshot, Writer};
use headwater_store::Store;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use tokio::sync::Mutex;

use super::changes;
use super::shelf::{Position, Shelf};

/// Raise this when the same documents would be indexed in another way.
const FORMAT: u32 = 1;
const IN_A_BATCH: usize = 250;
/// Most of the time goes in waiting for archives, if they are in a bucket.
const BATCHES_AT_ONCE: usize = 8;

/// The snapshots that this process has open, by shelf. Whoever holds one has the turn to renew it.
#[derive(Default)]
struct Opened([Mutex<Option<Current>>; Shelf::VARIANTS.len()]);

struct Current {
    position: Position,
    snapshot: Arc<Snapshot>,
}

/// Whether this process has had the index open, and found it sound.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    Known,
    Unknown,
}

/// What is stored with an index.
#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    position: Position,
}

/// It has every change that was committed before this call.
pub(crate) async fn current(store: &Store, shelf: Shelf) -> Result<Arc<Snapshot>> {
    let wanted = shelf.position(&mut store.db.read().await?).await?;
    let store = store.clone();
    // It goes on if the caller gives up, or a large one would never be finished.
    let renewing = tokio::spawn(async move {
        let opened = store.kept::<Opened>();
        let mut slot = opened.0[shelf as usize].lock().await;
        let current = match slot.take() {
            Some(current) if current.position == wanted => current,
            Some(_) => renew_or_mend(&store, shelf, Trust::Known).await?,
            None => renew_or_mend(&store, shelf, Trust::Unknown).await?,
        };
        Ok(slot.insert(current).snapshot.clone())
    });
    renewing.await.map_err(failed)?
}

/// Takes what was purged out of the indexes that are on this hub's disk.
pub(crate) async fn forget_purged(store: &Store) -> Result<()> {
    for &shelf in Shelf::VARIANTS {
        if fs::exists(path_of(store, shelf)).map_err(failed)? {
            current(store, shelf).await?;
        }
    }
    Ok(())
}

fn path_of(store: &Store, shelf: Shelf) -> PathBuf {
    store.cache.join("search").join(shelf.to_string())
}

/// An index may be deleted at any moment, even in the middle of a change.
async fn renew_or_mend(store: &Store, shelf: Shelf, trust: Trust) -> Result<Current> {
    match renew(store, shelf, trust).await {
        Ok(current) => Ok(current),
        Err(_) => renew(store, shelf, Trust::Unknown).await,
    }
}

async fn renew(store: &Store, shelf: Shelf, trust: Trust) -> Result<Current> {
    let path = path_of(store, shelf);
    let folder = Arc::new(
        blocking(move || Folder::lock(&path))
            .await
            .map_err(failed)?,
    );
    // It is read in this turn, as another process may have taken the index further meanwhile.
    let position = shelf.position(&mut store.db.read().await?).await?;
    let update = Update {
        store,
        shelf,
        folder,
        label: label_of(&position)?,
    };
    match update.stored(trust).await? {
        Some(stored) if stored.position == position => return Ok(stored),
        Some(stored) => update.catch_up(&stored, position.purges).await?,
        None => update.start_afresh().await?,
    }
    Ok(Current {
        position,
        snapshot: Arc::new(update.in_folder(Folder::read).await?),
    })
}

fn label_of(position: &Position) -> Result<String> {
    let label = Label {
        format: FORMAT,
        position: position.clone(),
    };
    serde_json::to_string(&label).map_err(failed)
}

/// One turn at an index.
struct Update<'a> {
    store: &'a Store,
    shelf: Shelf,
    folder: Arc<Folder>,
    /// What the index will have come to.
    label: String,
}

impl Update<'_> {
    /// `None` if it is missing, damaged, of another format, or of another database.
    async fn stored(&self, trust: Trust) -> Result<Option<Current>> {
        if trust == Trust::Unknown && !self.in_folder(|folder| Ok(folder.is_sound())).await? {
            return Ok(None);
        }
        let Ok(snapshot) = self.in_folder(Folder::read).await else {
            return Ok(None);
        };
        let Ok(Label { format, position }) = serde_json::from_str(snapshot.label()) else {
            return Ok(None);
        };
        let mut db = self.store.db.read().await?;
        let is_ours = changes::has_had(&mut db, position.change, &position.mark).await?;
        Ok((is_ours && format == FORMAT).then(|| Current {
            position,
            snapshot: Arc::new(snapshot),
        }))
    }

    async fn start_afresh(&self) -> Result<()> {
        let all = self.shelf.all(&mut self.store.db.read().await?).await?;
        let writer = self.in_folder(Folder::start_afresh).await?;
        self.add_and_commit(writer, &all, &self.label).await
    }

    async fn catch_up(&self, stored: &Current, purges: u64) -> Result<()> {
        let mut db = self.store.db.read().await?;
        let stale = self
            .shelf
            .stale(&mut db, &stored.snapshot, &stored.position);
        let stale = stale.await?;
        drop(db);
        let writer = self.in_folder(Folder::change).await?;
        writer.remove(&stale);
        if purges == stored.position.purges {
            return self.add_and_commit(writer, &stale, &self.label).await;
        }
        // The old label stays until the words are erased, so that a crash cannot leave them.
        self.add_and_commit(writer, &stale, stored.snapshot.label())
            .await?;
        let label = self.label.clone();
        self.in_folder(move |folder| {
            let mut writer = folder.change()?;
            writer.erase_removed()?;
            writer.commit(&label)
        })
        .await
    }

    async fn add_and_commit(&self, writer: Writer, ids: &[i64], label: &str) -> Result<()> {
        let writer = Arc::new(writer);
        let batches = ids.chunks(IN_A_BATCH).map(|ids| self.add(&writer, ids));
        // Even after a failure all must end, or one could outlive the turn.
        let outcomes: Vec<Result<()>> = stream::iter(batches.collect_vec())
            .buffer_unordered(BATCHES_AT_ONCE)
            .collect()
            .await;
        outcomes.into_iter().collect::<Result<()>>()?;
        let writer = Arc::into_inner(writer).ok_or_else(|| failed("it is still being written"))?;
        let label = label.to_owned();
        self.in_folder(move |_| writer.commit(&label)).await
    }

    async fn add(&self, writer: &Arc<Writer>, ids: &[i64]) -> Result<()> {
        let rows = self
            .shelf
            .rows(&mut self.store.db.read().await?, ids)
            .await?;
        let (store, writer) = (self.store.clone(), writer.clone());
        blocking(move || {
            let documents = rows.into_iter().map(|row| row.with_text(&store));
            documents.process_results(|documents| writer.add(documents).map_err(failed))?
        })
        .await
    }

    async fn in_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Folder) -> headwater_search::Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.folder.clone();
        blocking(move || work(&folder)).await.map_err(failed)
    }
}

pub(super) fn failed(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Unavailable
        .error(format!("the search index failed: {cause}"))
        .hint("Check the free space of the data directory. Its `cache/search` can be deleted")
}
