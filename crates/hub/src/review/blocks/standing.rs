//! The blocks that stand.

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Block, Role};
use headwater_store::{Connection, Store, sql};

/// SQL: why the item `i`, of the content `c` and the source `s`, cannot be approved. It is null
/// unless it is blocked. `k` is the skill that it would update.
///
/// A plugin is also held by a block of bytes that it holds, and by one of a skill whose folder it
/// still has, whatever is in that now.
pub(crate) const REASON_AGAINST_ITEM: &str = "(
    SELECT reason FROM blocks WHERE id = COALESCE((
        SELECT MAX(block_id) FROM blocked
        WHERE key IN (
                c.hash, c.hash_without_bits,
                'skill:' || k.id, 'source:' || s.id, 'source:' || s.identity
              )
          AND namespace IN ('', i.namespace)
          AND (key NOT LIKE '%:%' OR i.state IN ('pending', 'conflict'))
    ), CASE WHEN i.path LIKE '%//%' THEN (
        SELECT MAX(block_id) FROM blocked
        WHERE namespace IN ('', i.namespace) AND key IN (
            SELECT hash FROM parts WHERE content_id = c.id
            UNION ALL
            SELECT 'skill:' || held.id
            FROM items had CROSS JOIN parts p CROSS JOIN contents part
            CROSS JOIN items alone CROSS JOIN skills held
            WHERE had.source_id = i.source_id AND had.path = i.path AND p.content_id = had.content_id
              AND p.folder IN (SELECT folder FROM parts WHERE content_id = c.id)
              AND part.hash = p.hash AND alone.content_id = part.id
              AND +alone.source_id = i.source_id AND i.state IN ('pending', 'conflict')
              AND held.source_id = alone.source_id AND held.path = alone.path
        )
    ) END)
)";

/// SQL for the block that holds a version of the skill `k` with the content `c`, if one does. A
/// block of those very bytes comes before one of a skill in them.
macro_rules! block_of_version {
    () => {
        "COALESCE((
            SELECT MAX(block_id) FROM blocked WHERE key = c.hash AND namespace IN ('', k.namespace)
        ), CASE WHEN k.path LIKE '%//%' THEN (
            SELECT MAX(block_id) FROM parts p CROSS JOIN blocked
            WHERE p.content_id = c.id AND key = p.hash AND namespace IN ('', k.namespace)
        ) END)"
    };
}

pub(crate) use block_of_version;

/// SQL for the rows of [`Block`]s, from `blocks b`. Go on with `WHERE`.
pub(super) const BLOCKS: &str = r#"
    SELECT b.id, b.subject, NULLIF(b.namespace, '') AS namespace, b.at, b.reason,
           b.is_purge AS purged, (SELECT name FROM actors WHERE id = b.actor_id) AS "by"
    FROM blocks b"#;

/// The newest first. Only a super admin sees those of the whole hub, as they may name any team's
/// skills. Others see their reasons on what they reach.
pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<Block>> {
    caller.require_anywhere(Role::Reviewer)?;
    let query = format!(
        "{BLOCKS}
         WHERE {is_own} AND EXISTS (SELECT 1 FROM blocked WHERE block_id = b.id)
         ORDER BY b.id DESC",
        is_own = caller.has_in("b.namespace", Role::Reviewer),
    );
    Ok(store.db.read().await?.all(sql!(query)).await?)
}

pub(crate) async fn is_anything_blocked(db: &mut Connection) -> Result<bool> {
    Ok(db.any(sql!("SELECT 1 FROM blocked LIMIT 1")).await?)
}
