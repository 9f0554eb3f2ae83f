//! The names that teams have and had.
//!
//! Locks, marketplaces and managed settings remember a team by its name. So a name that a team has
//! left goes on leading to it, and is never another team's.

use std::collections::HashMap;

use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_skill::slug;
use headwater_store::{Connection, Tx, sql};
use serde::Deserialize;

/// SQL for the name that the team has now, where `name` is SQL for one that it has or had.
pub fn current_sql(name: &str) -> String {
    format!(
        "COALESCE((SELECT was.namespace FROM former_namespaces was WHERE was.name = {name}), {name})"
    )
}

/// A name that no team has left comes back as it is.
pub async fn current(db: &mut Connection, name: &str) -> Result<String> {
    let query = format!("SELECT {}", current_sql("$1"));
    Ok(db.one(sql!(query, name)).await?)
}

/// The team's name, and those that it has left.
pub async fn all_of(db: &mut Connection, team: &str) -> Result<Vec<String>> {
    let query = "SELECT name FROM former_namespaces WHERE namespace = $1 ORDER BY id DESC";
    let former: Vec<String> = db.all(sql!(query, team)).await?;
    Ok([team.into()].into_iter().chain(former).collect())
}

/// Each name that a team has left, with the one that it has now.
pub async fn left(db: &mut Connection) -> Result<HashMap<String, String>> {
    #[derive(Deserialize)]
    struct Row {
        name: String,
        namespace: String,
    }
    let rows: Vec<Row> = db
        .all(sql!("SELECT name, namespace FROM former_namespaces"))
        .await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.name, row.namespace))
        .collect())
}

pub(crate) fn check(name: &str) -> Result<()> {
    if slug::is_legal(name) {
        return Ok(());
    }
    Err(ErrorKind::Invalid
        .error(format!("`{name}` cannot name a namespace"))
        .hint("Use lower-case letters, digits and single hyphens, such as `platform-team`"))
}

pub fn was_renamed(old: &str, new: &str) -> Error {
    ErrorKind::Conflict
        .error(format!("@{old} was renamed to @{new}"))
        .hint("Use the new name. The old one stays with that team, for the clients that know it")
}

/// A change of a team's name that is under way. Each folder moves its own rows, in between
/// [`Move::rename`] or [`Move::bury`] and [`Move::finish`].
#[must_use]
pub struct Move {
    pub from: String,
    pub to: String,
}

impl Move {
    /// A team may go back to a name that it had.
    pub async fn rename(tx: &mut Tx, from: &str, to: &str) -> Result<Self> {
        check(to)?;
        let holder = current(tx, to).await?;
        let exists = sql!("SELECT 1 FROM namespaces WHERE name = $1", holder);
        if holder != from && tx.any(exists).await? {
            let message = match holder == to {
                true => format!("there is a team @{to} already"),
                false => format!("@{to} was the name of @{holder}, and still leads to it"),
            };
            return Err(ErrorKind::Conflict
                .error(message)
                .next_step(NextStep::ListTeams));
        }
        let moving = Self::begin(tx, from, to.into()).await?;
        let leave = "INSERT INTO former_namespaces (name, namespace) VALUES ($1, $2)";
        tx.execute(sql!(leave, from, to)).await?;
        tx.execute(sql!("DELETE FROM former_namespaces WHERE name = $1", to))
            .await?;
        Ok(moving)
    }

    /// Frees the team's names, and ends all that gave someone a way into it.
    pub async fn bury(tx: &mut Tx, team: &str) -> Result<Self> {
        let services = "SELECT id FROM users WHERE namespace = $1";
        for statement in [
            format!("DELETE FROM tokens WHERE namespace = $1 OR actor_id IN ({services})"),
            format!("DELETE FROM members WHERE namespace = $1 OR user_id IN ({services})"),
            "DELETE FROM invitations WHERE namespace = $1".into(),
            "UPDATE users SET disabled = TRUE WHERE namespace = $1".into(),
            "DELETE FROM former_namespaces WHERE namespace = $1".into(),
        ] {
            tx.execute(sql!(statement, team)).await?;
        }
        let buried = sql!("SELECT COUNT(*) FROM namespaces WHERE deleted");
        let number = tx.one::<u64>(buried).await? + 1;
        let moving = Self::begin(tx, team, format!("{team}.deleted-{number}")).await?;
        let hide = "UPDATE namespaces SET public = FALSE, deleted = TRUE WHERE name = $1";
        tx.execute(sql!(hide, moving.to)).await?;
        Ok(moving)
    }

    async fn begin(tx: &mut Tx, from: &str, to: String) -> Result<Self> {
        let copy = "
            INSERT INTO namespaces (name, public) SELECT $2, public FROM namespaces WHERE name = $1";
        tx.execute(sql!(copy, from, to)).await?;
        Ok(Self {
            from: from.into(),
            to,
        })
    }

    /// Runs statements in which `$1` is the old name, and `$2` the new.
    pub async fn apply(&self, tx: &mut Tx, statements: &[&str]) -> Result<()> {
        for statement in statements {
            tx.execute(sql!(*statement, self.from, self.to)).await?;
        }
        Ok(())
    }

    pub async fn finish(&self, tx: &mut Tx) -> Result<()> {
        let statements = [
            "UPDATE former_namespaces SET namespace = $2 WHERE namespace = $1",
            "UPDATE users SET namespace = $2 WHERE namespace = $1",
            "UPDATE members SET namespace = $2 WHERE namespace = $1",
            "UPDATE tokens SET namespace = $2 WHERE namespace = $1",
            "UPDATE invitations SET namespace = $2 WHERE namespace = $1",
            // This says who may read an entry. What the entry says stays as it is.
            "UPDATE audit SET namespace = $2 WHERE namespace = $1",
        ];
        self.apply(tx, &statements).await?;
        let delete = sql!("DELETE FROM namespaces WHERE name = $1", self.from);
        Ok(tx.execute(delete).await?)
    }
}
