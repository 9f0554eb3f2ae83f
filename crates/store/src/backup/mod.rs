//! A backup is a folder: a file of JSON lines for each table, and the archives that the rows name.

mod rows;

use std::fs::{self, File};
use std::path::Path;

use headwater_core::{Digest, Time};
use serde::{Deserialize, Serialize};

use self::rows::Hashes;
use crate::connection::{Connection, Tx};
use crate::db::Db;
use crate::error::{Error, Result};
use crate::migrate::{self, FORMAT};
use crate::objects::{NamedObject, Objects, copy, create_private};
use crate::store::Store;
use crate::{platform, sql};

const MANIFEST: &str = "backup.json";

/// What a backup holds. This is also its manifest.
#[derive(Debug, Serialize, Deserialize)]
pub struct Backup {
    /// The format of the database that it was taken from.
    pub format: u32,
    pub taken_at: Time,
    pub archives: usize,
    /// Archives that could not be copied. One of them must not cost everything else.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<Digest>,
    tables: Hashes,
}

/// All rows are of one moment. Archives never change, so they can be copied afterwards. One that is
/// purged meanwhile counts as lost.
pub async fn back_up(store: &Store, folder: &Path) -> Result<Backup> {
    let mut entries = folder.read_dir().into_iter().flatten();
    if entries.next().is_some() {
        return Err(Error::Backup {
            complaint: format!("{} is not empty", folder.display()),
            next_step: "Give a new folder",
        });
    }
    let taken_at = store.clock.now();
    let mut snapshot = store.db.snapshot().await?;
    let tables = rows::dump(&mut snapshot, folder).await?;
    let named = named_objects(&mut snapshot).await?;
    drop(snapshot);

    let lost = copy(&store.objects, &Objects::in_folder(folder)?, &named).await?;
    let backup = Backup {
        format: FORMAT,
        taken_at,
        archives: named.len() - lost.len(),
        lost,
        tables,
    };
    // The manifest comes last, so that a backup that was cut short is none.
    let path = folder.join(MANIFEST);
    fs::write(&path, serde_json::to_vec_pretty(&backup)?)
        .and_then(|()| File::open(&path)?.sync_all())
        .map_err(Error::at(&path))?;
    Ok(backup)
}

/// Loads a backup of any format into a store that holds nothing: every row, or none.
pub async fn restore(store: &Store, folder: &Path) -> Result<Backup> {
    let backup = read_manifest(folder)?;
    let mut tx = platform::begin(&store.db).await?;
    let used = "
        SELECT 1 FROM sources
        UNION ALL SELECT 1 FROM users
        UNION ALL SELECT 1 FROM audit
        LIMIT 1";
    if tx.any(sql!(used)).await? {
        return Err(Error::Backup {
            complaint: "this hub holds data already".into(),
            next_step: "Restore into a new data directory or an empty database",
        });
    }
    let objects: String = tx.one(sql!("SELECT objects FROM platform")).await?;
    if backup.format == FORMAT {
        rows::load(&mut tx, folder, FORMAT, &backup.tables).await?;
    } else {
        let scratch = store.cache.join("restore");
        let _ = fs::remove_dir_all(&scratch);
        let loaded = load_older(&mut tx, store, folder, &backup, &scratch).await;
        let _ = fs::remove_dir_all(&scratch);
        loaded?;
    }
    tx.execute(sql!("UPDATE platform SET objects = $1", objects))
        .await?;
    // An index of the empty hub must not pass for one of this.
    tx.execute(sql!("UPDATE skill_changes SET mark = mark || 'r'"))
        .await?;

    let named = named_objects(&mut tx).await?;
    let lost = copy(&Objects::in_folder(folder)?, &store.objects, &named).await?;
    tx.commit().await?;
    Ok(Backup { lost, ..backup })
}

fn read_manifest(folder: &Path) -> Result<Backup> {
    let json = fs::read(folder.join(MANIFEST)).unwrap_or_default();
    let backup: Backup = serde_json::from_slice(&json).map_err(|_| Error::Backup {
        complaint: format!("{} is not a whole backup", folder.display()),
        next_step: "Give a folder that `headwater backup` wrote",
    })?;
    if backup.format > FORMAT {
        return Err(Error::NewerFormat {
            found: backup.format,
        });
    }
    Ok(backup)
}

/// Goes by way of a scratch database of the backup's own format, which is migrated like any other.
async fn load_older(
    tx: &mut Tx,
    store: &Store,
    folder: &Path,
    backup: &Backup,
    scratch: &Path,
) -> Result<()> {
    create_private(scratch)?;
    let db = Db::sqlite(scratch, store.clock.clone());
    migrate::create(&db, backup.format).await?;
    let mut old = db.begin().await?;
    rows::load(&mut old, folder, backup.format, &backup.tables).await?;
    old.commit().await?;

    migrate::migrate(&db).await?;
    let tables = rows::dump(&mut db.snapshot().await?, scratch).await?;
    db.close().await;
    rows::load(tx, scratch, FORMAT, &tables).await
}

async fn named_objects(db: &mut Connection) -> Result<Vec<NamedObject>> {
    let query = "
        SELECT DISTINCT archive_digest AS digest, NULL AS upload_id FROM items
        WHERE content_id NOT IN (SELECT id FROM contents WHERE purged)
        UNION ALL
        SELECT upload_digest, upload_id FROM packages WHERE state = 'received'";
    db.all(sql!(query)).await
}
