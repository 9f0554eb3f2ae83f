//! A reviewer's decisions. Each takes all of its items or none, and may be repeated.

use headwater_core::Time;
use headwater_protocol::api::{Decision, ReviewItem, ReviewState, Role};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Tx, sql};
use itertools::Itertools;
use serde::Deserialize;

use crate::audit::{self, Event};
use crate::queue::CONTENT_COLUMNS;
use crate::{Caller, Catalogue, review};

#[derive(Deserialize)]
pub(crate) struct Subject {
    pub id: i64,
    pub state: ReviewState,
    pub namespace: String,
    pub source_id: i64,
    /// The repository's identity.
    pub identity: String,
    pub path: String,
    pub name: String,
    pub skill_id: Option<i64>,
    pub versions: u64,
    pub flagged: bool,
    pub licence: Option<String>,
}

/// Moves the items from one state to another, and returns those that were not there already.
pub(crate) async fn decide(
    tx: &mut Tx,
    caller: &Caller,
    decision: &Decision,
    (from, to): (ReviewState, ReviewState),
    now: Time,
) -> Result<Vec<Subject>> {
    let ids = decision.ids.iter().copied().sorted().dedup().collect_vec();
    caller.require_sign_in()?;
    tx.lock_platform().await?;
    let sources: Vec<i64> = tx
        .all(sql!("SELECT DISTINCT source_id FROM review_items WHERE id IN ({rows})").list(&ids))
        .await?;
    tx.lock(
        "sources",
        "id",
        &sources.into_iter().sorted().dedup().collect_vec(),
    )
    .await?;

    let query = sql!(
        "SELECT i.id, i.state, s.namespace, i.source_id, s.identity, i.path, i.name, i.flagged, i.licence, k.id AS skill_id,
                (SELECT COUNT(*) FROM versions WHERE skill_id = k.id) AS versions
         FROM review_items i JOIN sources s ON s.id = i.source_id
         LEFT JOIN skills k ON k.source_id = i.source_id AND k.path = i.path
         WHERE i.id IN ({rows}) ORDER BY i.id"
    );
    let mut subjects: Vec<Subject> = tx.all(query.list(&ids)).await?;
    if let Some(&id) = ids.iter().find(|id| {
        subjects
            .binary_search_by_key(id, |subject| &subject.id)
            .is_err()
    }) {
        return Err(review::no_such_item(id));
    }
    for Subject { id, namespace, .. } in &subjects {
        caller.require_on(namespace, Role::Reviewer, || review::no_such_item(*id))?;
    }
    subjects.retain(|subject| subject.state != to);
    let may_go =
        |state| state == from || (state, to) == (ReviewState::Conflict, ReviewState::Rejected);
    if let Some(Subject { id, state, .. }) = subjects.iter().find(|subject| !may_go(subject.state))
    {
        let error = ErrorKind::Conflict.error(format!(
            "review item {id} is {state}, not {from}; nothing was changed"
        ));
        return Err(match state {
            ReviewState::Rejected => error.hint(format!(
                "Run `headwater review reopen {id}` to review it again"
            )),
            ReviewState::Conflict => error.hint(format!(
                "Say which skill it is, with `headwater review resolve {id}`"
            )),
            _ => error.hint("Run `headwater review list` to see what is pending now"),
        });
    }
    let update = sql!(
        "UPDATE review_items SET state = $1, decided_at = $2, reason = COALESCE($3, reason), decided_by = $4 WHERE id IN ({rows})",
        to,
        now,
        decision.reason,
        caller.name,
    );
    tx.execute(update.list(subjects.iter().map(|subject| subject.id)))
        .await?;
    let (action, reason) = (&format!("review.{to}"), decision.reason.as_deref());
    let events = subjects.iter().map(
        |Subject {
             id,
             name,
             namespace,
             ..
         }| Event {
            action,
            namespace: Some(namespace),
            subject: format!("item {id}, {name}"),
            reason,
        },
    );
    audit::record(tx, caller, now, &events.collect_vec()).await?;
    Ok(subjects)
}

impl Catalogue {
    /// Rejected content does not come back until it changes or is reopened.
    pub async fn reject(&self, caller: &Caller, decision: &Decision) -> Result<Vec<ReviewItem>> {
        let mut tx = self.store.db.begin().await?;
        decide(
            &mut tx,
            caller,
            decision,
            (ReviewState::Pending, ReviewState::Rejected),
            self.store.clock.now(),
        )
        .await?;
        let items = review::items(&mut tx, &decision.ids).await?;
        tx.commit().await?;
        Ok(items)
    }

    /// Lifts rejections. Content that upstream still holds is pending again at once, and is returned.
    pub async fn reopen(&self, caller: &Caller, decision: &Decision) -> Result<Vec<ReviewItem>> {
        let now = self.store.clock.now();
        let mut tx = self.store.db.begin().await?;
        let lifted = decide(
            &mut tx,
            caller,
            decision,
            (ReviewState::Rejected, ReviewState::Reopened),
            now,
        )
        .await?;
        let copy = format!(
            "INSERT INTO review_items (source_id, path, candidates, state, created_at, {CONTENT_COLUMNS})
             SELECT source_id, path, candidates, CASE WHEN candidates = '[]' THEN 'pending' ELSE 'conflict' END, $1, {CONTENT_COLUMNS}
             FROM review_items i WHERE id IN ({{rows}}) AND EXISTS (SELECT 1 FROM packages p
                 WHERE p.source_id = i.source_id AND p.path = i.path AND p.state = 'settled' AND p.fingerprint = i.fingerprint)
             RETURNING id"
        );
        let copy = sql!(copy, now);
        let ids: Vec<i64> = tx
            .all(copy.list(lifted.iter().map(|subject| subject.id)))
            .await?;
        let items = review::items(&mut tx, &ids).await?;
        tx.commit().await?;
        Ok(items)
    }
}
