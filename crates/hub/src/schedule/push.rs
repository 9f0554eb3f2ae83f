//! GitHub's word that a repository has changed. It is only a hint: the head is read again.

use headwater_protocol::Result;
use headwater_store::{Store, sql};
use headwater_upstream::github::Github;

use crate::sources::locked::LockedSource;
use crate::sources::repository::github_identity;

/// Makes every source and lead with this repository id due, and says how many there are.
pub async fn make_due(store: &Store, github: &Github, repository: u64) -> Result<usize> {
    let query = "SELECT id FROM sources WHERE identity = $1 AND state = 'enabled'";
    let query = sql!(query, github_identity(github, repository));
    let sources: Vec<i64> = store.db.read().await?.all(query).await?;
    for &id in &sources {
        let mut tx = store.db.begin().await?;
        let mut source = LockedSource::lock(&mut tx, id).await?;
        source.task.request(tx.now());
        source.save(&mut tx).await?;
        tx.commit().await?;
    }
    Ok(sources.len())
}
