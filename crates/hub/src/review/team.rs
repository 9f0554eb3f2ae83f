//! A team's items, blocks and policy, when its name changes.

use headwater_access::team_names::Move;
use headwater_protocol::Result;
use headwater_store::Tx;

pub(crate) async fn follow(tx: &mut Tx, moving: &Move) -> Result<()> {
    let statements = [
        "UPDATE items SET namespace = $2 WHERE namespace = $1",
        "UPDATE blocks SET namespace = $2 WHERE namespace = $1",
        "UPDATE blocked SET namespace = $2 WHERE namespace = $1",
        "UPDATE policies SET namespace = $2 WHERE namespace = $1",
    ];
    moving.apply(tx, &statements).await
}
