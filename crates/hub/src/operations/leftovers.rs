//! What format 1 let through and a migration must not undo by itself, as that changes what is live.

use headwater_protocol::Result;
use headwater_store::{Connection, sql};

use crate::catalogue::visible::IS_OFFERED;

/// A kind of version that is offered, and that a person should look at.
struct Leftover {
    complaint: &'static str,
    /// About the version `v` of the skill `k`.
    condition: &'static str,
}

const LEFTOVERS: [Leftover; 2] = [
    Leftover {
        complaint: "has the bytes of a yanked version, and is still offered",
        condition: "EXISTS (
            SELECT 1 FROM versions yanked
            WHERE yanked.skill_id = v.skill_id AND yanked.yank_decision > v.publish_decision
              AND (SELECT content_id FROM items WHERE id = yanked.item_id)
                = (SELECT content_id FROM items WHERE id = v.item_id)
        )",
    },
    Leftover {
        complaint: "was approved automatically after a refusal, and may hold what was refused",
        condition: "
            'rule' = (
                SELECT a.kind FROM decisions d JOIN actors a ON a.id = d.actor_id
                WHERE d.id = v.publish_decision
            )
            AND 'approve' <> (
                SELECT d.action
                FROM items i
                JOIN decisions d ON d.item_id = i.id
                JOIN actors a ON a.id = d.actor_id
                WHERE i.source_id = k.source_id AND i.path = k.path AND a.kind <> 'rule'
                  AND d.id < v.publish_decision
                  AND d.action IN ('approve', 'reject', 'yank', 'rollback')
                ORDER BY d.id DESC
                LIMIT 1
            )",
    },
];

/// A sentence for each such version.
pub(super) async fn find(db: &mut Connection) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for Leftover {
        complaint,
        condition,
    } in LEFTOVERS
    {
        let query = format!(
            "SELECT '@' || k.namespace || '/' || k.slug || '@' || v.version AS name
             FROM skills k
             JOIN versions v ON v.skill_id = k.id
             WHERE {IS_OFFERED} AND {condition}
             ORDER BY name"
        );
        let names: Vec<String> = db.all(sql!(query)).await?;
        found.extend(names.iter().map(|name| format!("{name} {complaint}")));
    }
    Ok(found)
}
