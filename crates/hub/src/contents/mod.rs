//! A content is one set of paths, bytes and execute bits, however many places it is found in.
//!
//! What a scanner finds in it belongs to it, and not to a path, a team or a version.

pub(crate) mod analysis;
pub mod archives;
pub(crate) mod diff;
mod external;
pub(crate) mod licences;
pub(crate) mod likeness;
pub(crate) mod parts;
pub(crate) mod profile;
pub mod reading;
mod sarif;
pub(crate) mod table;
