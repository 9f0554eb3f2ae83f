//! A backup is a folder: a file of JSON lines for each table, and the archives that the rows name.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use headwater_core::{Digest, Time};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::migrate::STEPS;
use crate::objects::{NamedObject, copy, create_private};
use crate::{Connection, Error, Objects, Result, Store, Tx, Value, sql};

const MANIFEST: &str = "backup.json";
/// Each after those that it refers to. The word index is made again, and who is running is not kept.
pub const TABLES: [&str; 20] = [
    "settings",
    "users",
    "tokens",
    "invitations",
    "audit",
    "platform",
    "quotas",
    "namespaces",
    "members",
    "sources",
    "rounds",
    "tasks",
    "runs",
    "packages",
    "licences",
    "review_items",
    "skills",
    "collections",
    "collected",
    "versions",
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Backup {
    /// The database's.
    pub format: usize,
    pub taken_at: Time,
    pub archives: usize,
    /// Archives that could not be copied. One of them must not cost everything else.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<Digest>,
    /// The hash of each table's file.
    tables: HashMap<String, Digest>,
}

async fn named_objects(db: &mut Connection) -> Result<Vec<NamedObject>> {
    let query = "SELECT DISTINCT archive_digest AS digest, NULL AS upload_id FROM review_items
                 UNION ALL
                 SELECT upload_digest, upload_id FROM packages WHERE state = 'received'";
    db.all(sql!(query)).await
}

impl Store {
    /// All rows are of one moment. Archives never change or go, so they can be copied afterwards.
    pub async fn back_up(&self, folder: &Path) -> Result<Backup> {
        if folder
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some())
        {
            return Err(Error::Backup(
                format!("{} is not empty", folder.display()),
                "Give a new folder",
            ));
        }
        create_private(&folder.join("tables"))?;
        let (taken_at, mut snapshot, mut tables) =
            (self.clock.now(), self.db.snapshot().await?, HashMap::new());
        for table in TABLES {
            let path = folder.join(format!("tables/{table}.jsonl"));
            let (mut file, mut hasher) = (
                BufWriter::new(File::create_new(&path).map_err(Error::at(&path))?),
                headwater_core::Hasher::default(),
            );
            let write = |row: Map<String, Json>| {
                let line = format!("{}\n", Json::Object(row));
                hasher.update(line.as_bytes());
                file.write_all(line.as_bytes()).map_err(Error::at(&path))
            };
            snapshot.each_row(table, write).await?;
            file.flush()
                .and_then(|()| file.get_ref().sync_all())
                .map_err(Error::at(&path))?;
            tables.insert(table.into(), hasher.finish());
        }
        let named = named_objects(&mut snapshot).await?;
        drop(snapshot);
        let lost = copy(&self.objects, &Objects::in_folder(folder)?, &named).await?;
        let backup = Backup {
            format: STEPS.len(),
            taken_at,
            archives: named.len() - lost.len(),
            lost,
            tables,
        };
        // Last, so that a backup that was cut short is none.
        let path = folder.join(MANIFEST);
        fs::write(&path, serde_json::to_vec_pretty(&backup)?)
            .and_then(|()| File::open(&path)?.sync_all())
            .map_err(Error::at(&path))?;
        Ok(backup)
    }

    /// Loads a backup into a store that holds nothing: every row, or none.
    pub async fn restore(&self, folder: &Path) -> Result<Backup> {
        let manifest = fs::read(folder.join(MANIFEST))
            .ok()
            .and_then(|json| serde_json::from_slice::<Backup>(&json).ok());
        let backup = manifest.ok_or_else(|| {
            Error::Backup(
                format!("{} is not a whole backup", folder.display()),
                "Give a folder that `headwater backup` wrote",
            )
        })?;
        if backup.format > STEPS.len() {
            return Err(Error::NewerFormat {
                found: backup.format as i64,
                known: STEPS.len(),
            });
        }
        let mut tx = self.db.begin().await?;
        tx.lock_platform().await?;
        let used = "SELECT 1 FROM sources UNION ALL SELECT 1 FROM users UNION ALL SELECT 1 FROM audit LIMIT 1";
        if tx.optional::<i64>(sql!(used)).await?.is_some() {
            return Err(Error::Backup(
                "this hub holds data already".into(),
                "Restore into a new data directory or an empty database",
            ));
        }
        let place: String = tx.one(sql!("SELECT objects FROM platform")).await?;
        for table in TABLES {
            load(
                &mut tx,
                table,
                &folder.join(format!("tables/{table}.jsonl")),
                backup.tables.get(table),
            )
            .await?;
        }
        tx.execute(sql!("UPDATE platform SET objects = $1", place))
            .await?;
        tx.execute(sql!("UPDATE skills SET indexed_item = 0"))
            .await?;
        let lost = copy(
            &Objects::in_folder(folder)?,
            &self.objects,
            &named_objects(&mut tx).await?,
        )
        .await?;
        tx.commit().await.map(|()| Backup { lost, ..backup })
    }
}

async fn load(tx: &mut Tx, table: &str, path: &Path, expected: Option<&Digest>) -> Result<()> {
    let damaged = || {
        Error::Backup(
            format!("{} is damaged", path.display()),
            "Nothing was restored. Use another backup",
        )
    };
    let columns = tx.columns_of(table).await?;
    let insert = format!(
        "INSERT INTO {table} ({}) VALUES {{rows}}",
        columns.iter().map(|(name, _)| name).join(", ")
    );
    tx.execute(sql!(format!("DELETE FROM {table}"))).await?;
    let (mut lines, mut hasher) = (
        BufReader::new(File::open(path).map_err(Error::at(path))?)
            .lines()
            .peekable(),
        headwater_core::Hasher::default(),
    );
    while lines.peek().is_some() {
        let rows = lines.by_ref().take(500).map(|line| {
            let line = line.map_err(Error::at(path))? + "\n";
            hasher.update(line.as_bytes());
            let row: Map<String, Json> = serde_json::from_str(&line).map_err(|_| damaged())?;
            let cells = columns.iter().map(|(name, kind)| {
                let cell = row.get(name).unwrap_or(&Json::Null);
                match &kind.to_lowercase()[..] {
                    "text" => Value::Text(cell.as_str().map(Into::into)),
                    "boolean" => Value::Bool(cell.as_i64().map(|number| number != 0)),
                    _ => Value::Int(cell.as_i64()),
                }
            });
            Ok(cells.collect())
        });
        let rows: Vec<_> = rows.collect::<Result<_>>()?;
        tx.execute(sql!(&insert).rows(rows).reusable()).await?;
    }
    if Some(&hasher.finish()) != expected {
        return Err(damaged());
    }
    if !tx.is_sqlite() && columns.iter().any(|(name, _)| name == "id") {
        tx.execute(sql!(format!(
            "SELECT setval(pg_get_serial_sequence('{table}', 'id'), MAX(id)) FROM {table}"
        )))
        .await?;
    }
    Ok(())
}
