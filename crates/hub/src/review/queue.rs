//! The items that await review. Those that people have asked for come first.

use headwater_access::{Caller, team_names};
use headwater_protocol::Result;
use headwater_protocol::api::{Only, ReviewFilter, ReviewItem, Role, namespace_name};
use headwater_skill::PackageKind;
use headwater_store::{Connection, Store, containing, sql, unindexed};

use super::dossier;
use super::item::OPEN;
use crate::contents::likeness::near_refused_sql;

/// Open items: the requested ones and then the others, each oldest first. With no limit they are
/// all there, and each part is by source and path.
pub async fn list(
    store: &Store,
    caller: &Caller,
    filter: &ReviewFilter,
) -> Result<Vec<ReviewItem>> {
    caller.require_sign_in()?;
    let limit = filter.limit.unwrap_or(u32::MAX);
    // Whether a copy was refused is known only once an item has been read.
    let is_wanted = |item: &ReviewItem| match filter.only {
        Some(Only::Flagged) => item.is_flagged(),
        Some(Only::Unflagged) => !item.is_flagged(),
        Some(Only::Endorsed) => !item.endorsed_by.is_empty(),
        _ => true,
    };
    let mut db = store.db.read().await?;
    let mut items = Vec::new();
    let mut after = filter.after;
    loop {
        let ids = ids_after(&mut db, caller, filter, after, limit).await?;
        let mut found = dossier::items(&mut db, caller, &ids).await?;
        found.sort_by_key(|item| item.requests == 0);
        items.extend(found.into_iter().filter(is_wanted));
        after = ids.last().copied();
        if ids.len() < limit as usize || items.len() >= limit as usize {
            break;
        }
    }
    items.truncate(limit as usize);
    if filter.limit.is_none() {
        items.sort_by_cached_key(|item| {
            (item.requests == 0, item.source.clone(), item.path.clone())
        });
    }
    Ok(items)
}

/// The item that follows one, which may have been decided.
pub async fn next_after(store: &Store, caller: &Caller, item: i64) -> Result<Option<i64>> {
    let mut db = store.db.read().await?;
    let everything = ReviewFilter::default();
    Ok(ids_after(&mut db, caller, &everything, Some(item), 1)
        .await?
        .pop())
}

/// How many open items the caller can see.
pub async fn count(store: &Store, caller: &Caller) -> Result<u64> {
    let is_own = caller.has_in("namespace", Role::Member);
    let query = format!("SELECT COUNT(*) FROM items WHERE state IN {OPEN} AND {is_own}");
    Ok(store.db.read().await?.one(sql!(query)).await?)
}

/// In the order of the queue.
async fn ids_after(
    db: &mut Connection,
    caller: &Caller,
    filter: &ReviewFilter,
    after: Option<i64>,
    limit: u32,
) -> Result<Vec<i64>> {
    let namespace = match &filter.namespace {
        Some(typed) => Some(team_names::current(db, namespace_name(typed)).await?),
        None => None,
    };
    let page = |part: &str, after: Option<i64>, limit: u32| {
        // Every column here is in the index of open items.
        let query = format!(
            r"SELECT id FROM items i
              WHERE state IN {OPEN} AND id > $1 AND {part} AND {is_of_kind} AND {is_own}
                AND (namespace = $2 OR $2 IS NULL)
                AND ($3 IS NULL OR source_id IN (SELECT id FROM sources WHERE name = $3))
                AND ($6 IS NULL OR source_id = $6)
                AND ($4 IS NULL OR lower(name) LIKE $4 ESCAPE '\')
              ORDER BY id
              LIMIT $5",
            is_of_kind = kind_sql(filter.only),
            is_own = caller.has_in(&unindexed("namespace"), Role::Member),
        );
        sql!(
            query,
            after.unwrap_or(0),
            namespace,
            filter.source,
            filter.name.as_deref().map(containing),
            limit,
            filter.source_id,
        )
    };
    let was_requested = sql!("SELECT 1 FROM requested WHERE item_id = $1 LIMIT 1", after);
    let is_in_first_part = after.is_none() || db.any(was_requested).await?;
    let mut ids: Vec<i64> = Vec::new();
    if is_in_first_part {
        ids = db
            .all(page("id IN (SELECT item_id FROM requested)", after, limit))
            .await?;
    }
    if filter.only != Some(Only::Requested) {
        let others = "NOT EXISTS (SELECT 1 FROM requested WHERE item_id = i.id)";
        let after = after.filter(|_| !is_in_first_part);
        ids.extend(
            db.all::<i64>(page(others, after, limit - ids.len() as u32))
                .await?,
        );
    }
    Ok(ids)
}

/// SQL that is true of every item `i` of this kind, and of few others.
fn kind_sql(only: Option<Only>) -> String {
    let is_update = "EXISTS (SELECT 1 FROM skills WHERE source_id = i.source_id AND path = i.path)";
    match only {
        None | Some(Only::Requested) => "TRUE".into(),
        Some(Only::New) => format!("NOT {is_update}"),
        Some(Only::Updates) => is_update.into(),
        Some(Only::Endorsed) => {
            "EXISTS (SELECT 1 FROM decisions WHERE item_id = i.id AND action = 'endorse')".into()
        }
        Some(Only::Plugins) => PackageKind::Plugin.sql("i.path"),
        Some(Only::Skills) => PackageKind::Skill.sql("i.path"),
        Some(Only::Conflicts) => "state = 'conflict'".into(),
        Some(Only::Unflagged) => "NOT flagged".into(),
        Some(Only::Flagged) => format!(
            "(flagged OR id IN (
                 SELECT id FROM items WHERE content_id IN (
                     SELECT content_id FROM items WHERE state IN ('rejected', 'yanked')
                     UNION ALL {near_refused}
                 )
             ))",
            near_refused = near_refused_sql(),
        ),
    }
}
