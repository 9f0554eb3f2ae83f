//! Leases in, reports out. A worker reads repositories and talks to a hub; it never sees the
//! database.

mod batch;
mod check;
mod claim;
mod collect;
mod connect;
mod discover;
mod disk;
mod earlier;
mod links;
mod marketplaces;
mod relatives;
mod run;
mod send;
mod slots;
mod stop;
mod worker;
mod workspace;
mod zip;

pub use disk::Capacity;
pub use worker::Worker;
