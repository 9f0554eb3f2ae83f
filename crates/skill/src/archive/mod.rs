//! A package as a zip.
//!
//! Archives are written in one canonical layout, which the hub demands of a new upload. Reading
//! demands nothing of the kind, so what is stored outlives the library that wrote it.

mod at_hand;
mod canonical;
mod content;
mod error;
mod read;
#[cfg(test)]
mod tests;
mod unpack;
mod write;

pub use at_hand::AtHand;
pub use canonical::check_canonical;
pub use content::{Content, Inflater};
pub use error::Error;
pub use rawzip::{FileReader, RangeReader, ReaderAt};
pub use read::{Archive, Extent, Member};
pub use unpack::{unpack, unpack_archive};
pub use write::{Entry, write};
pub(crate) use write::{Header, Writer};
