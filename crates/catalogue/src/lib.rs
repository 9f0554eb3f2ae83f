//! What the hub offers, and to whom: review, published versions and access.

mod access;
mod approve;
pub mod audit;
mod caller;
mod decide;
pub mod queue;
mod resolve;
mod review;
mod skills;
mod teams;

pub use access::Access;
pub use caller::Caller;
use headwater_store::Store;
pub use teams::{PRIVATE_NAMESPACE, PUBLIC_NAMESPACE, ensure_namespace};

#[derive(Clone)]
pub struct Catalogue {
    store: Store,
}

impl Catalogue {
    pub fn new(store: Store) -> Self {
        Self { store }
    }
}
