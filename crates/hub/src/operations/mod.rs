//! For whoever runs the hub: settings, the background loops, status, metrics and `check`.

pub mod check;
mod check_archives;
pub mod health;
mod invariants;
mod leftovers;
pub mod loops;
pub mod metrics;
pub mod settings;
pub mod sign_in;
pub mod status;
pub mod teams;
pub mod warming;
