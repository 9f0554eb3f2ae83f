//! A run that holds its lease.

use headwater_core::git::ObjectId;
use headwater_protocol::api::RunStatus;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::{Tracked, Tx, sql};

use super::run::{self, Run};
use crate::schedule::gate;
use crate::sources::locked::LockedSource;

/// Proof that a run holds its lease, for as long as the transaction lasts.
pub(super) struct LeasedRun<'t> {
    pub tx: &'t mut Tx,
    pub source: LockedSource,
    pub run: Tracked<Run>,
}

impl<'t> LeasedRun<'t> {
    pub async fn lock(tx: &'t mut Tx, run: i64) -> Result<Self> {
        Self::try_lock(tx, run)
            .await?
            .ok_or_else(|| lease_lost(run))
    }

    /// `None` if the lease has ended.
    pub async fn try_lock(tx: &'t mut Tx, id: i64) -> Result<Option<Self>> {
        let query = sql!("SELECT source_id FROM runs WHERE id = $1", id);
        let source: Option<i64> = tx.optional(query).await?;
        let Some(source) = LockedSource::lock_all(tx, source.as_slice()).await?.pop() else {
            return Ok(None);
        };
        // The run is read only now, as whoever had the lock may have changed it.
        let Some(run) = run::get(tx, id).await? else {
            return Ok(None);
        };
        let has_time_left = source.task.due_at > Some(tx.now());
        let is_leased = run.status == RunStatus::Running && has_time_left;
        Ok(is_leased.then(|| Self {
            tx,
            source,
            run: Tracked::stored(run),
        }))
    }

    pub async fn save(mut self) -> Result<()> {
        run::save(self.tx, &mut self.run).await?;
        self.source.save(self.tx).await
    }

    /// What was read at one commit says nothing about another.
    pub fn require_pinned(&self, commit: ObjectId) -> Result<()> {
        if self.run.pinned != Some(commit) {
            let message = format!("run {} has not pinned {commit}", self.run.id);
            return Err(ErrorKind::Conflict.error(message));
        }
        Ok(())
    }

    /// Every call that would let the worker fetch more asks this first.
    pub async fn is_paused(&mut self) -> Result<bool> {
        Ok(self.source.task.is_platform && gate::is_paused(self.tx).await?)
    }
}

pub(super) fn lease_lost(run: i64) -> Error {
    ErrorKind::LeaseLost.error(format!("the lease of run {run} has ended"))
}
