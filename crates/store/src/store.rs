//! Opening the store.

use std::path::Path;
use std::sync::Arc;

use headwater_core::{Budget, Clock, Secret};

use crate::db::{self, Db};
use crate::error::Result;
use crate::kept::Kept;
use crate::migrate::migrate;
use crate::objects::{Objects, create_private};
use crate::platform;

/// All that a hub keeps, with the clock and the budget that its work runs under.
#[derive(Clone)]
pub struct Store {
    pub db: Db,
    pub objects: Objects,
    pub clock: Clock,
    /// Shared by all that this process does for the hub.
    pub budget: Budget,
    /// A folder for what can be made again from the rest.
    pub cache: Arc<Path>,
    kept: Kept,
}

/// The servers that hold the rows and the archives. What is not given is in the data directory.
#[derive(Clone, Default)]
pub struct StorageUrls {
    pub database: Option<Secret>,
    pub objects: Option<String>,
}

impl Store {
    /// Creates nothing.
    pub async fn exists(data: &Path, urls: &StorageUrls) -> Result<bool> {
        match &urls.database {
            Some(url) => db::postgres_holds_a_hub(url).await,
            None => Ok(data.join(db::SQLITE_FILE).exists()),
        }
    }

    /// Opens the store, and creates or migrates it if need be.
    pub async fn open(data: &Path, urls: &StorageUrls, clock: Clock) -> Result<Self> {
        create_private(data)?;
        let db = open_database(data, urls, clock.clone()).await?;
        let bucket = urls.objects.as_deref().map(|url| url.trim_end_matches('/'));
        let budget = Budget::default();
        let objects = match bucket {
            Some(url) => Objects::in_bucket(url, data, budget.clone())?,
            None => Objects::in_folder(data)?,
        };
        platform::claim_objects(&db, bucket.unwrap_or_default(), &objects).await?;
        Ok(Self {
            db,
            objects,
            clock,
            budget,
            cache: data.join("cache").into(),
            kept: Kept::default(),
        })
    }

    /// The one value of this type that the store and its clones share. It must not hold the store.
    pub fn kept<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        self.kept.get()
    }
}

async fn open_database(data: &Path, urls: &StorageUrls, clock: Clock) -> Result<Db> {
    if let Some(url) = &urls.database {
        let db = Db::postgres(url, clock).await?;
        migrate(&db).await?;
        return Ok(db);
    }
    let _turn = db::prepare_sqlite(data).await?;
    let db = Db::sqlite(data, clock);
    migrate(&db).await?;
    Ok(db)
}
