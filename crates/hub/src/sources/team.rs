//! A team's sources, when it is renamed or deleted.

use headwater_access::team_names::Move;
use headwater_protocol::Result;
use headwater_store::{Tx, sql};

/// This waits for whoever is working on one of them, so it comes before what they write.
pub(crate) async fn follow(tx: &mut Tx, moving: &Move) -> Result<()> {
    let statements = ["UPDATE sources SET namespace = $2 WHERE namespace = $1"];
    moving.apply(tx, &statements).await
}

/// A removed source comes back when its repository is added again. Those of a deleted team must not.
pub(crate) async fn forget(tx: &mut Tx, team: &str) -> Result<()> {
    let sources = "UPDATE sources SET identity = NULL WHERE namespace = $1";
    tx.execute(sql!(sources, team)).await?;
    let repositories = "
        UPDATE repositories SET locator = 'deleted:' || source_id, former_locator = NULL
        WHERE source_id IN (SELECT id FROM sources WHERE namespace = $1)";
    Ok(tx.execute(sql!(repositories, team)).await?)
}
