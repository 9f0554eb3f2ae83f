//! Erasing a content that holds a secret. That it existed, and what was decided about it, stays.

use headwater_access::Caller;
use headwater_core::Digest;
use headwater_protocol::api::{Action, BlockReach, ReachedItem, ReviewState, TakeBack};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::place;
use headwater_store::{Connection, Store, Tx, platform, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::aim::{Aim, Thing};
use super::block::{check_is_as_shown, put_up, with_reason};
use super::effect::Deed;
use super::{erase, near, reach};
use crate::catalogue::search::vectors;
use crate::contents::likeness::{self, Shelf};
use crate::contents::{licences, parts, table};
use crate::jobs::attempt::attempt;
use crate::jobs::queue::{self, Job};
use crate::review::decisions::{self, Decider, Entry};
use crate::review::item;

/// An item that has the content, once for each version that it became.
#[derive(Deserialize)]
struct Holder {
    id: i64,
    source_id: i64,
    state: ReviewState,
    version: Option<String>,
    /// Unless it came from the root of its repository.
    own_licence: Option<Digest>,
}

/// What [`purge`] would reach. It changes nothing.
pub async fn preview_purge(
    store: &Store,
    caller: &Caller,
    request: &TakeBack,
) -> Result<BlockReach> {
    let (aim, hash) = aim_to_purge(store, caller, request).await?;
    let mut db = store.db.read().await?;
    let mut reach = reach::of(&mut db, &aim).await?;
    add_look_alikes(&mut db, hash, &mut reach).await?;
    Ok(reach)
}

/// Returns what it reached, once the files are erased too. If they cannot be just now, that is an
/// error, and a job goes on trying.
pub async fn purge(store: &Store, caller: &Caller, request: &TakeBack) -> Result<BlockReach> {
    let (aim, hash) = aim_to_purge(store, caller, request).await?;
    let by = with_reason(caller, request)?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let mut reach = reach::of(&mut tx, &aim).await?;
    check_is_as_shown(&reach, request)?;
    // A plugin has the secret too.
    reach.contents = parts::with_holders(&mut tx, &reach.contents).await?;
    let sources = holders_of(&mut tx, &reach.contents).await?.into_iter();
    let sources = sources.map(|one| one.source_id).sorted().dedup();
    tx.lock("sources", &sources.collect_vec()).await?;
    put_up(&mut tx, by, Deed::Purge, &aim, &reach).await?;
    for &twin in reach.contents.iter().sorted() {
        if table::purge(&mut tx, twin).await? {
            clear_items(&mut tx, by, twin).await?;
        }
    }
    queue::add(&mut tx, Job::Purge).await?;
    tx.commit().await?;

    near::catch_up(store).await;
    attempt(store, Job::Purge, async |_| erase::erase(store).await).await?;
    add_look_alikes(&mut store.db.read().await?, hash, &mut reach).await?;
    Ok(reach)
}

/// Several teams may have the bytes and nothing brings them back, so it is for a super admin.
async fn aim_to_purge(store: &Store, caller: &Caller, request: &TakeBack) -> Result<(Aim, Digest)> {
    caller.require_admin()?;
    let aim = Aim::take(store, caller, request).await?;
    let (Thing::Content(hash), None) = (&aim.thing, &aim.namespace) else {
        return Err(ErrorKind::Invalid
            .error("a purge erases one content, in every team")
            .hint("Name one version, as @NS/SLUG@VERSION, or an item or a content hash"));
    };
    let hash = *hash;
    let is_known = sql!("SELECT 1 FROM contents WHERE hash = $1", hash);
    if !store.db.read().await?.any(is_known).await? {
        let error = ErrorKind::NotFound.error(format!("the hub has never held {}", aim.subject));
        return Err(error.hint("Check the hash. A block keeps out what has not arrived yet"));
    }
    Ok((aim, hash))
}

async fn holders_of(db: &mut Connection, contents: &[Digest]) -> Result<Vec<Holder>> {
    let query = "
        SELECT i.id, i.source_id, i.state, v.version,
               CASE WHEN i.licence_from <> 'repository' THEN i.licence_text END AS own_licence
        FROM contents c
        CROSS JOIN items i
        LEFT JOIN versions v ON v.item_id = i.id
        WHERE c.hash IN ({rows}) AND i.content_id = c.id
        ORDER BY i.id, v.number";
    Ok(db.all(sql!(query).list(contents)).await?)
}

/// The content's row is locked by now, so no other item of it can arrive.
async fn clear_items(tx: &mut Tx, by: Decider<'_>, hash: Digest) -> Result<()> {
    let holders = holders_of(tx, &[hash]).await?;
    let entries = holders.iter().map(|one| Entry {
        version: one.version.clone(),
        ..Entry::new(one.id, Action::Purge, None)
    });
    decisions::append(tx, by, &entries.collect_vec()).await?;

    let open = holders.iter().filter(|one| one.state.is_open());
    let open = open.map(|one| one.id).collect_vec();
    item::set_state(tx, &open, ReviewState::Withdrawn).await?;
    let items = holders.iter().map(|one| one.id).dedup().collect_vec();
    let clear = "
        UPDATE items SET own_findings = '[]', licence_text = NULL WHERE id IN ({rows})";
    tx.execute(sql!(clear).list(&items)).await?;
    let texts = holders.iter().filter_map(|one| one.own_licence).unique();
    licences::delete_if_unused(tx, texts.collect()).await?;
    vectors::forget(tx, hash).await
}

/// A secret is seldom in only one revision, or in only one copy.
async fn add_look_alikes(db: &mut Connection, hash: Digest, reach: &mut BlockReach) -> Result<()> {
    let own = sql!("SELECT id FROM contents WHERE hash IN ({rows})");
    let own: Vec<i64> = db.all(own.list(&reach.contents)).await?;
    let revisions = "
        WITH own AS (
            SELECT id, source_id, path FROM items
            WHERE content_id = (SELECT id FROM contents WHERE hash = $1)
        )
        SELECT other.content_id FROM own CROSS JOIN items other
        WHERE other.source_id = own.source_id AND other.path = own.path
        UNION
        SELECT (SELECT content_id FROM items WHERE id = other.item_id)
        FROM own CROSS JOIN versions v CROSS JOIN versions other
        WHERE v.item_id = own.id AND other.skill_id = v.skill_id";
    let mut others: Vec<i64> = db.all(sql!(revisions, hash)).await?;
    others.extend(
        likeness::all_near(db, Shelf::Arrived, &own)
            .await?
            .into_keys(),
    );
    let others = others.into_iter().unique().filter(|id| !own.contains(id));

    let items = "
        SELECT i.id, i.namespace, i.path,
               (SELECT name FROM sources WHERE id = i.source_id) AS source
        FROM contents c
        CROSS JOIN items i
        WHERE c.id IN ({rows}) AND NOT c.purged AND i.content_id = c.id";
    reach.related = db.all::<ReachedItem>(sql!(items).list(others)).await?;
    reach.related.sort_by_key(|item| item.id);
    for item in &mut reach.related {
        item.path = place::shown(&item.path);
    }
    near::fill_in(db, reach).await
}
