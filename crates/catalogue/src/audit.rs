//! Who decided what, when and why. Entries commit with the change that they record, and never expire.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{AuditEntry, Role};
use headwater_store::{Tx, row, sql};

use crate::{Caller, Catalogue};

const PAGE: i64 = 200;

pub struct Event<'a> {
    pub action: &'a str,
    pub namespace: Option<&'a str>,
    pub subject: String,
    pub reason: Option<&'a str>,
}

pub async fn record(tx: &mut Tx, caller: &Caller, now: Time, events: &[Event<'_>]) -> Result<()> {
    let actor = caller.name.as_deref().unwrap_or("anonymous");
    let rows = events.iter().map(|event| {
        row![
            now,
            actor,
            event.action,
            event.namespace,
            event.subject,
            event.reason
        ]
    });
    let insert =
        sql!("INSERT INTO audit (at, actor, action, namespace, subject, reason) VALUES {rows}")
            .rows(rows);
    Ok(tx.execute(insert).await?)
}

impl Catalogue {
    /// The newest entries before the one with id `before`. An owner sees those of the team.
    pub async fn audit(&self, caller: &Caller, before: Option<i64>) -> Result<Vec<AuditEntry>> {
        caller.require_sign_in()?;
        let text = format!(
            "SELECT * FROM audit WHERE id < $1 AND {} ORDER BY id DESC LIMIT $2",
            caller.has_in("namespace", Role::Owner)
        );
        Ok(self
            .store
            .db
            .read()
            .await?
            .all(sql!(text, before.unwrap_or(i64::MAX), PAGE))
            .await?)
    }
}
