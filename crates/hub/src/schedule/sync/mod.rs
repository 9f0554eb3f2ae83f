//! A sync is a request to bring sources up to date. Whichever worker answers, it can be followed.

mod progress;
mod report;
mod standing;
mod start;
pub(crate) mod tickets;

pub use progress::progress;
pub use report::report;
pub use start::start;
