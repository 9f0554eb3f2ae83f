//! What the hub keeps: rows in SQLite or PostgreSQL, and archives beside them.

mod backup;
mod connection;
mod db;
mod error;
mod kept;
mod keys;
mod migrate;
mod objects;
pub mod platform;
mod query;
mod record;
mod row;
mod script;
mod signals;
mod store;
mod tables;
mod upkeep;
mod value;

pub use backup::{Backup, back_up, restore};
pub use connection::{Connection, Tx};
pub use db::Db;
pub use error::{Error, Result};
pub use keys::{LONGEST_PATH, fit_path};
pub use migrate::FORMAT;
pub use objects::{Download, Found, Object, Objects, Spooled, Staged, UploadId};
pub use query::{Query, containing, unindexed};
pub use record::{Record, Tracked};
pub use signals::Topic;
pub use store::{StorageUrls, Store};
pub use tables::TABLES;
pub use upkeep::{erase_deleted_rows, rewrite_files};
pub use value::{Column, Value};
