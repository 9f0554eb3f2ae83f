//! Clears away what nothing refers to any more.

use std::collections::HashSet;
use std::time::UNIX_EPOCH;

use headwater_core::{Time, blocking};
use headwater_protocol::Result;
use headwater_store::sql;

use crate::Hub;
use crate::backoff::{DAY, HOUR};
use crate::settings::Settings;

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
        // The last one stays, to show when a worker was last seen.
        let silent =
            "DELETE FROM workers WHERE seen_at < $1 AND seen_at < (SELECT MAX(seen_at) FROM workers)";
        tx.execute(sql!(silent, long_ago)).await?;
        let expired = "DELETE FROM runs WHERE finished_at < $1 AND NOT unconfirmed
                       AND NOT EXISTS (SELECT 1 FROM tasks WHERE source_id = runs.source_id AND run_id = runs.id)";
        let retention = Settings::load(&mut tx).await?.run_retention;
        tx.execute(sql!(expired, self.store.clock.now().before(retention))).await?;
        tx.execute(sql!("DELETE FROM syncs WHERE started_at < $1", long_ago.before(6 * DAY))).await?;
        tx.commit().await?;
        self.store
            .objects
            .discard(old.into_iter().map(|(name, _)| name).filter(|name| !named.contains(name)).collect())
            .await;
        headwater_catalogue::Catalogue::new(self.store.clone()).update_search().await
    }
}
