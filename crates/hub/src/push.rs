//! GitHub's word that a repository has changed. It is only a hint: the head is read again.

use headwater_protocol::Result;
use headwater_store::sql;

use crate::Hub;
use crate::source::Source;
use crate::task::Task;

impl Hub {
    /// Makes every source and lead with this repository id due, and says how many there are.
    pub async fn pushed(&self, repository: u64) -> Result<usize> {
        let query = sql!(
            "SELECT id FROM sources WHERE identity = $1 AND state = 'enabled'",
            self.identity(repository)
        );
        let ids: Vec<i64> = self.store.db.read().await?.all(query).await?;
        for &id in &ids {
            let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
            let source = Source::lock(&mut tx, id).await?;
            let mut task = Task::of(&mut tx, id).await?;
            task.request(now);
            task.save(&mut tx, &source, now).await?;
            self.commit(tx).await?;
        }
        Ok(ids.len())
    }
}
