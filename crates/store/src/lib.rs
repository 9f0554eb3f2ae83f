//! What the hub keeps: rows in SQLite or PostgreSQL, and archives beside them.

mod backup;
mod connection;
mod db;
mod error;
mod migrate;
mod objects;
mod query;
mod record;
mod row;
mod search;
mod value;

use std::path::Path;

pub use backup::{Backup, TABLES};
pub use connection::{Connection, Tx};
pub use db::Db;
pub use error::{Error, Result};
use headwater_core::{Budget, Clock, Secret};
pub use objects::{Download, Found, Object, Objects, Spooled, Staged, UploadId};
pub use query::{Query, containing};
pub use record::Record;
pub use value::{Column, Value};

#[derive(Clone)]
pub struct Store {
    pub db: Db,
    pub objects: Objects,
    pub clock: Clock,
    /// Shared by all that this process does for the hub.
    pub budget: Budget,
    /// For what can be made again from the rest.
    pub cache: std::sync::Arc<Path>,
}

/// What is not given is in the data directory.
#[derive(Clone, Default)]
pub struct Elsewhere {
    pub database: Option<Secret>,
    pub objects: Option<String>,
}

impl Store {
    /// Creates nothing.
    pub async fn exists(data: &Path, elsewhere: &Elsewhere) -> Result<bool> {
        match &elsewhere.database {
            Some(url) => db::holds_a_hub(url).await,
            None => Ok(data.join("hub.db").exists()),
        }
    }

    /// Opens the store, or creates it.
    pub async fn open(data: &Path, elsewhere: &Elsewhere, clock: Clock) -> Result<Self> {
        objects::create_private(data)?;
        let db = match &elsewhere.database {
            Some(url) => Db::postgres(url, clock.clone()).await?,
            None => Db::sqlite(data).await?,
        };
        let bucket = elsewhere
            .objects
            .as_deref()
            .map(|url| url.trim_end_matches('/'));
        let budget = Budget::default();
        let objects = match bucket {
            Some(url) => Objects::in_bucket(url, data, budget.clone())?,
            None => Objects::in_folder(data)?,
        };
        db.claim_objects(bucket.unwrap_or_default(), &objects)
            .await?;
        Ok(Self {
            db,
            objects,
            clock,
            budget,
            cache: data.join("cache").into(),
        })
    }
}
