//! Who may do what: callers, users, tokens, sessions, teams, and the audit log of what they did.
//!
//! Only hashes of passwords, tokens, sessions and invitations are stored.

mod actor;
pub mod audit;
mod caller;
pub mod invitations;
pub mod join;
pub mod members;
mod passwords;
pub mod sessions;
pub mod teams;
pub mod tokens;
pub mod users;

pub use actor::{ActorId, ActorKind};
pub use caller::Caller;
