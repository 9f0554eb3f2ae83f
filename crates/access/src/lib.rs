//! Who may do what: callers, users, tokens, sessions, teams, and the audit log of what they did.
//!
//! Only hashes of the hub's own passwords, tokens, sessions and invitations are stored.

mod actor;
pub mod audit;
mod caller;
pub mod holders;
pub mod invitations;
pub mod join;
mod last_use;
pub mod logins;
pub mod members;
pub mod oidc;
pub mod passwords;
pub mod services;
pub mod sessions;
pub mod team_names;
pub mod teams;
pub mod tokens;
pub mod users;

pub use actor::{ActorId, ActorKind};
pub use caller::Caller;
