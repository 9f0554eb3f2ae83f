//! Clearing what deleted rows leave behind in the database's files.

use crate::connection::Connection;
use crate::db::{Db, LONGEST_WAIT};
use crate::error::{Error, Result};
use crate::{script, sql};

/// Overwrites what is left of the deleted rows of a small table that no other refers to.
///
/// On PostgreSQL it can only vacuum. The server's own log and backups are beyond its reach.
pub async fn erase_deleted_rows(db: &Db, table: &str) -> Result<()> {
    let mut tx = db.begin().await?;
    if !tx.is_sqlite() {
        drop(tx);
        return script::run(&mut db.for_upkeep().await?, &format!("VACUUM {table}")).await;
    }
    // A page that is in use can hold stale copies of rows. One that is freed is zeroed.
    let definition = sql!("SELECT sql FROM sqlite_schema WHERE name = $1", table);
    let definition: String = tx.one(definition).await?;
    let rebuild = format!(
        "ALTER TABLE {table} RENAME TO erased;
         {definition};
         INSERT INTO {table} SELECT * FROM erased;
         DROP TABLE erased"
    );
    script::run(&mut tx, &rebuild).await?;
    tx.commit().await?;
    empty_log(db).await
}

/// SQLite's log holds earlier copies of pages.
async fn empty_log(db: &Db) -> Result<()> {
    let mut link = db.for_upkeep().await?;
    // A long reader, such as a backup, must not make every writer wait behind this. It is one
    // script, so that the connection gets its patience back even if the caller has gone.
    let patience = LONGEST_WAIT.as_millis();
    let checkpoint = format!(
        "PRAGMA busy_timeout = 500;
         PRAGMA wal_checkpoint(TRUNCATE);
         PRAGMA busy_timeout = {patience}"
    );
    let replies: Vec<serde_json::Map<_, _>> = link.all(sql!(checkpoint).planned_afresh()).await?;
    let mut busy = replies.iter().filter_map(|reply| reply.get("busy"));
    if busy.any(|busy| busy != 0) {
        return Err(Error::LogInUse);
    }
    Ok(())
}

/// After a migration: gives back the room of the old tables, and tells the planner of the new.
pub(crate) async fn tidy(db: &Db) -> Result<()> {
    let mut link = db.for_upkeep().await?;
    if !link.is_sqlite() {
        let analyze = "
            ANALYZE sources, repositories, tasks, runs, packages,
                    contents, items, decisions, skills, versions, audit";
        return script::run(&mut link, analyze).await;
    }
    vacuum_sqlite(db, link).await
}

/// Writes these tables afresh, so that no page holds what they held before.
///
/// SQLite rewrites its whole file, and writers wait. PostgreSQL makes each table's readers wait too.
/// Its own log is beyond reach.
pub async fn rewrite_files(db: &Db, tables: &[&str]) -> Result<()> {
    let mut link = db.for_upkeep().await?;
    if !link.is_sqlite() {
        // The planner's statistics quote common values.
        let vacuum = format!("VACUUM (FULL, ANALYZE) {}", tables.join(", "));
        return script::run(&mut link, &vacuum).await;
    }
    vacuum_sqlite(db, link).await
}

async fn vacuum_sqlite(db: &Db, mut link: Connection) -> Result<()> {
    let vacuumed = script::run(&mut link, "PRAGMA temp_store = file; VACUUM").await;
    script::run(&mut link, "PRAGMA temp_store = memory").await?;
    drop(link);
    vacuumed?;
    empty_log(db).await
}
