//! How a run ends, and when its source is next looked at.

use std::time::Duration;

use headwater_core::Time;
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{Fault, FaultKind};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;

use super::{Held, Hold};
use crate::backlog::Backlogs;
use crate::backoff::{self, DAY};
use crate::package::{Package, State};
use crate::settings::Settings;
use crate::source::Lead;
use crate::{Hub, gate};

impl Hub {
    /// The worker has reported all that it was admitted for.
    pub async fn complete(&self, run: i64) -> Result<()> {
        let mut held = self.hold(run).await?;
        if held.run.pinned.is_none() || held.run.pinned != held.source.listed_commit {
            return Err(ErrorKind::Conflict.error(format!("run {run} has not listed its commit")));
        }
        held.complete().await?;
        self.release(held).await
    }

    pub async fn fail(&self, run: i64, fault: &Fault) -> Result<()> {
        let mut held = self.hold(run).await?;
        held.fail(fault).await?;
        self.release(held).await
    }
}

impl Held {
    pub(super) fn end(&mut self, status: RunStatus, reason: Option<String>) {
        (self.run.status, self.run.reason, self.run.finished_at) = (status, reason, Some(self.now));
        self.task.run_id = None;
    }

    async fn complete(&mut self) -> Result<()> {
        super::end_admissions(&mut self.tx, self.source.id).await?;
        // A retry under an unread subtree was not tried. It must still move on, or it is due for ever.
        let left = "SELECT * FROM packages WHERE source_id = $1
                    AND (state IN ('wanted', 'blocked') OR (state = 'retry' AND retry_at < $2 AND $3)) ORDER BY path";
        let left: Vec<Package> = self
            .tx
            .all(sql!(
                left,
                self.source.id,
                self.now,
                !self.source.unread.is_empty()
            ))
            .await?;
        let (blocked, mut left): (Vec<_>, Vec<_>) = left
            .into_iter()
            .partition(|package| package.state == State::Blocked);
        match self.run.held_back.filter(|_| !left.is_empty()) {
            Some(Hold::Pause) => self.pause(),
            Some(Hold::Backlog) => {
                let closure = Backlogs::if_any_is_closed(&mut self.tx, self.now)
                    .await?
                    .and_then(|all| all.closure(&self.source.namespace));
                self.wait_for_backlog(closure.as_deref().unwrap_or("waiting for its turn"))
                    .await?;
            }
            None => {
                for package in &mut left {
                    package.attempts = package.attempts.max(1);
                    package.retry("the run ended without collecting it".into(), self.now);
                }
                self.tx.save(&left).await?;
                match blocked.first() {
                    Some(first) => {
                        self.block(format!(
                            "{}: {}",
                            first.path,
                            first.reason.as_deref().unwrap_or_default()
                        ))
                        .await?
                    }
                    None => self.finish().await?,
                }
            }
        }
        Ok(())
    }

    /// All that could be done at this commit is done.
    pub(super) async fn finish(&mut self) -> Result<()> {
        let is_incomplete = !self.source.unread.is_empty();
        let reason =
            is_incomplete.then(|| format!("could not list `{}`", self.source.unread.join("`, `")));
        let attempts = if is_incomplete {
            self.task.attempts.saturating_add(1)
        } else {
            0
        };
        self.answer(is_incomplete.then(|| backoff::after(attempts)), reason)
            .await?;
        (self.task.attempts, self.task.needs_room) = (attempts, None);
        // If a package of it validates, the intake makes it a source.
        self.source.lead = self.source.lead.map(|_| Lead::Examined);
        Ok(())
    }

    /// The source was readable. Looks again after `wait`, or else its class's period.
    pub(super) async fn answer(
        &mut self,
        wait: Option<Duration>,
        reason: Option<String>,
    ) -> Result<()> {
        let period = Settings::load(&mut self.tx)
            .await?
            .period_of(self.source.work());
        (self.source.unreadable_since, self.source.unreachable) = (None, false);
        let task = &mut self.task;
        (task.fault, task.waiting_in, task.reason) = (None, None, reason.clone());
        if let Some(ticket) = self.run.answers {
            task.answered = task.answered.max(ticket);
            if task.answered == task.requested {
                task.check_at = self.now + wait.unwrap_or(period);
            }
        }
        self.end(RunStatus::Finished, reason);
        Ok(())
    }

    pub(super) async fn wait_for_backlog(&mut self, closure: &str) -> Result<()> {
        self.answer(None, Some(format!("update found, {closure}")))
            .await?;
        (self.task.waiting_in, self.run.status) =
            (Some(self.source.namespace.clone()), RunStatus::Deferred);
        Ok(())
    }

    /// Nothing more is tried until the commit, the rules or the room change.
    pub(super) async fn block(&mut self, reason: String) -> Result<()> {
        let has_retries = self.has_retries().await?;
        self.task.attempts = if has_retries {
            self.task.attempts.saturating_add(1)
        } else {
            0
        };
        self.answer(
            has_retries.then(|| backoff::after(self.task.attempts)),
            Some(reason),
        )
        .await?;
        (self.task.fault, self.task.blocked_on) =
            (Some(FaultKind::Capacity), Some(self.run.subject()));
        self.task.needs_room = self
            .task
            .needs_room
            .max(Some(self.run.room.saturating_add(1)));
        (self.source.lead, self.run.status) = (
            self.source.lead.map(|_| Lead::Examined),
            RunStatus::Deferred,
        );
        Ok(())
    }

    /// Whether packages of the pinned commit have met a fault, and may yet arrive.
    pub(super) async fn has_retries(&mut self) -> Result<bool> {
        let any = sql!(
            "SELECT COUNT(*) > 0 FROM packages WHERE source_id = $1 AND state IN ('retry', 'wanted')",
            self.source.id
        );
        Ok(self.source.listed_commit == self.run.pinned && self.tx.one(any).await?)
    }

    /// The task stays due, and keeps this run as the place to go on from.
    pub(super) fn pause(&mut self) {
        self.end(RunStatus::Interrupted, Some(gate::PAUSED.into()));
        (self.task.run_id, self.task.due_at) = (Some(self.run.id), Some(self.now));
    }

    pub(super) async fn fail(&mut self, fault: &Fault) -> Result<()> {
        super::end_admissions(&mut self.tx, self.source.id).await?;
        self.task.attempts = self.task.attempts.saturating_add(1);
        let later = self.now + backoff::after(self.task.attempts);
        // A host's clock may be wrong, either way.
        let allowed_at = fault
            .retry_at
            .filter(|at| *at > self.now)
            .unwrap_or(later)
            .min(self.now + DAY);
        self.task.check_at = match fault.kind {
            FaultKind::Capacity => return self.block(fault.reason.clone()).await,
            // It stays due, for a worker with another token. The gate keeps this one's workers away.
            FaultKind::RateLimited
                if fault.bucket.as_deref() == self.source.work().bucket()
                    && fault.bucket.is_some() =>
            {
                self.now
            }
            _ if fault.bucket.is_some() => allowed_at,
            FaultKind::RateLimited => allowed_at,
            FaultKind::Unreadable | FaultKind::NeedsAttention if self.source.lead.is_some() => {
                self.source.lead = Some(Lead::Examined);
                self.now + Settings::load(&mut self.tx).await?.lead_period
            }
            FaultKind::Unreadable => self.next_look(),
            FaultKind::Passing | FaultKind::NeedsAttention => later,
        };
        (self.task.answered, self.task.waiting_in) = (self.task.requested, None);
        (self.task.fault, self.task.reason) = (Some(fault.kind), Some(fault.reason.clone()));
        if let Some(bucket) = &fault.bucket {
            gate::hold(
                &mut self.tx,
                &self.run.pool,
                bucket,
                allowed_at,
                &fault.reason,
                self.now,
            )
            .await?;
            // The limit is the token's, not the task's.
            self.task.fault = self
                .task
                .fault
                .filter(|kind| *kind != FaultKind::RateLimited)
                .or(Some(FaultKind::Passing));
        }
        let status = if fault.kind == FaultKind::RateLimited {
            RunStatus::Deferred
        } else {
            RunStatus::Failed
        };
        self.end(status, Some(fault.reason.clone()));
        Ok(())
    }

    /// After a day, then after three more; if it is still unreadable it is unreachable, and is tried weekly.
    fn next_look(&mut self) -> Time {
        let since = *self.source.unreadable_since.get_or_insert(self.now);
        self.source.unreachable = self.now >= since + 4 * DAY;
        [since + DAY, since + 4 * DAY]
            .into_iter()
            .find(|look| *look > self.now)
            .unwrap_or(self.now + 7 * DAY)
    }
}
