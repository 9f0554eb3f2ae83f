//! Skills that await review, for someone who is looking for one. None of their text is given out.

use headwater_access::Caller;
use headwater_protocol::api::{SkillRef, Unapproved, UnapprovedFilter, namespace_name};
use headwater_protocol::{NextStep, Result};
use headwater_store::{Connection, Store, row, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

use super::search::words::Words;
use super::visible::may_see_unapproved_sql;
use crate::review::item::OPEN;

const MOST_SHOWN: u32 = 20;
const MOST_WORDS: usize = 10;

#[derive(Deserialize)]
struct FoundRow {
    id: i64,
    claim: String,
    namespace: String,
    source: String,
    path: String,
    requested: bool,
}

/// Those whose name or description has every word, the best names first. An update is not among
/// them, as its skill can be had.
pub async fn search(
    store: &Store,
    caller: &Caller,
    filter: &UnapprovedFilter,
) -> Result<Vec<Unapproved>> {
    let actor = caller.actor()?;
    let stems = Words::new()
        .list(&filter.q)
        .into_iter()
        .unique()
        .take(MOST_WORDS);
    // The stem of `copy` is `copi`, which is no part of it.
    let patterns = stems.map(|stem| row![format!("%{}%", stem.strip_suffix('i').unwrap_or(&stem))]);
    let query = format!(
        "WITH words (pattern) AS (VALUES {{rows}})
         SELECT i.id, i.claim, i.namespace, i.path, sources.name AS source,
                EXISTS (
                    SELECT 1 FROM requested q CROSS JOIN requests r
                    WHERE q.item_id = i.id AND r.id = q.request_id AND r.actor_id = $1
                ) AS requested
         FROM items i
         CROSS JOIN contents c
         CROSS JOIN sources
         WHERE i.state IN {OPEN} AND i.base IS NULL AND c.id = i.content_id
           AND NOT EXISTS (
               SELECT 1 FROM words WHERE lower(i.claim || ' ' || c.description) NOT LIKE pattern
           )
           AND NOT EXISTS (
               SELECT 1 FROM blocked
               WHERE key IN (c.hash, c.hash_without_bits) AND namespace IN ('', i.namespace)
           )
           AND sources.id = i.source_id AND {may_see}
           AND ({namespace} = $2 OR $2 IS NULL) AND (sources.name = $3 OR $3 IS NULL)
         ORDER BY (SELECT COUNT(*) FROM words WHERE i.claim LIKE pattern) DESC, length(i.claim), i.id
         LIMIT $4",
        may_see = may_see_unapproved_sql(caller),
        namespace = unindexed("i.namespace"),
    );
    let namespace = filter.namespace.as_deref().map(namespace_name);
    let query = sql!(query, actor, namespace, filter.source, MOST_SHOWN).rows(patterns);
    let rows: Vec<FoundRow> = store.db.read().await?.all(query).await?;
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
