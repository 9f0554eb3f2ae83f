//! A team's sources, when its name changes.

use headwater_access::team_names::Move;
use headwater_protocol::Result;
use headwater_store::Tx;

/// This waits for whoever is working on one of them, so it comes before what they write.
pub(crate) async fn follow(tx: &mut Tx, moving: &Move) -> Result<()> {
    let statements = ["UPDATE sources SET namespace = $2 WHERE namespace = $1"];
    moving.apply(tx, &statements).await
}
