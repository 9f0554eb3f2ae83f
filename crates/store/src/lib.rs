//! What the hub keeps: rows in SQLite or PostgreSQL, and archives beside them.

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

pub use connection::{Connection, Tx};
pub use db::Db;
pub use error::{Error, Result};
use headwater_core::{Clock, Secret};
pub use objects::{Objects, UploadId};
pub use query::{Query, containing};
pub use record::Record;
pub use value::{Column, Value};

#[derive(Clone)]
pub struct Store {
    pub db: Db,
    pub objects: Objects,
    pub clock: Clock,
    /// For what can be made again from the rest.
    pub cache: std::sync::Arc<Path>,
}

impl Store {
    /// Opens the store in `data`, or creates it. Without `database_url` the database is a file there.
    pub async fn open(data: &Path, database_url: Option<&Secret>, clock: Clock) -> Result<Self> {
        let objects = Objects::open(data)?;
        let db = match database_url {
            Some(url) => Db::postgres(url).await?,
            None => Db::sqlite(data).await?,
        };
        Ok(Self { db, objects, clock, cache: data.join("cache").into() })
    }
}
