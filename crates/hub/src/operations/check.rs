//! Verifies the database's invariants, and every stored archive.

use std::collections::BTreeMap;

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_store::{Store, sql};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::check_archives::{DamagedArchive, find_damaged};
use super::invariants::INVARIANTS;
use super::leftovers;

/// What a check looked at, and what it found wrong.
#[derive(Debug, Serialize)]
pub struct Checked {
    /// Review items, in any state.
    pub items: u64,
    pub archives: usize,
    pub damage: Vec<String>,
    /// What is sound, but needs a person.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
struct ArchiveRow {
    digest: Digest,
    newest_item: i64,
}

/// Safe beside a running hub. A store that cannot be reached is an error, and not damage.
pub async fn check(store: &Store) -> Result<Checked> {
    let mut db = store.db.read().await?;
    let mut damage = db.file_damage().await?;
    let items = db.one(sql!("SELECT COUNT(*) FROM items")).await?;
    let archives = "
        SELECT archive_digest AS digest, MAX(id) AS newest_item FROM items
        WHERE content_id NOT IN (SELECT id FROM contents WHERE purged)
        GROUP BY archive_digest";
    let archives = db.all::<ArchiveRow>(sql!(archives)).await?.into_iter();
    let archives: BTreeMap<_, _> = archives.map(|row| (row.digest, row.newest_item)).collect();
    let warnings = leftovers::find(&mut db).await?;
    drop(db);

    damage.extend(broken_invariants(store).await?);
    let digests = archives.keys().copied().collect_vec();
    for DamagedArchive { digest, complaint } in find_damaged(store, &digests).await? {
        let item = archives[&digest];
        damage.push(format!(
            "objects/{digest}, the archive of review item {item}, {complaint}"
        ));
    }
    Ok(Checked {
        items,
        archives: archives.len(),
        damage,
        warnings,
    })
}

/// A sentence for each row that breaks a rule.
pub async fn broken_invariants(store: &Store) -> Result<Vec<String>> {
    let mut db = store.db.read().await?;
    let mut damage = Vec::new();
    for invariant in INVARIANTS {
        for id in db.all::<i64>(sql!(invariant.sql)).await? {
            damage.push(format!(
                "{} {id} {}",
                invariant.subject, invariant.complaint
            ));
        }
    }
    Ok(damage)
}
