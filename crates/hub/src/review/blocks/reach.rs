//! All that holds some bytes, shown before they are taken back.

use std::collections::HashSet;

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_protocol::api::{BlockReach, ReachedItem, ReachedVersion};
use headwater_skill::place;
use headwater_store::{Connection, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;

use super::aim::Aim;
use crate::catalogue::visible::IS_OFFERED;
use crate::contents::parts;
use crate::review::item::OPEN;

#[derive(Deserialize)]
struct VersionRow {
    skill_id: i64,
    namespace: String,
    slug: String,
    version: String,
    number: u64,
    is_live: bool,
    source: String,
    fetches: u64,
}

#[derive(Deserialize)]
struct OfferedRow {
    skill_id: i64,
    version: String,
    hash: Digest,
}

/// It has no near copies yet, as looking for those must not hold up a block.
pub(super) async fn of(db: &mut Connection, aim: &Aim) -> Result<BlockReach> {
    let contents = aim.contents(db).await?;
    let held = parts::with_holders(db, &contents).await?;
    let versions = versions_with(db, aim, &held).await?;
    let items = open_items_with(db, aim, &held).await?;
    let names = versions.iter().map(|one| &one.skill).collect_vec();
    let ids = items.iter().map(|one| one.id).collect_vec();
    Ok(BlockReach {
        digest: Digest::of(json!([aim.namespace, contents, names, ids]).to_string()),
        subject: aim.subject.clone(),
        namespace: aim.namespace.clone(),
        collections: collections_with(db, aim, &held).await?,
        is_standing: !aim.places().is_empty(),
        is_foreign: aim.is_foreign,
        near: Vec::new(),
        related: Vec::new(),
        contents,
        versions,
        items,
    })
}

async fn versions_with(
    db: &mut Connection,
    aim: &Aim,
    contents: &[Digest],
) -> Result<Vec<ReachedVersion>> {
    let query = "
        SELECT v.skill_id, k.namespace, k.slug, v.version, v.number,
               COALESCE(v.version = k.live_version, FALSE) AS is_live,
               (SELECT name FROM sources WHERE id = k.source_id) AS source,
               (SELECT CAST(COALESCE(SUM(count), 0) AS BIGINT) FROM fetches
                WHERE skill_id = k.id AND version = v.version) AS fetches
        FROM contents c
        CROSS JOIN items i
        CROSS JOIN versions v
        CROSS JOIN skills k
        WHERE c.hash IN ({rows}) AND i.content_id = c.id AND v.item_id = i.id
          AND k.id = v.skill_id AND $1 IN ('', k.namespace)";
    let mut rows: Vec<VersionRow> = db.all(sql!(query, aim.scope()).list(contents)).await?;
    rows.sort_by_cached_key(|row| (row.namespace.clone(), row.slug.clone(), row.number));

    let offered = format!(
        "SELECT v.skill_id, v.version, c.hash
         FROM versions v
         CROSS JOIN items i
         CROSS JOIN contents c
         WHERE v.skill_id IN ({{rows}}) AND {IS_OFFERED} AND i.id = v.item_id AND c.id = i.content_id
         ORDER BY v.number"
    );
    let live = rows.iter().filter(|row| row.is_live);
    let offered = sql!(offered).list(live.map(|row| row.skill_id));
    let mut spared: Vec<OfferedRow> = db.all(offered).await?;
    let taken: HashSet<&Digest> = contents.iter().collect();
    spared.retain(|one| !taken.contains(&one.hash));
    let spared = spared.into_iter().into_group_map_by(|one| one.skill_id);

    let reached = rows.into_iter().map(|row| {
        let newest_spared = spared.get(&row.skill_id).and_then(|all| all.last());
        let successor = newest_spared.filter(|_| row.is_live);
        ReachedVersion {
            skill: format!("@{}/{}@{}", row.namespace, row.slug, row.version),
            source: row.source,
            live: row.is_live,
            successor: successor.map(|one| one.version.clone()),
            fetches: row.fetches,
        }
    });
    Ok(reached.collect())
}

async fn open_items_with(
    db: &mut Connection,
    aim: &Aim,
    contents: &[Digest],
) -> Result<Vec<ReachedItem>> {
    let query = format!(
        "SELECT i.id, i.namespace, i.path,
                (SELECT name FROM sources WHERE id = i.source_id) AS source
         FROM contents c
         CROSS JOIN items i
         WHERE c.hash IN ({{rows}}) AND i.content_id = c.id AND {state} IN {OPEN}
           AND $1 IN ('', i.namespace)",
        state = unindexed("i.state"),
    );
    let mut items: Vec<ReachedItem> = db.all(sql!(query, aim.scope()).list(contents)).await?;
    items.sort_by_key(|item| item.id);
    for item in &mut items {
        item.path = place::shown(&item.path);
    }
    Ok(items)
}

async fn collections_with(
    db: &mut Connection,
    aim: &Aim,
    contents: &[Digest],
) -> Result<Vec<String>> {
    let Some(team) = &aim.namespace else {
        return Ok(Vec::new());
    };
    let query = "
        SELECT '@' || own.namespace || '/' || own.name
        FROM collections own
        CROSS JOIN collected m
        CROSS JOIN skills k
        CROSS JOIN items i
        CROSS JOIN contents c
        WHERE own.namespace = $1 AND m.collection_id = own.id AND k.id = m.skill_id
          AND k.namespace <> $1 AND i.id = k.live_item AND c.id = i.content_id
          AND c.hash IN ({rows})";
    let names: Vec<String> = db.all(sql!(query, team).list(contents)).await?;
    Ok(names.into_iter().sorted().dedup().collect())
}
