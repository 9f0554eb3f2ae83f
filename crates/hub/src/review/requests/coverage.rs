//! Which items each request covers. The caller of whatever writes holds their source's lock.

use std::collections::HashSet;

use headwater_protocol::Result;
use headwater_protocol::api::{ReviewState, Wish};
use headwater_skill::PackageKind;
use headwater_store::{Connection, Tx, row, sql, unindexed};
use headwater_upstream::Pasted;
use itertools::Itertools;
use serde::Deserialize;

use super::row::{Part, REQUESTS, RequestRow, requester_is_in_sql};
use crate::catalogue::visible::is_open_to_all_sql;
use crate::review::item::OPEN;
use crate::sources::source::Source;

/// What a source offers at one path.
#[derive(Deserialize)]
pub(super) struct Offered {
    id: i64,
    path: String,
    name: String,
    state: ReviewState,
}

impl Offered {
    /// A request is for skills, and never for a plugin.
    fn is_covered_by(&self, part: &Part) -> bool {
        PackageKind::at(&self.path).is_skill() && part.covers(&self.path, &self.name)
    }
}

/// For each path that `part` names: its live version, or else its latest item.
pub(super) async fn offered(db: &mut Connection, source: i64, part: &Part) -> Result<Vec<Offered>> {
    let query = format!(
        "SELECT i.id, k.path, i.name, i.state
         FROM skills k
         CROSS JOIN items i
         WHERE k.source_id = $1 AND i.id = k.live_item
         UNION ALL
         SELECT id, path, name, state FROM items
         WHERE source_id = $1
           AND {state} IN ('pending', 'conflict', 'rejected', 'dismissed', 'yanked')",
        state = unindexed("state"),
    );
    let mut all: Vec<Offered> = db.all(sql!(query, source)).await?;
    all.retain(|one| one.is_covered_by(part));
    all.sort_by_key(|one| (one.state != ReviewState::Approved, -one.id));
    Ok(all.into_iter().unique_by(|one| one.path.clone()).collect())
}

/// Gives a request its source. It then waits for that source's items.
pub(super) async fn open(tx: &mut Tx, request: i64, source: i64) -> Result<()> {
    let update = "UPDATE requests SET state = 'open', source_id = $2 WHERE id = $1";
    Ok(tx.execute(sql!(update, request, source)).await?)
}

/// The reason of a decision is shown only to those who asked in time, as only then was the
/// reviewer told that they would see it.
pub(super) async fn cover<'a>(
    tx: &mut Tx,
    request: i64,
    items: impl IntoIterator<Item = &'a Offered>,
) -> Result<()> {
    let insert = "
        INSERT INTO requested (request_id, item_id, in_time) VALUES {rows} ON CONFLICT DO NOTHING";
    let rows = items
        .into_iter()
        .map(|item| row![request, item.id, item.state.is_open()]);
    Ok(tx.execute(sql!(insert).rows(rows.collect_vec())).await?)
}

pub(super) async fn uncover(tx: &mut Tx, request: i64) -> Result<()> {
    Ok(tx
        .execute(sql!("DELETE FROM requested WHERE request_id = $1", request))
        .await?)
}

/// Gives the new skills at `paths` to the requests that still wait for them.
///
/// An owner may have followed a repository without answering those who proposed it.
pub(crate) async fn take_in(tx: &mut Tx, source: &Source, paths: &[&str]) -> Result<()> {
    let query = format!(
        "{REQUESTS} WHERE r.source_id = $1 AND {state} = 'open'
         UNION ALL
         {REQUESTS} WHERE r.state IN ('proposed', 'open') AND r.source_id IS NULL
           AND r.locator IN (
               SELECT locator FROM repositories WHERE source_id = $1
               UNION SELECT former_locator FROM repositories WHERE source_id = $1
           )
           AND ({is_member} OR EXISTS (SELECT 1 FROM sources WHERE id = $1 AND {is_open}))",
        is_open = is_open_to_all_sql(),
        state = unindexed("r.state"),
        is_member = requester_is_in_sql("$2"),
    );
    let mut requests: Vec<RequestRow> = tx.all(sql!(query, source.id, source.namespace)).await?;
    requests.retain(|one| one.source_id.is_some() || is_at_its_ref(one, source));
    if requests.is_empty() {
        return Ok(());
    }
    let new = format!(
        "SELECT id, path, name, state FROM items
         WHERE source_id = $1 AND state IN {OPEN} AND path IN ({{rows}}) AND base IS NULL"
    );
    let new: Vec<Offered> = tx.all(sql!(new, source.id).list(paths)).await?;
    for request in requests {
        let mut wanted = new
            .iter()
            .filter(|one| one.is_covered_by(&request.part))
            .collect_vec();
        if wanted.is_empty() {
            continue;
        }
        let answered = answered_paths(tx, request.id).await?;
        wanted.retain(|one| !answered.contains(&one.path));
        open(tx, request.id, source.id).await?;
        cover(tx, request.id, wanted).await?;
    }
    Ok(())
}

/// Whoever asked for an item that is reopened still wants it.
pub(in crate::review) async fn pass_on(tx: &mut Tx, from: i64, to: i64) -> Result<()> {
    let insert = "
        INSERT INTO requested (request_id, item_id, in_time)
        SELECT request_id, $2, TRUE FROM requested WHERE item_id = $1";
    Ok(tx.execute(sql!(insert, from, to)).await?)
}

/// Why people want an item, oldest first.
pub(in crate::review) async fn wishes(db: &mut Connection, item: i64) -> Result<Vec<Wish>> {
    let query = format!(
        "{REQUESTS} WHERE r.id IN (SELECT request_id FROM requested WHERE item_id = $1 AND in_time)
         ORDER BY r.id
         LIMIT 100"
    );
    let requests: Vec<RequestRow> = db.all(sql!(query, item)).await?;
    let wishes = requests.into_iter().map(|one| Wish {
        request: one.id,
        by: one.requester,
        reason: one.reason,
    });
    Ok(wishes.collect())
}

/// Every link has some ref in it, so one that is not followed is taken for the default.
fn is_at_its_ref(request: &RequestRow, source: &Source) -> bool {
    let pasted = Pasted::split(&request.address);
    let is_meant = |typed: &String| {
        *typed == source.git_ref.to_string() || (pasted.is_link && source.git_ref.is_default())
    };
    pasted.reference.as_ref().is_none_or(is_meant)
}

/// A refusal ends a request at its path, or each push would bring it back to the front.
async fn answered_paths(db: &mut Connection, request: i64) -> Result<HashSet<String>> {
    let query = format!(
        "SELECT i.path FROM requested q CROSS JOIN items i
         WHERE q.request_id = $1 AND q.in_time AND i.id = q.item_id
           AND {state} IN ('rejected', 'dismissed', 'yanked')",
        state = unindexed("i.state"),
    );
    Ok(db.all(sql!(query, request)).await?.into_iter().collect())
}
