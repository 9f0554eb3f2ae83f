use headwater_protocol::Result;
use headwater_protocol::work::{FaultKind, Next, Pin};
use headwater_store::sql;

use crate::Hub;
use crate::source::Kind;

impl Hub {
    /// Fixes the commit that the rest of the run reads. If there is nothing to do there, the run ends.
    pub async fn pin(&self, run: i64, pin: &Pin) -> Result<Next> {
        let mut held = self.hold(run).await?;
        if pin.number <= held.run.pins {
            return Ok(Next::Continue);
        }
        // A work tree changes branch all the time, and another branch's tree would look like deletions.
        if held.source.kind == Kind::Local
            && held.source.listed_commit.is_some()
            && pin.branch != held.source.branch
        {
            let shown = |head: &Option<_>| {
                head.as_ref().map_or("a detached head".into(), |b| format!("the branch `{b}`"))
            };
            let reason = format!(
                "it follows {}, but {} is checked out; switch back, or run \
                 `headwater source rescan --adopt {}` to follow that",
                shown(&held.source.branch),
                shown(&pin.branch),
                held.source.id,
            );
            held.fail(&FaultKind::NeedsAttention.fault(reason)).await?;
            return self.release(held).await.map(|()| Next::Stop);
        }
        (held.run.pins, held.run.pinned) = (pin.number, Some(pin.commit));
        super::end_admissions(&mut held.tx, held.source.id).await?;
        let source = &mut held.source;
        (source.branch, source.note) = (pin.branch.clone(), pin.note.clone());
        source.root_commit = source.root_commit.or(pin.root_commit);

        let left = "SELECT COUNT(*) FROM packages WHERE source_id = $1 AND state IN ('wanted', 'retry')";
        let is_idle = source.listed_commit == Some(pin.commit)
            && source.listed_under == Some(held.run.rules_hash())
            && source.unread.is_empty()
            && held.tx.one::<u64>(sql!(left, source.id)).await? == 0;
        if is_idle {
            held.complete().await?;
        }
        self.release(held).await?;
        Ok(if is_idle { Next::Stop } else { Next::Continue })
    }
}
