//! Skills that await review, for someone who is looking for one. None of their text is given out.

use headwater_access::{Caller, teams};
use headwater_protocol::api::{SkillRef, Unapproved, UnapprovedFilter};
use headwater_protocol::{NextStep, Result};
use headwater_search::Ranking;
use headwater_skill::PackageKind;
use headwater_store::{Connection, Store, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

use super::search::rank::Search;
use super::search::reach::Reach;
use super::search::shelf::Shelf;
use super::visible::may_see_unapproved_sql;
use crate::review::item::OPEN;

const MOST_SHOWN: usize = 20;
/// Some of the best will turn out to be updates, or blocked.
const MOST_CONSIDERED: usize = 100;
/// These stand beside the skills that can be had, so only a fair match is worth the room.
const LEAST_OF_THE_QUERY: f32 = 0.5;

#[derive(Deserialize)]
struct FoundRow {
    id: i64,
    claim: String,
    namespace: String,
    source: String,
    path: String,
    requested: bool,
}

/// The best matches by name and description. An update is not among them, as its skill can be had.
pub async fn search(
    store: &Store,
    caller: &Caller,
    filter: &UnapprovedFilter,
) -> Result<Vec<Unapproved>> {
    let actor = caller.actor()?;
    let namespace = match &filter.namespace {
        Some(typed) => Some(teams::meant(store, caller, typed).await?),
        None => None,
    };
    let (namespace, source) = (namespace.as_deref(), filter.source.as_deref());
    let search = Search {
        caller,
        typed: &filter.q,
        shelf: Shelf::Open,
        reach: Reach::of(
            &mut store.db.read().await?,
            caller,
            PackageKind::Skill,
            namespace,
            source,
        )
        .await?,
    };
    let take = |mut ranking: Ranking| {
        ranking.insist_on(LEAST_OF_THE_QUERY);
        Ok(ranking.ids().take(MOST_CONSIDERED).collect_vec())
    };
    let (best, _) = search.rank(store, take).await?;
    let query = format!(
        "SELECT i.id, i.claim, i.namespace, i.path, sources.name AS source,
                EXISTS (
                    SELECT 1 FROM requested q CROSS JOIN requests r
                    WHERE q.item_id = i.id AND r.id = q.request_id AND r.actor_id = $1
                ) AS requested
         FROM items i
         CROSS JOIN contents c
         CROSS JOIN sources
         WHERE i.id IN ({{rows}}) AND {state} IN {OPEN} AND i.base IS NULL AND i.claim IS NOT NULL
           AND c.id = i.content_id AND {is_a_skill}
           AND NOT EXISTS (
               SELECT 1 FROM blocked
               WHERE key IN (c.hash, c.hash_without_bits) AND namespace IN ('', i.namespace)
           )
           AND sources.id = i.source_id AND {may_see}",
        is_a_skill = PackageKind::Skill.sql("i.path"),
        may_see = may_see_unapproved_sql(caller),
        state = unindexed("i.state"),
    );
    let query = sql!(query, actor).page(best.clone());
    let mut rows: Vec<FoundRow> = store.db.read().await?.all(query).await?;
    rows.sort_by_cached_key(|row| best.iter().position(|id| *id == row.id));
    rows.truncate(MOST_SHOWN);
    let found = rows.into_iter().map(|row| Unapproved {
        item: row.id,
        name: row.claim,
        namespace: row.namespace,
        source: row.source,
        path: row.path,
        requested: row.requested,
    });
    Ok(found.collect())
}

/// How to ask for the item that may become this skill, if the caller may know of one.
pub(super) async fn way_to_ask(
    db: &mut Connection,
    caller: &Caller,
    wanted: &SkillRef,
) -> Result<Option<NextStep>> {
    let query = format!(
        "SELECT i.id FROM items i
         CROSS JOIN sources
         WHERE i.claim = $2 AND i.state IN {OPEN} AND {namespace} = $1 AND i.base IS NULL
           AND sources.id = i.source_id AND {may_see}
         ORDER BY sources.named_order IS NULL, sources.named_order, i.id
         LIMIT 1",
        may_see = may_see_unapproved_sql(caller),
        namespace = unindexed("i.namespace"),
    );
    let item: Option<i64> = db
        .optional(sql!(query, wanted.namespace, wanted.slug))
        .await?;
    Ok(item.map(|item| NextStep::RequestItem { item }))
}
