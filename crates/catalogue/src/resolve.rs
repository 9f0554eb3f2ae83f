//! A conflict is a newcomer that may be a skill which is published already.

use headwater_protocol::api::{Resolution, ReviewItem, ReviewState, Role};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;
use itertools::Itertools;

use crate::audit::{self, Event};
use crate::{Caller, Catalogue, queue, review};

impl Catalogue {
    /// Makes the item the continuation of a skill, or a skill of its own. It is then pending, unless it
    /// equals that skill's live version.
    pub async fn resolve(
        &self,
        caller: &Caller,
        id: i64,
        resolution: &Resolution,
    ) -> Result<ReviewItem> {
        let (now, mut tx) = (self.store.clock.now(), self.begin_change().await?);
        let source: Option<i64> = tx
            .optional(sql!("SELECT source_id FROM review_items WHERE id = $1", id))
            .await?;
        tx.lock("sources", "id", source.as_slice()).await?;
        let (item, source) = review::items(&mut tx, &[id])
            .await?
            .pop()
            .zip(source)
            .ok_or_else(|| review::no_such_item(id))?;
        caller.require_on(&item.namespace, Role::Reviewer, || review::no_such_item(id))?;
        if item.state != ReviewState::Conflict {
            return Err(ErrorKind::Conflict.error(format!(
                "review item {id} is {}, not a conflict",
                item.state
            )));
        }

        let (mut state, mut subject) = (
            ReviewState::Pending,
            format!("item {id} is a skill of its own"),
        );
        if let Some(wanted) = &resolution.same_as {
            let slug = wanted
                .strip_prefix(&format!("@{}/", item.namespace))
                .unwrap_or(wanted);
            let chosen = item
                .candidates
                .iter()
                .find(|one| one.slug == slug || one.path == *wanted)
                .ok_or_else(|| {
                    let slugs = item.candidates.iter().map(|one| &one.slug).join(", ");
                    ErrorKind::Invalid
                        .error(format!("`{wanted}` is not a skill that item {id} may be"))
                        .hint(format!("Give one of: {slugs}"))
                })?;
            let free = sql!(
                "SELECT k.source_id, k.path, COALESCE(live.content_hash = $3, FALSE) FROM skills k
                 LEFT JOIN review_items live ON live.id = k.live_item JOIN sources s ON s.id = k.source_id
                 JOIN packages p ON p.source_id = k.source_id AND p.path = k.path
                 WHERE k.namespace = $1 AND k.slug = $2 AND (p.state = 'missing' OR s.kind = 'upload')",
                item.namespace,
                chosen.slug,
                item.content_hash,
            );
            let (old_source, old_path, is_live): (i64, String, bool) =
                tx.optional(free).await?.ok_or_else(|| {
                    ErrorKind::Conflict
                        .error(format!(
                            "`{}` is kept in step with a source that still holds it",
                            chosen.slug
                        ))
                        .hint("Keep both instead")
                })?;
            tx.lock("sources", "id", &[old_source]).await?;
            queue::close(
                &mut tx,
                old_source,
                &[&old_path],
                ReviewState::Superseded,
                now,
            )
            .await?;
            tx.execute(sql!(
                "UPDATE skills SET indexed_item = 0 WHERE source_id = $1 AND path = $2",
                old_source,
                old_path
            ))
            .await?;
            queue::carry_over(&mut tx, old_source, source, &[(&old_path, &item.path)]).await?;
            tx.execute(sql!(
                "DELETE FROM packages WHERE source_id = $1 AND path = $2",
                old_source,
                old_path
            ))
            .await?;
            state = if is_live {
                ReviewState::Withdrawn
            } else {
                state
            };
            subject = format!("item {id} continues {}", chosen.slug);
        }
        tx.execute(sql!(
            "UPDATE review_items SET state = $2, candidates = '[]' WHERE id = $1",
            id,
            state
        ))
        .await?;
        let settle = "UPDATE packages SET stands_alone = TRUE, reason = NULL WHERE source_id = $1 AND path = $2";
        tx.execute(sql!(settle, source, item.path)).await?;
        let event = Event {
            action: "review.resolve",
            namespace: Some(&item.namespace),
            subject,
            reason: resolution.reason.as_deref(),
        };
        audit::record(&mut tx, caller, now, &[event]).await?;
        let resolved = review::items(&mut tx, &[id]).await?.pop().unwrap_or(item);
        tx.commit().await?;
        self.update_search().await.map(|()| resolved)
    }
}
