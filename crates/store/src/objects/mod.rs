//! Archives: `staging/<upload id>` until they are verified, then `objects/<digest>` until a purge.
//!
//! No archive is held in memory whole, unless it is small.

mod bucket;
mod copy;
mod folder;
mod incoming;
mod object;
mod place;
mod upload_id;

pub(crate) use copy::{NamedObject, copy};
pub(crate) use folder::create_private;
pub use incoming::Spooled;
pub use object::{Download, Found, Object, Staged};
pub use place::Objects;
pub use upload_id::UploadId;
