//! Whoever can decide something: a person, a service account, the operator or a written rule.

use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Column, Connection, Tx, Value, sql, text_column};
use serde::Deserialize;

pub(crate) const LONGEST_NAME: usize = 100;

/// Names an actor in decisions, submissions, tokens and the audit log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(transparent)]
pub struct ActorId(i64);

/// What sort of actor it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ActorKind {
    /// Whoever can open the data directory.
    Operator,
    /// Someone with an account.
    Person,
    /// The hub, acting on a rule. It has read nothing.
    Rule,
    /// A team's program, such as its CI.
    Service,
}

text_column!(ActorKind);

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

/// A name that a new account may have, if it is free.
pub(crate) fn new_name(typed: &str) -> Result<String> {
    let name = folded(typed);
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-@+".contains(c);
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(is_allowed)
        && name.len() <= LONGEST_NAME;
    // A reader of the audit log would take these for the hub's own.
    let is_reserved = ["operator", "automatic", "anonymous"].contains(&name.as_str());
    if !is_plain || is_reserved {
        return Err(ErrorKind::Invalid
            .error(format!("`{typed}` cannot be a user's name"))
            .hint("Use ASCII letters, digits and `._-`, or an email address"));
    }
    Ok(name)
}

/// Makes an account with no password and no rights. `None` if the name is taken.
pub(crate) async fn create(tx: &mut Tx, kind: ActorKind, name: &str) -> Result<Option<ActorId>> {
    let insert = "
        INSERT INTO actors (kind, name) VALUES ($1, $2)
        ON CONFLICT DO NOTHING
        RETURNING id";
    let Some(id) = tx.optional(sql!(insert, kind, name)).await? else {
        return Ok(None);
    };
    let insert = "INSERT INTO users (id, password, admin, created_at) VALUES ($1, '', FALSE, $2)";
    let insert = sql!(insert, id, tx.now());
    tx.execute(insert).await?;
    Ok(Some(id))
}

pub(crate) async fn user_named(db: &mut Connection, name: &str) -> Result<ActorId> {
    let query = "SELECT u.id FROM actors a JOIN users u ON u.id = a.id WHERE a.name = $1";
    let found = db.optional(sql!(query, folded(name))).await?;
    found.ok_or_else(|| {
        ErrorKind::NotFound
            .error(format!("there is no user `{name}`"))
            .hint("Check the name. Someone new needs an invitation, or a first single sign-on")
    })
}
