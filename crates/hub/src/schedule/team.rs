//! A team's backlog, when its name changes.

use headwater_access::team_names::Move;
use headwater_protocol::Result;
use headwater_store::Tx;

pub(crate) async fn follow(tx: &mut Tx, moving: &Move) -> Result<()> {
    let statements = [
        "UPDATE closed_backlogs SET namespace = $2 WHERE namespace = $1",
        "UPDATE tasks SET waiting_in = $2 WHERE waiting_in = $1",
    ];
    moving.apply(tx, &statements).await
}
