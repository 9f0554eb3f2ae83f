//! What the hub offers, and to whom: review, published versions and access.

mod access;
mod approve;
mod decide;
pub mod queue;
mod review;
mod skills;

pub use access::Role;
use headwater_store::Store;

#[derive(Clone)]
pub struct Catalogue {
    store: Store,
}

impl Catalogue {
    pub fn new(store: Store) -> Self {
        Self { store }
    }
}
