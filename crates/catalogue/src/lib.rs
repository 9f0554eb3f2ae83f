//! What the hub offers, and to whom: review, published versions, search and people.

mod approve;
pub mod archives;
pub mod audit;
mod caller;
mod collections;
mod content;
mod decide;
mod diff;
mod marketplace;
mod people;
pub mod queue;
mod resolve;
mod review;
mod search;
mod skills;
mod teams;
mod versions;

use std::collections::HashMap;
use std::sync::Arc;

pub use caller::Caller;
pub use content::Content;
use headwater_protocol::Result;
use headwater_store::{Store, Tx, sql};
pub use people::{Offer, SESSION_LASTS};
pub use teams::{PRIVATE_NAMESPACE, PUBLIC_NAMESPACE, ensure_namespace};
use tokio::sync::Mutex;

#[derive(Clone)]
pub struct Catalogue {
    store: Store,
    /// The generation at which this process last brought each up to date.
    marketplaces: Arc<Mutex<HashMap<String, Turn>>>,
}

type Turn = Arc<Mutex<Option<i64>>>;

impl Catalogue {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            marketplaces: Arc::default(),
        }
    }

    /// Grows with every change to what is offered, or to whom.
    pub async fn generation(&self) -> Result<i64> {
        Ok(self
            .store
            .db
            .read()
            .await?
            .one(sql!("SELECT generation FROM platform"))
            .await?)
    }

    /// Where people reach the hub, with no final slash.
    pub async fn url(&self) -> Result<String> {
        Ok(self
            .store
            .db
            .read()
            .await?
            .one(sql!("SELECT url FROM platform"))
            .await?)
    }

    /// Stored, so that a command run beside the hub prints links to the same place.
    pub async fn set_url(&self, url: &str) -> Result<()> {
        let mut tx = self.store.db.begin().await?;
        tx.execute(sql!("UPDATE platform SET url = $1", url))
            .await?;
        Ok(tx.commit().await?)
    }

    /// For a change to what is offered or to whom. It takes the platform's lock, and outdates every cache.
    async fn begin_change(&self) -> Result<Tx> {
        let mut tx = self.store.db.begin().await?;
        tx.execute(sql!("UPDATE platform SET generation = generation + 1"))
            .await?;
        Ok(tx)
    }
}
