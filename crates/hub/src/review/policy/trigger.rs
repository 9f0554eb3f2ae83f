//! Queues the job that applies policy, whenever a ruling may have changed.

use std::time::Duration;

use headwater_protocol::Result;
use headwater_store::{Tx, sql, unindexed};

use crate::jobs::queue::{self, Job};
use crate::review::item::OPEN;
use crate::waiting::MINUTE;

/// How soon an item is looked at again, while an earlier source may have its name.
pub(crate) const WHILE_A_NAME_IS_IN_DOUBT: Duration = MINUTE;

/// SQL for the open items `i` that some rule may match. Go on with `AND`.
fn ruled_items_sql() -> String {
    format!(
        "SELECT i.id FROM items i
         WHERE {state} IN {OPEN} AND (i.auto_approve OR EXISTS (
             SELECT 1 FROM policies WHERE namespace IN ('', i.namespace) AND text <> ''
         ))",
        state = unindexed("i.state"),
    )
}

pub(crate) async fn for_paths(tx: &mut Tx, source: i64, paths: &[&str]) -> Result<()> {
    let query = ruled_items_sql() + " AND i.source_id = $1 AND i.path IN ({rows})";
    let items: Vec<i64> = tx.all(sql!(query, source).list(paths)).await?;
    for_items(tx, &items).await
}

pub(crate) async fn for_source(tx: &mut Tx, source: i64) -> Result<()> {
    let query = ruled_items_sql() + " AND i.source_id = $1";
    let items: Vec<i64> = tx.all(sql!(query, source)).await?;
    for_items(tx, &items).await
}

/// For contents that have just been decided somewhere, or analysed again.
pub(crate) async fn for_contents(tx: &mut Tx, contents: &[i64]) -> Result<()> {
    let query = ruled_items_sql() + " AND i.content_id IN ({rows})";
    let items: Vec<i64> = tx.all(sql!(query).list(contents)).await?;
    for_items(tx, &items).await
}

/// For a change that may bear on any item.
pub(crate) async fn for_all(tx: &mut Tx) -> Result<()> {
    let query = ruled_items_sql() + " AND i.state IN " + OPEN;
    let items: Vec<i64> = tx.all(sql!(query)).await?;
    for_items(tx, &items).await
}

/// For when a source has been read for the first time.
pub(crate) async fn for_names_in_doubt(tx: &mut Tx) -> Result<()> {
    let until = tx.now() + WHILE_A_NAME_IS_IN_DOUBT;
    queue::hasten(tx, Job::ApplyPolicy, until).await
}

pub(crate) async fn for_items(tx: &mut Tx, items: &[i64]) -> Result<()> {
    queue::add_for_items(tx, Job::ApplyPolicy, items).await
}
