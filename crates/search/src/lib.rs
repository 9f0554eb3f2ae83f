//! Finds the documents that answer a query. It knows nothing of databases or of who may see what.
//!
//! Tantivy keeps the words. The scoring is done here, because its own would count documents that
//! the caller may not see, and would differ between two indexes of the same documents.

mod document;
mod explain;
mod folder;
mod model;
mod query;
mod ranking;
mod relevance;
mod schema;
mod snapshot;
mod spelling;
mod tuning;
mod view;
mod words;
mod writer;

pub use document::{Document, Entry, key_of};
pub use explain::Why;
pub use folder::Folder;
pub use model::{MODEL_FILES, Model, ModelError, Vector};
pub use query::Query;
pub use ranking::{Group, Ranking};
pub use snapshot::Snapshot;
pub use writer::Writer;

/// Why an index could not be read or written.
pub type Error = tantivy::TantivyError;

/// The result of using an index.
pub type Result<T, E = Error> = std::result::Result<T, E>;
