//! The published versions that are only near what is blocked. They stay, and a person is told.

use std::collections::{HashMap, HashSet};

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_protocol::api::BlockReach;
use headwater_store::{Connection, Store, Tx, platform, sql};
use itertools::Itertools;
use serde::Deserialize;

use crate::catalogue::visible::IS_OFFERED;
use crate::contents::likeness::{self, Shelf};
use crate::jobs::attempt::attempt;
use crate::jobs::queue::{self, Job};
use crate::review::alerts::{self, NewAlert};

/// The newest version on offer of a skill, among those that are near.
#[derive(Deserialize)]
struct NearVersion {
    skill_id: i64,
    name: String,
    number: u64,
    item_id: i64,
    content_id: i64,
}

/// A blocked content whose near copies have not been looked for.
#[derive(Deserialize)]
struct Uncompared {
    block_id: i64,
    namespace: String,
    reason: String,
    key: Digest,
    content_id: i64,
}

pub(super) async fn fill_in(db: &mut Connection, reach: &mut BlockReach) -> Result<()> {
    let ids = sql!("SELECT id FROM contents WHERE hash IN ({rows})");
    let ids: Vec<i64> = db.all(ids.list(&reach.contents)).await?;
    let scope = reach.namespace.as_deref().unwrap_or_default();
    let versions = versions_near(db, scope, &ids).await?;
    reach.near = versions.into_iter().map(|(one, _)| one.name).collect();
    Ok(())
}

/// Does the job at once, so that whoever blocks finds the alerts. If that fails, the job stays.
pub(super) async fn catch_up(store: &Store) {
    if let Err(error) = attempt(store, Job::FlagNear, async |_| flag(store).await).await {
        tracing::warn!("{error}");
    }
}

/// A hash can be blocked before the hub has met its content, and is compared when it does.
pub(crate) async fn note_arrivals(
    tx: &mut Tx,
    contents: impl Iterator<Item = Digest>,
) -> Result<()> {
    let query = sql!("SELECT 1 FROM blocked WHERE key IN ({rows}) AND NOT compared");
    if super::standing::is_anything_blocked(tx).await? && tx.any(query.list(contents)).await? {
        queue::add(tx, Job::FlagNear).await?;
    }
    Ok(())
}

/// The job. Whatever is approved after a block was flagged in review, so none is missed.
pub(crate) async fn flag(store: &Store) -> Result<()> {
    let query = "
        SELECT held.block_id, held.namespace, held.key, c.id AS content_id,
               (SELECT reason FROM blocks WHERE id = held.block_id) AS reason
        FROM blocked held
        CROSS JOIN contents c
        WHERE NOT held.compared AND c.hash = held.key";
    let rows: Vec<Uncompared> = store.db.read().await?.all(sql!(query)).await?;
    for (block, rows) in rows.into_iter().into_group_map_by(|one| one.block_id) {
        let contents = rows.iter().map(|one| one.content_id).collect_vec();
        let Uncompared {
            namespace, reason, ..
        } = &rows[0];
        let near = versions_near(&mut store.db.read().await?, namespace, &contents).await?;
        let new = near.into_iter().map(|(version, share)| NewAlert {
            item: version.item_id,
            block: Some(block),
            message: format!(
                "shares {:.0}% of its SKILL.md with something that is blocked: {reason}",
                share * 100.0
            ),
        });

        let mut tx = platform::begin(&store.db).await?;
        likeness::shelve_known(&mut tx, Shelf::Refused, contents).await?;
        alerts::raise(&mut tx, new.collect()).await?;
        let mark = "UPDATE blocked SET compared = TRUE WHERE block_id = $1 AND key IN ({rows})";
        let mark = sql!(mark, block).list(rows.iter().map(|one| one.key));
        tx.execute(mark).await?;
        tx.commit().await?;
    }
    Ok(())
}

/// By name, each with how much of its text is in the nearest of the contents.
async fn versions_near(
    db: &mut Connection,
    scope: &str,
    contents: &[i64],
) -> Result<Vec<(NearVersion, f32)>> {
    let shares: HashMap<i64, f32> = likeness::all_near(db, Shelf::Approved, contents).await?;
    let query = format!(
        "SELECT v.skill_id, v.number, v.item_id, i.content_id,
                '@' || k.namespace || '/' || k.slug || '@' || v.version AS name
         FROM items i
         CROSS JOIN versions v
         CROSS JOIN skills k
         WHERE i.content_id IN ({{rows}}) AND v.item_id = i.id AND {IS_OFFERED}
           AND k.id = v.skill_id AND $1 IN ('', k.namespace)"
    );
    let mut versions: Vec<NearVersion> = db.all(sql!(query, scope).list(shares.keys())).await?;
    versions.sort_by_key(|one| std::cmp::Reverse(one.number));
    let mut skills = HashSet::new();
    versions.retain(|one| skills.insert(one.skill_id));
    versions.sort_by(|a, b| a.name.cmp(&b.name));
    let with_share = |one: NearVersion| shares.get(&one.content_id).map(|share| (one, *share));
    Ok(versions.into_iter().filter_map(with_share).collect())
}
