//! A block is a verdict against bytes, in one team or on the whole hub.
//!
//! No version that has them is offered, and no item that has them can be approved. A block of a
//! skill or a source also keeps whatever arrives there later from being approved. It does not take
//! in those later bytes, or a blocked source could block any skill by copying it.
//!
//! A plugin is held by each block that holds a skill in it.
//!
//! A purge is a block of the whole hub whose bytes are erased, so that it cannot be lifted.

mod aim;
mod block;
mod effect;
pub(crate) mod erase;
pub(crate) mod near;
mod purge;
mod reach;
pub(crate) mod standing;
mod unblock;

pub use block::{block, preview};
pub use purge::{preview_purge, purge};
pub use standing::list;
pub use unblock::unblock;
