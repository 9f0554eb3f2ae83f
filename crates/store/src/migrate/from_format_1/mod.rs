//! From format 1 to format 2.
//!
//! The old tables are renamed, the new ones are made as in a new database, and the rows are copied.
//! So a hub that was migrated has exactly the tables of one that was not.

mod claims;
mod findings;
mod history;

use serde::Deserialize;

use crate::connection::Tx;
use crate::error::Result;
use crate::keys::{LONGEST_PATH, fit_path};
use crate::script;
use crate::{row, sql, tables};

const COPY: &str = include_str!("../../../migrations/2_copy_from_1.sql");

/// The names of indexes are shared by all tables, and the new ones need them.
const INDEXES: [&str; 23] = [
    "audit_by_namespace",
    "sources_by_locator",
    "sources_by_name",
    "sources_by_namespace",
    "uploads_by_namespace",
    "pending_leads",
    "tasks_by_lane",
    "tasks_behind_a_backlog",
    "tasks_short_of_room",
    "tasks_with_a_reason",
    "runs_by_source",
    "runs_by_end",
    "running_by_claim",
    "unconfirmed_by_worker",
    "syncs_by_source",
    "packages_by_state",
    "packages_by_upload",
    "review_items_by_state",
    "review_items_by_run",
    "open_items",
    "one_open_item_a_package",
    "skills_by_slug",
    "skills_to_index",
];

/// Each new table that has ids, and the old one whose ids it goes on from.
const NUMBERED: [(&str, &str); 10] = [
    ("actors", "old_users"),
    ("tokens", "old_tokens"),
    ("audit", "old_audit"),
    ("sources", "old_sources"),
    ("runs", "old_runs"),
    ("contents", "old_review_items"),
    ("items", "old_review_items"),
    ("decisions", "decisions"),
    ("skills", "old_skills"),
    ("collections", "old_collections"),
];

pub(super) async fn migrate(tx: &mut Tx, schema: &str) -> Result<()> {
    let old_tables = [&tables::FORMAT_1[..], &tables::NOT_BACKED_UP_IN_FORMAT_1].concat();
    for index in INDEXES {
        script::run(tx, &format!("DROP INDEX {index}")).await?;
    }
    for table in &old_tables {
        set_aside(tx, table).await?;
    }
    shorten_paths(tx).await?;

    // The word index is made again, outside the database.
    script::run(tx, "DROP TABLE search").await?;
    script::run(tx, schema).await?;
    script::run(tx, COPY).await?;
    if !tx.is_sqlite() {
        // PostgreSQL would plan the next statements for empty tables.
        script::run(tx, "ANALYZE contents, items, skills").await?;
    }
    note_hosts(tx).await?;
    findings::separate(tx).await?;
    history::rebuild(tx).await?;
    claims::stake(tx).await?;

    for (table, old_table) in NUMBERED {
        let last = script::last_id(tx, old_table).await?;
        script::continue_ids(tx, table, last).await?;
    }
    for table in old_tables.iter().rev() {
        script::run(tx, &format!("DROP TABLE old_{table}")).await?;
    }
    Ok(())
}

/// Renames a table. On PostgreSQL its constraints and sequences must give up their names too, or
/// those of the new table would be numbered, and a later migration could not name them.
async fn set_aside(tx: &mut Tx, table: &str) -> Result<()> {
    if !tx.is_sqlite() {
        let renames = "
            SELECT format('ALTER TABLE %I RENAME CONSTRAINT %I TO old_%2$s', $1, conname)
            FROM pg_constraint
            WHERE conrelid = to_regclass($1)
            UNION ALL
            SELECT format('ALTER SEQUENCE %I RENAME TO old_%1$s', relname)
            FROM pg_class
            WHERE oid = to_regclass($1 || '_id_seq')";
        for rename in tx.all::<String>(sql!(renames, table)).await? {
            script::run(tx, &rename).await?;
        }
    }
    script::run(tx, &format!("ALTER TABLE {table} RENAME TO old_{table}")).await
}

/// Format 1 on SQLite took paths that PostgreSQL cannot index.
async fn shorten_paths(tx: &mut Tx) -> Result<()> {
    // The database counts characters, and one has up to four bytes.
    let suspect_length = (LONGEST_PATH / 4) as u64;
    for table in ["old_packages", "old_review_items", "old_skills"] {
        let long = format!("SELECT DISTINCT path FROM {table} WHERE length(path) > $1");
        for path in tx.all::<String>(sql!(long, suspect_length)).await? {
            let rename = format!("UPDATE {table} SET path = $2 WHERE path = $1");
            if path.len() > LONGEST_PATH {
                tx.execute(sql!(rename, path, fit_path(&path))).await?;
            }
        }
    }
    Ok(())
}

/// Gives each task of a git URL the host that a worker's share is counted by.
async fn note_hosts(tx: &mut Tx) -> Result<()> {
    #[derive(Deserialize)]
    struct GitSource {
        id: i64,
        url: String,
    }
    let query = sql!("SELECT id, url FROM old_sources WHERE kind = 'git'");
    let sources: Vec<GitSource> = tx.all(query).await?;
    // Each URL was stored as `scheme://host/path`, without its credentials.
    let hosts = sources
        .iter()
        .map(|one| row![one.id, one.url.split('/').nth(2)]);
    let update = "
        WITH new (id, host) AS (VALUES {rows})
        UPDATE tasks SET host = new.host FROM new WHERE source_id = new.id";
    tx.execute(sql!(update).rows(hosts)).await
}
