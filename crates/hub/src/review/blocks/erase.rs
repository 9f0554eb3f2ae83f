//! The job that takes what was purged out of the files: archives, marketplaces, indexes and the
//! database's.

use std::collections::HashSet;

use headwater_core::{Digest, blocking};
use headwater_protocol::Result;
use headwater_store::{Store, rewrite_files, sql};
use serde::Deserialize;

use crate::catalogue::marketplace;
use crate::catalogue::search::index;
use crate::contents::analysis::Analysed;

#[derive(Deserialize)]
struct NamedArchive {
    digest: Digest,
    purged: bool,
}

pub(crate) async fn erase(store: &Store) -> Result<()> {
    erase_archives(store).await?;
    marketplace::forget_purged(store).await?;
    index::forget_purged(store).await?;
    let tables = ["contents", "items", "licences", "vectors"];
    Ok(rewrite_files(&store.db, &tables).await?)
}

/// The same files may also lie in an archive that no item names, such as one that was packed
/// differently and found to be unchanged.
pub(crate) async fn erase_archives(store: &Store) -> Result<()> {
    let mut unnamed: HashSet<Digest> = store.objects.list_kept().await?.into_iter().collect();
    let mut db = store.db.read().await?;
    let named = "
        SELECT archive_digest AS digest,
               content_id IN (SELECT id FROM contents WHERE purged) AS purged
        FROM items";
    let named: Vec<NamedArchive> = db.all(sql!(named)).await?;
    let purged = sql!("SELECT hash FROM contents WHERE purged");
    let purged: Vec<Digest> = db.all(purged).await?;
    drop(db);

    let mut doomed = Vec::new();
    for archive in named {
        if unnamed.remove(&archive.digest) && archive.purged {
            doomed.push(archive.digest);
        }
    }
    for archive in unnamed {
        let content = Analysed::of_stored(store, archive).await?;
        if content.is_some_and(|content| purged.contains(&content.hash)) {
            doomed.push(archive);
        }
    }
    let objects = store.objects.clone();
    Ok(blocking(move || doomed.into_iter().try_for_each(|one| objects.erase(one))).await?)
}
