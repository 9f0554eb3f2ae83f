//! What the hub has of a source's earlier commits, and gives a worker so that it is not fetched again.

use headwater_core::Digest;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::plugin::MarketplaceFile;
use headwater_skill::{PackageKind, place};
use headwater_store::{Connection, Download, Store, Tx, row, sql};
use serde::Deserialize;

use crate::contents::archives;

/// For one plugin that is new, and whose skills are not.
const MOST_ARCHIVES: usize = 200;

/// The archive of the latest item at a place.
#[derive(Deserialize)]
struct Latest {
    path: String,
    archive_digest: Digest,
}

/// The latest archive of each of a source's packages.
#[derive(Default)]
pub(super) struct Earlier(Vec<Latest>);

impl Earlier {
    /// Nothing is read unless there is a plugin among `places`.
    pub async fn load(db: &mut Connection, source: i64, places: &[&str]) -> Result<Self> {
        if places.iter().all(|place| PackageKind::at(place).is_skill()) {
            return Ok(Self::default());
        }
        let query = "
            SELECT i.path, i.archive_digest FROM items i
            CROSS JOIN contents c
            WHERE i.id IN (SELECT MAX(id) FROM items WHERE source_id = $1 GROUP BY path)
              AND c.id = i.content_id AND NOT c.purged";
        Ok(Self(db.all(sql!(query, source)).await?))
    }

    /// For a plugin: its own, or else those of the skills in its folder.
    pub fn of(&self, plugin: &str) -> Vec<Digest> {
        if PackageKind::at(plugin).is_skill() {
            return Vec::new();
        }
        if let Some(own) = self.0.iter().find(|one| one.path == plugin) {
            return vec![own.archive_digest];
        }
        let inside = self.0.iter().filter(|one| place::holds(plugin, &one.path));
        inside
            .map(|one| one.archive_digest)
            .take(MOST_ARCHIVES)
            .collect()
    }
}

/// An archive of the source that a run is reading.
pub async fn earlier_archive(store: &Store, run: i64, digest: Digest) -> Result<Download> {
    let query = "
        SELECT 1 FROM runs r
        CROSS JOIN items i
        CROSS JOIN contents c
        WHERE r.id = $1 AND r.status = 'running' AND i.source_id = r.source_id
          AND i.archive_digest = $2 AND c.id = i.content_id AND NOT c.purged
        LIMIT 1";
    if !store.db.read().await?.any(sql!(query, run, digest)).await? {
        return Err(ErrorKind::NotFound.error(format!("run {run} has no archive {digest}")));
    }
    archives::stream_zip(store, digest).await
}

/// The last good marketplace files of the source that a run is reading.
pub async fn marketplaces(store: &Store, run: i64) -> Result<Vec<MarketplaceFile>> {
    let query = "
        SELECT path, blob, text FROM marketplace_files
        WHERE source_id = (SELECT source_id FROM runs WHERE id = $1 AND status = 'running')";
    Ok(store.db.read().await?.all(sql!(query, run)).await?)
}

pub(super) async fn keep_marketplaces(
    tx: &mut Tx,
    source: i64,
    files: &[MarketplaceFile],
) -> Result<()> {
    tx.execute(sql!(
        "DELETE FROM marketplace_files WHERE source_id = $1",
        source
    ))
    .await?;
    let insert = "
        INSERT INTO marketplace_files (source_id, path, blob, text) VALUES {rows}
        ON CONFLICT DO NOTHING";
    let rows = files
        .iter()
        .map(|file| row![source, file.path, file.blob, file.text]);
    Ok(tx.execute(sql!(insert).rows(rows)).await?)
}
