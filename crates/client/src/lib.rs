//! Calls a hub, across a network or inside this process, and installs what it offers.

mod api;
pub mod install;
mod transport;
mod work;

pub use transport::Client;
