//! What comes to light about a version after it was published.
//!
//! An alert unpublishes nothing. It is open until a reviewer clears it, for as long as its version
//! is on offer and any block that raised it stands.

use std::collections::HashSet;

use headwater_access::Caller;
use headwater_access::audit::{self, Event};
use headwater_core::Time;
use headwater_protocol::api::{Alert, AlertKind, ClearAlerts, Role};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Connection, Store, Tx, platform, row, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::decisions::Decider;
use crate::catalogue::visible::IS_OFFERED;
use crate::jobs::news::{self, Topic, inert};

/// The newest are listed. Clearing them shows the rest.
const MOST_LISTED: u32 = 500;

/// An alert that is about to be raised.
pub(super) struct NewAlert {
    pub item: i64,
    /// The block that it is near. Without one, it is about a finding.
    pub block: Option<i64>,
    pub message: String,
}

#[derive(Deserialize)]
struct AlertRow {
    id: i64,
    at: Time,
    item_id: i64,
    block_id: Option<i64>,
    message: String,
    namespace: String,
    skill: String,
    cleared: bool,
}

/// SQL for the rows of alerts `a`, each named by its item's newest version. Go on with `AND`.
const ALERTS: &str = "
    SELECT a.id, a.at, a.item_id, a.block_id, a.message, a.cleared, k.namespace,
           '@' || k.namespace || '/' || k.slug || '@' || v.version AS skill
    FROM alerts a
    CROSS JOIN versions v
    CROSS JOIN skills k
    WHERE v.item_id = a.item_id AND k.id = v.skill_id
      AND v.number = (SELECT MAX(number) FROM versions WHERE item_id = a.item_id)";

fn open_sql(caller: &Caller) -> String {
    format!(
        "{ALERTS} AND NOT a.cleared AND {IS_OFFERED} AND {is_own}
         AND (a.block_id IS NULL OR EXISTS (SELECT 1 FROM blocked WHERE block_id = a.block_id))",
        is_own = caller.has_in("k.namespace", Role::Reviewer),
    )
}

/// The open ones in the teams that the caller reviews for, the newest first.
pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<Alert>> {
    caller.require_sign_in()?;
    let query = format!("{} ORDER BY a.id DESC LIMIT $1", open_sql(caller));
    let rows: Vec<AlertRow> = store.db.read().await?.all(sql!(query, MOST_LISTED)).await?;
    Ok(rows.into_iter().map(Alert::from).collect())
}

pub async fn count(store: &Store, caller: &Caller) -> Result<u64> {
    let query = format!("SELECT COUNT(*) FROM ({}) listed", open_sql(caller));
    Ok(store.db.read().await?.one(sql!(query)).await?)
}

/// Clears all of them or none, and returns those that were not cleared before.
pub async fn clear(store: &Store, caller: &Caller, request: &ClearAlerts) -> Result<Vec<Alert>> {
    let by = Decider::new(caller, &request.reason)?;
    let mut tx = platform::begin(&store.db).await?;
    let mut rows = with_ids(&mut tx, &request.ids).await?;
    for id in &request.ids {
        let absent = || {
            let error = ErrorKind::NotFound.error(format!("there is no alert {id}"));
            error.next_step(NextStep::ListAlerts)
        };
        let row = rows.iter().find(|row| row.id == *id).ok_or_else(absent)?;
        caller.require_on(&row.namespace, Role::Reviewer, absent)?;
    }
    rows.retain(|row| !row.cleared);
    let update = sql!("UPDATE alerts SET cleared = TRUE WHERE id IN ({rows})");
    tx.execute(update.list(rows.iter().map(|row| row.id)))
        .await?;
    let events = rows.iter().map(|row| {
        Event::new("alert.clear", format!("alert {}, {}", row.id, row.skill))
            .in_namespace(&*row.namespace)
            .because(by.reason)
    });
    audit::record_all(&mut tx, by.actor, &events.collect_vec()).await?;
    tx.commit().await?;
    Ok(rows.into_iter().map(Alert::from).collect())
}

/// One block raises one alert for an item, however often it is compared.
pub(super) async fn raise(tx: &mut Tx, mut alerts: Vec<NewAlert>) -> Result<()> {
    #[derive(Deserialize)]
    struct Earlier {
        item_id: i64,
        block_id: i64,
    }
    let earlier = "
        SELECT item_id, block_id FROM alerts WHERE item_id IN ({rows}) AND block_id IS NOT NULL";
    let earlier = sql!(earlier).list(alerts.iter().map(|one| one.item));
    let earlier = tx.all::<Earlier>(earlier).await?.into_iter();
    let earlier: HashSet<_> = earlier
        .map(|one| (one.item_id, Some(one.block_id)))
        .collect();
    alerts.retain(|one| !earlier.contains(&(one.item, one.block)));

    let now = tx.now();
    let insert = "INSERT INTO alerts (item_id, block_id, message, at) VALUES {rows} RETURNING id";
    let rows = alerts
        .iter()
        .map(|one| row![one.item, one.block, one.message, now]);
    let ids: Vec<i64> = tx.all(sql!(insert).rows(rows)).await?;
    let raised = with_ids(tx, &ids).await?;
    let lines = raised
        .iter()
        .map(|one| format!("{} {}", inert(&one.skill), inert(&one.message)));
    news::add(tx, Topic::Alerts, &lines.collect_vec()).await
}

async fn with_ids(db: &mut Connection, ids: &[i64]) -> Result<Vec<AlertRow>> {
    let query = format!("{ALERTS} AND a.id IN ({{rows}}) ORDER BY a.id");
    Ok(db.all(sql!(query).list(ids.iter().unique())).await?)
}

impl From<AlertRow> for Alert {
    fn from(row: AlertRow) -> Self {
        Self {
            id: row.id,
            at: row.at,
            kind: match row.block_id {
                Some(_) => AlertKind::NearBlocked,
                None => AlertKind::NewFinding,
            },
            skill: row.skill,
            item: row.item_id,
            message: row.message,
        }
    }
}
