//! The hub over HTTP. Handlers only check who is calling, and pass the call on.
//!
//! `api`, `pages` and `clients` declare routes with what `http` gives them, and `table` joins them.

mod api;
mod clients;
mod http;
mod pages;
mod routes;

pub use http::{App, Config, Limits, Needs, Route};
pub use routes::routes;
