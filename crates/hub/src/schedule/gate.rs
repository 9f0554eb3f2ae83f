//! What keeps due work from being done: the pause, GitHub's quotas, and who is there to do it.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::work::{ANONYMOUS, Quota, WorkerInfo};
use headwater_store::{Connection, sql};

use super::lane::{Lane, Work};
use super::quotas;

pub(crate) const PAUSED: &str = "the platform's collecting is paused";

/// The pause and the quotas, as they stand.
pub(crate) struct Gate {
    pub paused: bool,
    held: Vec<Quota>,
}

/// Why due work is not being done.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Obstacle {
    pub kind: ObstacleKind,
    pub reason: String,
    pub until: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ObstacleKind {
    NoWorker,
    Paused,
    Queued,
    Quota,
}

impl ObstacleKind {
    /// An obstacle with no known end.
    pub fn because(self, reason: &str) -> Obstacle {
        Obstacle {
            kind: self,
            reason: reason.into(),
            until: None,
        }
    }
}

pub(crate) async fn is_paused(db: &mut Connection) -> Result<bool> {
    Ok(db.one(sql!("SELECT paused FROM scheduler")).await?)
}

impl Gate {
    pub async fn load(db: &mut Connection) -> Result<Self> {
        Ok(Self {
            paused: is_paused(db).await?,
            held: quotas::held(db).await?,
        })
    }

    pub fn hold_on(&self, pool: &str, bucket: &str) -> Option<Obstacle> {
        let is_it = |quota: &&Quota| quota.pool == pool && quota.bucket == bucket;
        let quota = self.held.iter().find(is_it)?;
        let why = quota.reason.as_deref().unwrap_or("it is used up");
        Some(Obstacle {
            kind: ObstacleKind::Quota,
            reason: format!("GitHub's {bucket} quota is held: {why}"),
            until: quota.held_until,
        })
    }

    /// Whether the worker can check many heads in one call.
    pub fn can_batch(&self, worker: &WorkerInfo) -> bool {
        worker.pool != ANONYMOUS && self.hold_on(&worker.pool, "graphql").is_none()
    }

    /// `None` if one of these workers can take work from the lane.
    pub fn obstacle(&self, lane: Lane, workers: &[WorkerInfo]) -> Option<Obstacle> {
        if self.paused && lane.is_platform {
            return Some(ObstacleKind::Paused.because(PAUSED));
        }
        let bucket = lane.work.bucket();
        let mut holds = Vec::new();
        for worker in workers.iter().filter(|worker| lane.work.suits(worker)) {
            // One worker that nothing holds back is enough.
            holds.push(self.hold_on(&worker.pool, bucket?)?);
        }
        if workers.is_empty() {
            // A held quota still says when it is worth starting one.
            let needed = self.held.iter().filter(|one| Some(&*one.bucket) == bucket);
            holds.extend(needed.filter_map(|one| self.hold_on(&one.pool, &one.bucket)));
        }
        let no_worker = if lane.work == Work::CodeSearchRule && !workers.is_empty() {
            "code search needs a worker with GITHUB_TOKEN"
        } else {
            "no worker that can read it is running; \
             start `headwater worker`, or run `headwater sync`"
        };
        let first_to_end = holds.into_iter().min_by_key(|hold| hold.until);
        Some(first_to_end.unwrap_or_else(|| ObstacleKind::NoWorker.because(no_worker)))
    }
}
