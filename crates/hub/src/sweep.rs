//! Clears away what nothing refers to any more.

use std::collections::HashSet;
use std::time::UNIX_EPOCH;

use headwater_core::{Time, blocking};
use headwater_protocol::Result;
use headwater_store::sql;

use crate::Hub;
use crate::backoff::{DAY, HOUR};

impl Hub {
    pub async fn run_sweeper(self) {
        loop {
            if let Err(error) = self.sweep().await {
                tracing::error!("cleaning up failed: {error}");
            }
            tokio::time::sleep(HOUR).await;
        }
    }

    /// An upload that a package names stays however old it is. Others go after a day.
    pub async fn sweep(&self) -> Result<()> {
        let long_ago = self.store.clock.now().before(DAY);
        let objects = self.store.objects.clone();
        let mut old = blocking(move || objects.list_staged()).await?;
        old.retain(|(_, written)| {
            Time::from_millis(0) + written.duration_since(UNIX_EPOCH).unwrap_or_default() < long_ago
        });

        let mut tx = self.store.db.begin().await?;
        let named = sql!("SELECT upload_id FROM packages WHERE upload_id IN ({rows})");
        let named = named.list(old.iter().map(|(name, _)| name));
        let named: HashSet<String> = tx.all(named).await?.into_iter().collect();
        tx.execute(sql!("DELETE FROM workers WHERE seen_at < $1", long_ago)).await?;
        tx.execute(sql!("DELETE FROM syncs WHERE started_at < $1", long_ago.before(6 * DAY))).await?;
        tx.commit().await?;
        old.iter()
            .filter(|(name, _)| !named.contains(name))
            .for_each(|(name, _)| self.store.objects.discard(name));
        Ok(())
    }
}
