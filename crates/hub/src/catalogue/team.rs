//! A team's skills and collections, when its name changes.

use headwater_access::team_names::Move;
use headwater_protocol::Result;
use headwater_store::{Tx, sql};

use super::search::changes;

pub(crate) async fn follow(tx: &mut Tx, moving: &Move) -> Result<()> {
    let statements = [
        "UPDATE skills SET namespace = $2 WHERE namespace = $1",
        "UPDATE former_slugs SET namespace = $2 WHERE namespace = $1",
        "UPDATE collections SET namespace = $2 WHERE namespace = $1",
    ];
    moving.apply(tx, &statements).await?;
    let skills = sql!("SELECT id FROM skills WHERE namespace = $1", moving.to);
    let skills: Vec<i64> = tx.all(skills).await?;
    changes::note(tx, &skills).await
}
