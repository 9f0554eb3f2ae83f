//! Verifies what must always be true of the database, and every stored archive.

use std::collections::BTreeMap;

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_store::sql;
use itertools::Itertools;
use serde::Serialize;

use crate::Hub;
use crate::check_archives::{DamagedArchive, find_damaged};

/// Each query finds the ids of what breaks its rule. `CROSS JOIN` fixes the order in which SQLite joins.
const INVARIANTS: [(&str, &str); 9] = [
    ("source {} has no task", "SELECT id FROM sources s WHERE NOT EXISTS (SELECT 1 FROM tasks WHERE source_id = s.id)"),
    ("run {} is running, but its task is another's", "SELECT r.id FROM runs r JOIN tasks t ON t.source_id = r.source_id WHERE r.status = 'running' AND COALESCE(t.run_id, 0) <> r.id"),
    ("source {} is enabled, but will never be due", "SELECT s.id FROM sources s JOIN tasks t ON t.source_id = s.id WHERE s.state = 'enabled' AND s.kind <> 'upload' AND t.due_at IS NULL AND t.waiting_in IS NULL"),
    ("source {} has an admission that outlived its run", "SELECT DISTINCT p.source_id FROM packages p WHERE p.state = 'admitted' AND NOT EXISTS (SELECT 1 FROM runs WHERE source_id = p.source_id AND status = 'running')"),
    ("review item {} is open, but its path is gone or failing", "SELECT i.id FROM review_items i LEFT JOIN packages p ON p.source_id = i.source_id AND p.path = i.path WHERE i.state IN ('pending', 'conflict') AND COALESCE(p.state, 'missing') IN ('missing', 'skipped', 'failed')"),
    ("review item {} is approved, but is no version", "SELECT id FROM review_items i WHERE state IN ('approved', 'yanked') AND NOT EXISTS (SELECT 1 FROM versions WHERE item_id = i.id)"),
    ("review item {} is a version, but was not approved", "SELECT i.id FROM versions v JOIN review_items i ON i.id = v.item_id WHERE i.state NOT IN ('approved', 'yanked')"),
    ("skill {} has a gap in its version numbers", "SELECT skill_id FROM versions GROUP BY skill_id HAVING MAX(number) + 1 <> COUNT(*)"),
    (
        "skill {} does not offer its newest approved version",
        "SELECT id FROM skills k WHERE COALESCE(live_item, 0) <> COALESCE((SELECT v.item_id FROM versions v CROSS JOIN review_items i
         WHERE v.skill_id = k.id AND i.id = v.item_id AND i.state = 'approved' ORDER BY v.number DESC LIMIT 1), 0)",
    ),
];

#[derive(Debug, Serialize)]
pub struct Checked {
    /// Review items, in any state.
    pub items: u64,
    pub archives: usize,
    pub damage: Vec<String>,
}

impl Hub {
    pub async fn broken_invariants(&self) -> Result<Vec<String>> {
        let (mut db, mut damage) = (self.store.db.read().await?, Vec::new());
        for (complaint, query) in INVARIANTS {
            damage.extend(
                db.all::<i64>(sql!(query))
                    .await?
                    .iter()
                    .map(|id| complaint.replace("{}", &id.to_string())),
            );
        }
        Ok(damage)
    }

    /// Safe beside a running hub. A store that cannot be reached is an error, and not damage.
    pub async fn check(&self) -> Result<Checked> {
        let mut db = self.store.db.read().await?;
        let mut damage = db.file_damage().await?;
        let archives: Vec<(Digest, i64)> = db
            .all(sql!(
                "SELECT archive_digest, MAX(id) FROM review_items GROUP BY archive_digest"
            ))
            .await?;
        let archives = BTreeMap::from_iter(archives);
        let items = db.one(sql!("SELECT COUNT(*) FROM review_items")).await?;
        drop(db);
        damage.extend(self.broken_invariants().await?);
        let digests = archives.keys().copied().collect_vec();
        for DamagedArchive { digest, complaint } in find_damaged(&self.store, &digests).await? {
            let item = archives[&digest];
            damage.push(format!(
                "objects/{digest}, the archive of review item {item}, {complaint}"
            ));
        }
        Ok(Checked {
            items,
            archives: archives.len(),
            damage,
        })
    }
}
