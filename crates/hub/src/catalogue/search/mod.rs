//! Search, over indexes that each hub derives from the database and keeps in its cache.

pub(super) mod changes;
pub(crate) mod embedding;
mod find;
pub(crate) mod index;
pub(crate) mod model;
pub(crate) mod model_name;
pub(super) mod rank;
pub(super) mod reach;
pub(crate) mod shelf;
pub(crate) mod vectors;

pub use find::find;
