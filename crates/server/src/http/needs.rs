//! The permission that a route takes.

use headwater_protocol::api::Role;

/// What a caller must have before a handler runs.
///
/// Whether a role is in the right team is the handler's to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Needs {
    /// What it shows still depends on who asks.
    Anyone,
    #[strum(to_string = "user")]
    SignIn,
    #[strum(to_string = "{0}")]
    Role(Role),
    /// A super admin, with a token of any scope.
    #[strum(to_string = "admin, any scope")]
    Monitor,
    Admin,
    #[strum(to_string = "worker")]
    WorkerKey,
    /// A signature over the body, which the handler checks.
    Signature,
}

pub(crate) const ANYONE: Needs = Needs::Anyone;
pub(crate) const MEMBER: Needs = Needs::Role(Role::Member);
pub(crate) const REVIEWER: Needs = Needs::Role(Role::Reviewer);
pub(crate) const OWNER: Needs = Needs::Role(Role::Owner);
