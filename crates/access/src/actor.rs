//! Whoever can decide something: a person, the operator or a written rule.

use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Column, Connection, Value, sql};
use serde::Deserialize;

/// Names an actor in decisions, submissions, tokens and the audit log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct ActorId(i64);

/// What sort of actor it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActorKind {
    /// Whoever can open the data directory.
    Operator,
    /// Someone with an account.
    Person,
    /// The hub, acting on a rule. It has read nothing.
    Rule,
}

impl ActorId {
    pub const OPERATOR: Self = Self(0);
    /// The rule named `automatic`.
    pub const AUTOMATIC: Self = Self(-1);
}

impl Column for ActorId {
    const NULL: Value = i64::NULL;

    fn value(&self) -> Value {
        self.0.value()
    }
}

/// Names are typed in any case, and phones add a space.
pub(crate) fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

pub(crate) async fn user_named(db: &mut Connection, name: &str) -> Result<ActorId> {
    let query = "SELECT u.id FROM actors a JOIN users u ON u.id = a.id WHERE a.name = $1";
    let found = db.optional(sql!(query, folded(name))).await?;
    found.ok_or_else(|| {
        ErrorKind::NotFound
            .error(format!("there is no user `{name}`"))
            .hint("Check the name, or send an invitation")
    })
}
