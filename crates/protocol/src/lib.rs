//! The wire types. [`api`] is for people and their tools; [`work`] is for workers.

pub mod api;
mod error;
pub mod work;

pub use error::{Error, ErrorKind, NextStep, Result};
