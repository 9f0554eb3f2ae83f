//! Turns exports of chats, mail, feeds and issues into rows, with the evidence for them.
//!
//! Sources are only ever read.

pub mod discord;
pub mod discrawl;
mod export;
pub mod feed;
pub mod issues;
pub mod mail;
mod row;
pub mod slack;
mod unsigned;

pub use export::{Export, Window};
