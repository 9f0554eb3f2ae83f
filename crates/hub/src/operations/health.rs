//! Whether the background loops are working.
//!
//! A process knows of its own in memory, which answers even when the database does not. It writes
//! each change down as well, for `status` in another process.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use headwater_core::{Time, one_line};
use headwater_protocol::api::LoopFault;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::{Connection, Store, Tx, sql, text_column};
use serde::Deserialize;

use crate::waiting::DAY;

/// A task that runs for as long as the hub does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Loop {
    Intake,
    Jobs,
}

text_column!(Loop);

/// The loops of this process that are not working, and why.
#[derive(Clone, Default)]
pub struct LoopHealth(Arc<Mutex<BTreeMap<Loop, Error>>>);

/// How a loop came to be down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Downfall {
    /// It panicked, and is started again.
    Died,
    KeepsFailing,
}

#[derive(Deserialize)]
struct FaultRow {
    name: String,
    error: String,
    failed_at: Time,
    restarts: u64,
    recovered_at: Option<Time>,
}

impl LoopHealth {
    /// Fails with the loop's own error if it is down.
    pub fn require(&self, which: Loop) -> Result<()> {
        self.down().get(&which).cloned().map_or(Ok(()), Err)
    }

    /// The first loop that is down, if any is.
    pub fn first_down(&self) -> Option<Loop> {
        self.down().keys().next().copied()
    }

    pub(super) async fn note_down(&self, store: &Store, which: Loop, how: Downfall, error: Error) {
        let message = format!("{:.500}", one_line(&error.message));
        let is_news = self.down().insert(which, error).is_none();
        if is_news || how == Downfall::Died {
            // The database may be what is failing. Then `status` fails too, and says so.
            let _ = record_fault(store, which, how, &message).await;
        }
    }

    /// It also clears what an earlier process wrote down, and could not take back.
    pub(super) async fn note_up(&self, store: &Store, which: Loop) -> Result<()> {
        let unrecovered = "SELECT 1 FROM loop_faults WHERE name = $1 AND recovered_at IS NULL";
        if store.db.read().await?.any(sql!(unrecovered, which)).await? {
            let mut tx = store.db.begin().await?;
            let update = "UPDATE loop_faults SET recovered_at = $2 WHERE name = $1";
            tx.execute(sql!(update, which, store.clock.now())).await?;
            tx.commit().await?;
        }
        self.down().remove(&which);
        Ok(())
    }

    fn down(&self) -> MutexGuard<'_, BTreeMap<Loop, Error>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn record_fault(store: &Store, which: Loop, how: Downfall, message: &str) -> Result<()> {
    let upsert = "
        INSERT INTO loop_faults (name, error, failed_at, restarts) VALUES ($1, $2, $3, $4)
        ON CONFLICT (name) DO UPDATE
        SET error = $2, failed_at = $3, restarts = loop_faults.restarts + $4, recovered_at = NULL";
    let restarts = u64::from(how == Downfall::Died);
    let mut tx = store.db.begin().await?;
    tx.execute(sql!(upsert, which, message, store.clock.now(), restarts))
        .await?;
    Ok(tx.commit().await?)
}

/// What any process of the hub has written down.
pub(super) async fn faults(db: &mut Connection) -> Result<Vec<LoopFault>> {
    let rows: Vec<FaultRow> = db
        .all(sql!("SELECT * FROM loop_faults ORDER BY name"))
        .await?;
    let faults = rows.into_iter().map(|row| LoopFault {
        name: row.name,
        error: row.error,
        failed_at: row.failed_at,
        restarts: row.restarts,
        recovered_at: row.recovered_at,
    });
    Ok(faults.collect())
}

/// A fault is shown for a week after its loop has recovered.
pub(crate) async fn expire(tx: &mut Tx) -> Result<()> {
    let long_ago = tx.now().before(7 * DAY);
    let delete = sql!("DELETE FROM loop_faults WHERE recovered_at < $1", long_ago);
    Ok(tx.execute(delete).await?)
}

/// Turns a panic into an error, so that whatever caused it fails alone.
pub(crate) async fn without_panic<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|_| Err(ErrorKind::Unavailable.error("it panicked; the log says where")))
}
