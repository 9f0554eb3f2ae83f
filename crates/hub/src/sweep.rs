//! Clears away what nothing refers to any more. Any number of hubs may do it at once.

use std::collections::HashSet;

use bytesize::ByteSize;
use headwater_catalogue::Catalogue;
use headwater_protocol::Result;
use headwater_store::sql;

use crate::Hub;
use crate::backoff::{DAY, MINUTE};
use crate::settings::Settings;

impl Hub {
    pub async fn run_sweeper(self) {
        loop {
            if let Err(error) = self.sweep().await {
                tracing::error!("cleaning up failed: {error}");
            }
            tokio::time::sleep(5 * MINUTE).await;
        }
    }

    pub async fn sweep(&self) -> Result<()> {
        let settings = Settings::load(&mut self.store.db.read().await?).await?;
        let (staging_bytes, now) = (self.sweep_staging(&settings).await?, self.store.clock.now());
        if staging_bytes > settings.staging_alarm {
            tracing::warn!(
                "staging holds {}, which is over `staging.alarm`",
                ByteSize(staging_bytes)
            );
        }
        let mut tx = self.store.db.begin().await?;
        tx.lock_platform().await?;
        tx.execute(sql!(
            "UPDATE platform SET staging_bytes = $1 WHERE staging_bytes <> $1",
            staging_bytes
        ))
        .await?;
        // The last one stays, to show when a worker was last seen.
        tx.execute(sql!(
            "DELETE FROM workers WHERE seen_at < $1 AND seen_at < (SELECT MAX(seen_at) FROM workers)",
            now.before(DAY)
        ))
        .await?;
        let expired = "DELETE FROM runs WHERE finished_at < $1 AND NOT unconfirmed
                       AND NOT EXISTS (SELECT 1 FROM tasks WHERE source_id = runs.source_id AND run_id = runs.id)";
        tx.execute(sql!(expired, now.before(settings.run_retention)))
            .await?;
        tx.execute(sql!(
            "DELETE FROM syncs WHERE started_at < $1",
            now.before(7 * DAY)
        ))
        .await?;
        tx.commit().await?;
        Catalogue::new(self.store.clone()).update_search().await
    }

    /// An upload that a package names stays however old it is. Others go after a day, or at once if
    /// they are too large to be a package. Returns the size of what is left.
    async fn sweep_staging(&self, settings: &Settings) -> Result<u64> {
        let (long_ago, mut staged) = (
            self.store.clock.now().before(DAY),
            self.store.objects.list_staged().await?,
        );
        let is_suspect = |one: &headwater_store::Staged| {
            one.written_at < long_ago || one.size > settings.limits.packed_size()
        };
        let named = sql!("SELECT upload_id FROM packages WHERE upload_id IN ({rows})");
        let named = named.list(
            staged
                .iter()
                .filter(|one| is_suspect(one))
                .map(|one| &one.name),
        );
        let named: HashSet<String> = self
            .store
            .db
            .read()
            .await?
            .all(named)
            .await?
            .into_iter()
            .collect();
        let orphans = staged
            .extract_if(.., |one| is_suspect(one) && !named.contains(&one.name))
            .map(|one| one.name)
            .collect();
        self.store.objects.discard(orphans).await;
        Ok(staged.iter().map(|one| one.size).sum())
    }
}
