//! Everything that Headwater reads from the outside world.

mod address;
mod error;
pub mod feed;
pub mod git;
pub mod github;
pub mod http;
pub mod model_hub;
mod pasted;
mod ssh_address;

pub use address::{Address, InvalidAddress, Place};
pub use error::{Error, Result};
pub use pasted::Pasted;
pub use ssh_address::SshAddress;
