//! How a run ends, and when its source is next looked at.

use headwater_core::Time;
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{Fault, FaultKind};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;

use super::Held;
use crate::Hub;
use crate::backoff::{self, DAY};
use crate::package::Package;
use crate::settings::Settings;

impl Hub {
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

    pub(super) async fn complete(&mut self) -> Result<()> {
        let left = "SELECT * FROM packages WHERE source_id = $1
                    AND (state IN ('wanted', 'admitted') OR (state = 'retry' AND retry_at < $2 AND $3))";
        // A retry under an unread subtree was not tried. It must still move on, or it is due for ever.
        let is_incomplete = !self.source.unread.is_empty();
        let mut left: Vec<Package> = self.tx.all(sql!(left, self.source.id, self.now, is_incomplete)).await?;
        for package in &mut left {
            package.attempts = package.attempts.max(1);
            package.retry("the run ended without collecting it".into(), self.now);
        }
        self.tx.save(&left).await?;

        let period = Settings::load(&mut self.tx).await?.period;
        (self.source.unreadable_since, self.source.unreachable) = (None, false);
        let task = &mut self.task;
        (task.fault, task.reason) = (None, None);
        task.attempts = if is_incomplete { task.attempts.saturating_add(1) } else { 0 };
        if is_incomplete {
            task.reason = Some(format!("could not list `{}`", self.source.unread.join("`, `")));
        }
        if let Some(ticket) = self.run.answers {
            task.answered = task.answered.max(ticket);
            if task.answered == task.requested {
                task.check_at = self.now + if is_incomplete { backoff::after(task.attempts) } else { period };
            }
        }
        self.end(RunStatus::Finished, self.task.reason.clone());
        Ok(())
    }

    pub(super) async fn fail(&mut self, fault: &Fault) -> Result<()> {
        super::end_admissions(&mut self.tx, self.source.id).await?;
        self.task.attempts = self.task.attempts.saturating_add(1);
        let later = self.now + backoff::after(self.task.attempts);
        self.task.check_at = match fault.kind {
            // A host's clock may be wrong, either way.
            FaultKind::RateLimited => {
                fault.retry_at.filter(|at| *at > self.now).unwrap_or(later).min(self.now + DAY)
            }
            FaultKind::Unreadable => self.next_look(),
            FaultKind::Passing | FaultKind::NeedsAttention => later,
        };
        self.task.answered = self.task.requested;
        (self.task.fault, self.task.reason) = (Some(fault.kind), Some(fault.reason.clone()));
        self.end(RunStatus::Failed, Some(fault.reason.clone()));
        Ok(())
    }

    /// After a day, then after three more; if it is still unreadable it is unreachable, and is tried weekly.
    fn next_look(&mut self) -> Time {
        let since = *self.source.unreadable_since.get_or_insert(self.now);
        self.source.unreachable = self.now >= since + 4 * DAY;
        [since + DAY, since + 4 * DAY].into_iter().find(|look| *look > self.now).unwrap_or(self.now + 7 * DAY)
    }
}
