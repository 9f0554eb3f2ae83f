//! Where skills come from: repositories, the rules that discover them, and what people upload.

pub(crate) mod add;
pub(crate) mod change;
pub(crate) mod credentials;
pub(crate) mod following;
pub(crate) mod leads;
pub(crate) mod locked;
mod look_up;
pub(crate) mod named;
mod preview;
pub(crate) mod repository;
pub mod rules;
pub(crate) mod source;
pub(crate) mod team;
pub(crate) mod twins;
pub(crate) mod unpack;
pub mod uploads;
mod view;
pub(crate) mod wanted;

pub use add::add;
pub use change::change;
pub use preview::preview;
pub use view::{get, list};
