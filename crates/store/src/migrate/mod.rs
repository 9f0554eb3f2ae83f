//! Brings a database to the newest format. A released script is never edited.

mod from_format_1;

use serde::Deserialize;

use crate::connection::Tx;
use crate::db::Db;
use crate::error::{Error, Result};
use crate::{script, sql, upkeep};

/// The format that this program reads and writes.
pub const FORMAT: u32 = 2;

/// The whole schema of each format. A backup is loaded into its own before it is migrated.
const SCHEMAS: [&str; FORMAT as usize] = [
    include_str!("../../migrations/1_hub.sql"),
    include_str!("../../migrations/2_schema.sql"),
];

/// The formats that the table `migrations` names, or 0 in a new database.
#[derive(Deserialize)]
struct Steps {
    /// An earlier format's row stays until what its tables left behind has been cleared.
    oldest: u32,
    newest: u32,
}

/// Creates or migrates the database, in one transaction, so that a kill loses nothing.
pub(crate) async fn migrate(db: &Db) -> Result<()> {
    let mut tx = begin(db).await?;
    let query = "
        SELECT COALESCE(MIN(step), 0) AS oldest, COALESCE(MAX(step), 0) AS newest
        FROM migrations";
    let steps: Steps = tx.one(sql!(query)).await?;
    match steps.newest {
        FORMAT => tx.commit().await?,
        0 => {
            script::run(&mut tx, schema_of(FORMAT)?).await?;
            return finish(tx, FORMAT).await;
        }
        1 => {
            from_format_1::migrate(&mut tx, schema_of(2)?).await?;
            finish(tx, FORMAT).await?;
        }
        found => return Err(Error::NewerFormat { found }),
    }
    // The data is whole without it, so a disk that is nearly full must not keep the hub shut.
    if steps.oldest < FORMAT
        && let Err(error) = tidy(db).await
    {
        tracing::warn!("the next start will tidy the migrated database, as {error}");
    }
    Ok(())
}

/// Each start does this until one has finished it, as free pages may hold deleted credentials.
async fn tidy(db: &Db) -> Result<()> {
    upkeep::tidy(db).await?;
    let mut tx = db.begin().await?;
    tx.execute(sql!("DELETE FROM migrations WHERE step < $1", FORMAT))
        .await?;
    tx.commit().await
}

/// Gives an empty database the tables of an older format.
pub(crate) async fn create(db: &Db, format: u32) -> Result<()> {
    let mut tx = begin(db).await?;
    script::run(&mut tx, schema_of(format)?).await?;
    finish(tx, format).await
}

fn schema_of(format: u32) -> Result<&'static str> {
    let index = format.checked_sub(1);
    let schema = index.and_then(|index| SCHEMAS.get(index as usize));
    schema.copied().ok_or(Error::NewerFormat { found: format })
}

/// Processes that start together take turns.
async fn begin(db: &Db) -> Result<Tx> {
    let mut tx = db.begin().await?;
    if !tx.is_sqlite() {
        let take_turn = "
            SET LOCAL client_min_messages = warning;
            SELECT pg_advisory_xact_lock(hashtext('headwater ' || current_schema()))";
        script::run(&mut tx, take_turn).await?;
    }
    let create = "CREATE TABLE IF NOT EXISTS migrations (step BIGINT PRIMARY KEY)";
    script::run(&mut tx, create).await?;
    Ok(tx)
}

async fn finish(mut tx: Tx, format: u32) -> Result<()> {
    tx.execute(sql!("INSERT INTO migrations (step) VALUES ($1)", format))
        .await?;
    tx.commit().await
}
