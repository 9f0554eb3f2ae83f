//! Single sign-on, with OpenID Connect.
//!
//! A person is their issuer and their subject. The provider *vouches* for them at each sign-in and
//! at each recheck, and their sessions and tokens work only for a set time after the last of those.

pub mod attempts;
mod config;
pub mod groups;
pub mod identities;
mod mapping;
mod person;
mod provider;
pub mod recheck;

pub use config::{Config, parse_issuer};
pub use mapping::Mapping;
