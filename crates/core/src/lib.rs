//! The vocabulary that every job shares. Nothing here touches a disk or a network.

mod blocking;
mod clock;
mod coverage;
mod digest;
mod failure;
pub mod git;
pub mod path;
mod reconcile;
mod secret;
mod text;

pub use blocking::blocking;
pub use clock::{Clock, Time};
pub use coverage::{Coverage, Subtrees};
pub use digest::{Digest, Hasher, InvalidHex};
pub use failure::{AtPath, Failure, Result};
pub use reconcile::{Change, Versioned, reconcile};
pub use secret::{Credentials, Secret, random_id};
pub use text::{as_utf8, deserialize_parsed, excerpt, one_line, quote_field, read_text, unquote_field};
