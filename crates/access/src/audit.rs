//! Who did what, when and why. An entry commits with the change that it records, and never expires.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{AuditEntry, Role};
use headwater_store::{Store, Tx, row, sql};
use serde::Deserialize;

use crate::actor::ActorId;
use crate::caller::Caller;

const PAGE: i64 = 200;

/// Something to be written to the audit log.
pub struct Event<'a> {
    action: &'a str,
    subject: String,
    namespace: Option<&'a str>,
    reason: Option<&'a str>,
}

#[derive(Deserialize)]
struct EntryRow {
    id: i64,
    at: Time,
    actor: String,
    action: String,
    namespace: Option<String>,
    subject: String,
    reason: Option<String>,
}

impl<'a> Event<'a> {
    pub fn new(action: &'a str, subject: impl Into<String>) -> Self {
        Self {
            action,
            subject: subject.into(),
            namespace: None,
            reason: None,
        }
    }

    /// Lets that team's owners read it too.
    pub fn in_namespace(mut self, namespace: impl Into<Option<&'a str>>) -> Self {
        self.namespace = namespace.into();
        self
    }

    pub fn because(mut self, reason: Option<&'a str>) -> Self {
        self.reason = reason;
        self
    }

    pub async fn record(self, tx: &mut Tx, actor: ActorId) -> Result<()> {
        record_all(tx, actor, &[self]).await
    }
}

pub async fn record_all(tx: &mut Tx, actor: ActorId, events: &[Event<'_>]) -> Result<()> {
    let now = tx.now();
    let insert = "
        INSERT INTO audit (at, actor_id, action, namespace, subject, reason) VALUES {rows}";
    let rows = events.iter().map(|one| {
        row![
            now,
            actor,
            one.action,
            one.namespace,
            one.subject,
            one.reason
        ]
    });
    Ok(tx.execute(sql!(insert).rows(rows)).await?)
}

/// The newest entries before the one with the id `before`. An owner sees those of the team.
pub async fn list(store: &Store, caller: &Caller, before: Option<i64>) -> Result<Vec<AuditEntry>> {
    caller.require_sign_in()?;
    let query = format!(
        "SELECT id, at, action, namespace, subject, reason,
                (SELECT name FROM actors WHERE id = actor_id) AS actor
         FROM audit
         WHERE id < $1 AND {is_own}
         ORDER BY id DESC
         LIMIT $2",
        is_own = caller.has_in("namespace", Role::Owner),
    );
    let query = sql!(query, before.unwrap_or(i64::MAX), PAGE);
    let rows: Vec<EntryRow> = store.db.read().await?.all(query).await?;
    Ok(rows.into_iter().map(AuditEntry::from).collect())
}

impl From<EntryRow> for AuditEntry {
    fn from(row: EntryRow) -> Self {
        Self {
            id: row.id,
            at: row.at,
            actor: row.actor,
            action: row.action,
            namespace: row.namespace,
            subject: row.subject,
            reason: row.reason,
        }
    }
}
