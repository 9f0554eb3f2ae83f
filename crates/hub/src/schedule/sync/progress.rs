//! Waiting for a sync.

use std::time::Duration;

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::SyncProgress;
use headwater_store::Store;
use tokio::time::Instant;

use super::standing;
use crate::operations::health::{Loop, LoopHealth};
use crate::waiting::{SECOND, long_poll};

const POLL: Duration = Duration::from_millis(100);

/// Waits a while for the progress to differ from what the caller has `seen`.
pub async fn progress(
    store: &Store,
    health: &LoopHealth,
    caller: &Caller,
    sync: &str,
    seen: Option<SyncProgress>,
) -> Result<SyncProgress> {
    let look = || async {
        let began = Instant::now();
        let progress = measure(store, health, caller, sync).await?;
        // Watching a large sync must not take the time that the sync needs.
        if progress.active > 1 {
            tokio::time::sleep((began.elapsed() * 10).min(SECOND)).await;
        }
        Ok((seen != Some(progress)).then_some(progress))
    };
    let changed = long_poll(store, POLL, look).await?;
    Ok(changed.or(seen).unwrap_or_default())
}

async fn measure(
    store: &Store,
    health: &LoopHealth,
    caller: &Caller,
    sync: &str,
) -> Result<SyncProgress> {
    let mut progress = SyncProgress::default();
    for source in standing::all(&mut store.db.read().await?, caller, sync).await? {
        // Nobody should wait for ever on a loop that is not working.
        if source.unverified > 0 {
            health.require(Loop::Intake)?;
        }
        if source.awaits_policy {
            health.require(Loop::Jobs)?;
        }
        if source.is_active() {
            progress.active += 1;
        } else if source.needs_a_worker() {
            progress.stalled += 1;
        }
        progress.packages_done += source.done;
        progress.packages_left += source.uncollected + source.unverified;
    }
    Ok(progress)
}
