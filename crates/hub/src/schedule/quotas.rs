//! What GitHub allows each token, and until when it is held back.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::work::Quota;
use headwater_store::{Connection, Tx, row, sql};
use serde::Deserialize;

use crate::waiting::DAY;

/// No host is believed that asks for a longer wait.
const LONGEST_HOLD: std::time::Duration = DAY;

#[derive(Deserialize)]
struct QuotaRow {
    pool: String,
    bucket: String,
    remaining: Option<u64>,
    allowance: Option<u64>,
    resets_at: Option<Time>,
    held_until: Option<Time>,
    reason: Option<String>,
}

/// Those that no work may draw on just now.
pub(crate) async fn held(db: &mut Connection) -> Result<Vec<Quota>> {
    let query = sql!("SELECT * FROM quotas WHERE held_until > $1", db.now());
    let rows: Vec<QuotaRow> = db.all(query).await?;
    Ok(rows.into_iter().map(Quota::from).collect())
}

/// Those whose last reading still says something.
pub(crate) async fn current(db: &mut Connection) -> Result<Vec<Quota>> {
    let query = "
        SELECT * FROM quotas WHERE resets_at > $1 OR held_until > $1 ORDER BY pool, bucket";
    let query = sql!(query, db.now());
    let rows: Vec<QuotaRow> = db.all(query).await?;
    Ok(rows.into_iter().map(Quota::from).collect())
}

pub(crate) async fn hold(
    tx: &mut Tx,
    pool: &str,
    bucket: &str,
    until: Time,
    reason: &str,
) -> Result<()> {
    let quota = Quota {
        pool: pool.into(),
        bucket: bucket.into(),
        remaining: None,
        allowance: None,
        resets_at: None,
        held_until: Some(until),
        reason: Some(reason.into()),
    };
    record(tx, &[quota]).await
}

/// Counters jump about, so a higher reading never lifts a hold. Only time does.
pub(crate) async fn record(tx: &mut Tx, quotas: &[Quota]) -> Result<()> {
    let upsert = "
        INSERT INTO quotas (pool, bucket, remaining, allowance, resets_at, held_until, reason)
        VALUES {rows}
        ON CONFLICT (pool, bucket) DO UPDATE SET
            remaining = COALESCE(excluded.remaining, quotas.remaining),
            allowance = COALESCE(excluded.allowance, quotas.allowance),
            resets_at = COALESCE(excluded.resets_at, quotas.resets_at),
            reason = COALESCE(
                excluded.reason,
                CASE WHEN excluded.held_until > quotas.held_until THEN NULL ELSE quotas.reason END
            ),
            held_until = CASE
                WHEN quotas.held_until > excluded.held_until THEN quotas.held_until
                ELSE COALESCE(excluded.held_until, quotas.held_until)
            END";
    let latest = tx.now() + LONGEST_HOLD;
    let rows = quotas.iter().map(|quota| {
        let used_up_until = quota.resets_at.filter(|_| quota.remaining == Some(0));
        let held_until = quota.held_until.or(used_up_until);
        row![
            quota.pool,
            quota.bucket,
            quota.remaining,
            quota.allowance,
            quota.resets_at,
            held_until.map(|until| until.min(latest)),
            quota.reason,
        ]
    });
    Ok(tx.execute(sql!(upsert).rows(rows)).await?)
}

/// Forgets holds that only a clock which was ahead can have set.
pub(crate) async fn undo_clock_skew(tx: &mut Tx) -> Result<()> {
    let latest = tx.now() + 2 * LONGEST_HOLD;
    let delete = sql!("DELETE FROM quotas WHERE held_until > $1", latest);
    Ok(tx.execute(delete).await?)
}

impl From<QuotaRow> for Quota {
    fn from(row: QuotaRow) -> Self {
        Self {
            pool: row.pool,
            bucket: row.bucket,
            remaining: row.remaining,
            allowance: row.allowance,
            resets_at: row.resets_at,
            held_until: row.held_until,
            reason: row.reason,
        }
    }
}
