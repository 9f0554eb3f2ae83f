use headwater_protocol::Result;
use headwater_protocol::work::{Checked, FaultKind, Next, Pin};
use headwater_store::sql;

use super::Held;
use crate::Hub;
use crate::backlog::Backlogs;
use crate::source::Kind;

impl Hub {
    /// Fixes the commit that the rest of the run reads. If there is nothing to do there, the run ends.
    pub async fn pin(&self, run: i64, pin: &Pin) -> Result<Next> {
        let mut held = self.hold(run).await?;
        let next = held.pin(pin).await?;
        self.release(held).await.map(|()| next)
    }

    /// Identifies and pins many runs at once, and returns those that have something to collect.
    pub async fn checked(&self, checks: &[Checked]) -> Result<Vec<i64>> {
        let (mut tx, mut going_on) = (self.store.db.begin().await?, Vec::new());
        tx.lock_platform().await?;
        for Checked { run, result } in checks {
            tx = match self.hold_in(tx, *run).await? {
                Err(tx) => tx,
                Ok(mut held) => {
                    match result {
                        Ok((seen, pin))
                            if held.source.github_id().is_some_and(|(_, id)| id == seen.id) =>
                        {
                            if self.recognise(&mut held, seen).await? == Next::Continue
                                && held.pin(pin).await? == Next::Continue
                            {
                                going_on.push(*run);
                            }
                        }
                        Ok(_) => {
                            held.fail(
                                &FaultKind::Passing.fault("GitHub answered for another repository"),
                            )
                            .await?
                        }
                        Err(fault) => held.fail(fault).await?,
                    }
                    held.save().await?
                }
            };
        }
        self.commit(tx).await.map(|()| going_on)
    }
}

impl Held {
    async fn pin(&mut self, pin: &Pin) -> Result<Next> {
        if pin.number <= self.run.pins {
            return Ok(Next::Continue);
        }
        // A work tree changes branch all the time, and another branch's tree would look like deletions.
        if self.source.kind == Kind::Local
            && self.source.listed_commit.is_some()
            && pin.branch != self.source.branch
        {
            let shown = |head: &Option<_>| {
                head.as_ref()
                    .map_or("a detached head".into(), |b| format!("the branch `{b}`"))
            };
            let reason = format!(
                "it follows {}, but {} is checked out; switch back, or run `headwater source rescan --adopt {}` to follow that",
                shown(&self.source.branch),
                shown(&pin.branch),
                self.source.id,
            );
            return self
                .fail(&FaultKind::NeedsAttention.fault(reason))
                .await
                .map(|()| Next::Stop);
        }
        if self.run.pinned.replace(pin.commit).is_some() {
            super::end_admissions(&mut self.tx, self.source.id).await?;
        }
        self.run.pins = pin.number;
        (self.source.branch, self.source.note) = (pin.branch.clone(), pin.note.clone());
        self.source.root_commit = self.source.root_commit.or(pin.root_commit);

        let is_still_blocked = self.task.fault == Some(FaultKind::Capacity)
            && self.task.blocked_on == Some(self.run.subject())
            && self.task.needs_room > Some(self.run.room);
        if is_still_blocked && !self.has_retries().await? {
            self.block(self.task.reason.clone().unwrap_or_default())
                .await?;
        } else if self.is_idle().await? {
            self.finish().await?;
        } else if self.is_paused().await? {
            self.run.pinned = None;
            self.pause();
        } else if let Some(reason) = Backlogs::if_any_is_closed(&mut self.tx, self.now)
            .await?
            .and_then(|all| all.closure(&self.source.namespace))
        {
            self.wait_for_backlog(&reason).await?;
        } else {
            self.task.needs_room = None;
            return Ok(Next::Continue);
        }
        Ok(Next::Stop)
    }

    async fn is_idle(&mut self) -> Result<bool> {
        let left = "SELECT COUNT(*) FROM packages WHERE source_id = $1 AND state IN ('wanted', 'retry', 'blocked')";
        Ok(self.source.listed_commit == self.run.pinned
            && self.source.listed_under == Some(self.run.rules_hash())
            && self.source.unread.is_empty()
            && self.tx.one::<u64>(sql!(left, self.source.id)).await? == 0)
    }
}
