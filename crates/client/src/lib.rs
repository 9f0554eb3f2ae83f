//! Calls a hub, across a network or inside this process, and installs what it offers.

mod api;
mod folder;
mod incidents;
pub mod install;
pub mod login;
mod people;
mod transport;
mod work;

pub use folder::{zip_folder, zip_to_publish};
pub use transport::Client;
