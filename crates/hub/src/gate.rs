//! What holds work back, and for whom: the pause, GitHub's quotas, and who is there to do it.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::work::{ANONYMOUS, Quota, WorkerInfo};
use headwater_store::{Connection, Tx, row, sql};

use crate::backoff::DAY;
use crate::lane::{Lane, Work};

pub(crate) const PAUSED: &str = "the platform's collecting is paused";

pub(crate) struct Gate {
    pub paused: bool,
    /// Only those that are held now.
    quotas: Vec<Quota>,
}

/// Why due work is not being done.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Obstacle {
    pub kind: &'static str,
    pub reason: String,
    pub until: Option<Time>,
}

impl Gate {
    pub async fn load(db: &mut Connection, now: Time) -> Result<Self> {
        let quotas = db
            .all(sql!("SELECT * FROM quotas WHERE held_until > $1", now))
            .await?;
        Ok(Self {
            paused: db.one(sql!("SELECT paused FROM platform")).await?,
            quotas,
        })
    }

    pub fn hold_on(&self, pool: &str, bucket: &str) -> Option<Obstacle> {
        let quota = self
            .quotas
            .iter()
            .find(|quota| quota.pool == pool && quota.bucket == bucket)?;
        let reason = format!(
            "GitHub's {bucket} quota is held: {}",
            quota.reason.as_deref().unwrap_or("it is used up")
        );
        Some(Obstacle {
            kind: "quota",
            reason,
            until: quota.held_until,
        })
    }

    pub fn can_batch(&self, worker: &WorkerInfo) -> bool {
        worker.pool != ANONYMOUS && self.hold_on(&worker.pool, "graphql").is_none()
    }

    /// `None` if one of these workers can take work from the lane.
    pub fn obstacle(&self, lane: Lane, workers: &[WorkerInfo]) -> Option<Obstacle> {
        let without_end = |reason: &str| {
            Some(Obstacle {
                kind: if reason == PAUSED {
                    "paused"
                } else {
                    "no_worker"
                },
                reason: reason.into(),
                until: None,
            })
        };
        if self.paused && lane.is_platform {
            return without_end(PAUSED);
        }
        // With no worker, a held quota still says when it is worth starting one.
        let held = self
            .quotas
            .iter()
            .find(|quota| workers.is_empty() && Some(&quota.bucket[..]) == lane.work.bucket());
        if let Some(quota) = held {
            return self.hold_on(&quota.pool, &quota.bucket);
        }
        let suited = workers.iter().filter(|worker| lane.work.suits(worker));
        let holds = suited.map(|worker| self.hold_on(&worker.pool, lane.work.bucket()?));
        holds.min_by_key(|hold| hold.as_ref().map(|hold| hold.until)).unwrap_or_else(|| match lane.work {
            Work::CodeSearchRule if !workers.is_empty() => {
                without_end("code search needs a worker with GITHUB_TOKEN")
            }
            _ => without_end(
                "no worker that can read it is running; start `headwater worker`, or run `headwater sync`",
            ),
        })
    }
}

pub(crate) async fn hold(
    tx: &mut Tx,
    pool: &str,
    bucket: &str,
    until: Time,
    reason: &str,
    now: Time,
) -> Result<()> {
    let (pool, bucket, held_until, reason) =
        (pool.into(), bucket.into(), Some(until), Some(reason.into()));
    note_quotas(
        tx,
        &[Quota {
            pool,
            bucket,
            remaining: None,
            allowance: None,
            resets_at: None,
            held_until,
            reason,
        }],
        now,
    )
    .await
}

/// Counters jump about, so a higher reading never lifts a hold. Only time does.
pub(crate) async fn note_quotas(tx: &mut Tx, quotas: &[Quota], now: Time) -> Result<()> {
    let upsert = "INSERT INTO quotas (pool, bucket, remaining, allowance, resets_at, held_until, reason) VALUES {rows}
        ON CONFLICT (pool, bucket) DO UPDATE SET
            remaining = COALESCE(excluded.remaining, quotas.remaining),
            allowance = COALESCE(excluded.allowance, quotas.allowance),
            resets_at = COALESCE(excluded.resets_at, quotas.resets_at),
            reason = COALESCE(excluded.reason, CASE WHEN excluded.held_until > quotas.held_until THEN NULL ELSE quotas.reason END),
            held_until = CASE WHEN quotas.held_until > excluded.held_until THEN quotas.held_until
                              ELSE COALESCE(excluded.held_until, quotas.held_until) END";
    let rows = quotas.iter().map(
        |Quota {
             pool,
             bucket,
             remaining,
             allowance,
             resets_at,
             held_until,
             reason,
         }| {
            let held_until = held_until
                .or(resets_at.filter(|_| *remaining == Some(0)))
                .map(|until| until.min(now + DAY));
            row![
                pool, bucket, remaining, allowance, resets_at, held_until, reason
            ]
        },
    );
    let upsert = sql!(upsert).rows(rows);
    Ok(tx.execute(upsert).await?)
}
