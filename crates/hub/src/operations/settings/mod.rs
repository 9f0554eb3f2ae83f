//! What an operator can set. Values are stored as they were typed.

mod change;
mod keys;
pub(crate) mod parse;
mod sign_in;
pub(crate) mod values;

pub use change::{get, list, set};
