//! The list of changed skills, by which every hub's index follows the catalogue.

use headwater_protocol::Result;
use headwater_store::{Connection, Tx, sql};

use crate::jobs::queue::{self, Job};

/// The caller holds the platform's lock, so that changes are numbered in the order of their commits.
pub(in crate::catalogue) async fn note(tx: &mut Tx, skills: &[i64]) -> Result<()> {
    let insert = sql!("INSERT INTO skill_changes (skill_id) VALUES {rows}");
    tx.execute(insert.list(skills)).await?;
    queue::add_if_set(tx, Job::Embed, "search.model").await
}

/// Whether this is the database that had such a change. One that was put back from a copy, or that
/// is another hub's, gives the same numbers to other changes.
pub(super) async fn has_had(db: &mut Connection, change: i64, mark: &str) -> Result<bool> {
    let query = "SELECT 1 FROM skill_changes WHERE id = $1 AND mark = $2";
    Ok(db.any(sql!(query, change, mark)).await?)
}

/// The skills that have changed since then.
pub(super) async fn after(db: &mut Connection, change: i64) -> Result<Vec<i64>> {
    let query = "SELECT DISTINCT skill_id FROM skill_changes WHERE id > $1";
    Ok(db.all(sql!(query, change)).await?)
}
