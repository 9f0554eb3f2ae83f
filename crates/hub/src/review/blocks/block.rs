//! Making a block.

use headwater_access::Caller;
use headwater_protocol::api::{BlockReach, TakeBack};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Store, Tx, platform, row, sql};
use serde::Deserialize;

use super::aim::{Aim, Thing};
use super::effect::{self, Deed, Reached};
use super::{near, reach};
use crate::jobs::queue::{self, Job};
use crate::review::decisions::Decider;

/// What [`block`] would reach. It changes nothing.
pub async fn preview(store: &Store, caller: &Caller, request: &TakeBack) -> Result<BlockReach> {
    let aim = aim_to_block(store, caller, request).await?;
    let mut db = store.db.read().await?;
    let mut reach = reach::of(&mut db, &aim).await?;
    near::fill_in(&mut db, &mut reach).await?;
    Ok(reach)
}

/// Returns what it reached. Blocking the same again takes in what is new there, and a new reason.
pub async fn block(store: &Store, caller: &Caller, request: &TakeBack) -> Result<BlockReach> {
    let aim = aim_to_block(store, caller, request).await?;
    let by = with_reason(caller, request)?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let mut reach = reach::of(&mut tx, &aim).await?;
    check_is_as_shown(&reach, request)?;
    put_up(&mut tx, by, Deed::Block, &aim, &reach).await?;
    tx.commit().await?;

    near::catch_up(store).await;
    near::fill_in(&mut store.db.read().await?, &mut reach).await?;
    Ok(reach)
}

async fn aim_to_block(store: &Store, caller: &Caller, request: &TakeBack) -> Result<Aim> {
    let aim = Aim::take(store, caller, request).await?;
    if let Thing::Block(_) = aim.thing {
        let error = ErrorKind::Invalid.error("a block can only be lifted");
        return Err(error.hint("Name a skill, a version, a source, an item or a content hash"));
    }
    Ok(aim)
}

pub(super) fn with_reason<'a>(caller: &Caller, request: &'a TakeBack) -> Result<Decider<'a>> {
    let by = Decider::new(caller, &request.reason)?;
    if by.reason.is_none() {
        return Err(ErrorKind::Invalid
            .error("this needs a reason, which all who have the skill will see")
            .next_step(NextStep::GiveReason));
    }
    Ok(by)
}

pub(super) fn check_is_as_shown(reach: &BlockReach, request: &TakeBack) -> Result<()> {
    if request.shown.is_some_and(|shown| shown != reach.digest) {
        return Err(ErrorKind::Conflict
            .error("what this reaches has changed since it was shown; nothing was changed")
            .hint("Look at it again"));
    }
    Ok(())
}

/// Records a block or a purge, and carries it out. Says whether that changed anything.
pub(super) async fn put_up(
    tx: &mut Tx,
    by: Decider<'_>,
    deed: Deed,
    aim: &Aim,
    reach: &BlockReach,
) -> Result<bool> {
    let hashes = reach.contents.iter().map(ToString::to_string);
    let keys = Vec::from_iter(aim.places().into_iter().chain(hashes));
    let saved = save(tx, by, deed, aim, &keys).await?;
    let insert = "
        INSERT INTO blocked (key, namespace, block_id) VALUES {rows}
        ON CONFLICT DO NOTHING
        RETURNING block_id";
    let rows = keys.iter().map(|key| row![key, aim.scope(), saved.id]);
    let has_grown = tx.any(sql!(insert).rows(rows)).await?;
    if !has_grown && !saved.has_new_reason {
        return Ok(false);
    }
    effect::carry_out(tx, by, &reach.contents).await?;
    effect::record(tx, by, deed, aim, Reached::all_in(reach)).await?;
    queue::add(tx, Job::FlagNear).await?;
    Ok(true)
}

#[derive(Deserialize)]
struct Saved {
    id: i64,
    has_new_reason: bool,
}

/// The block of this very target that stands, or else a new one. Its first key names the target.
async fn save(
    tx: &mut Tx,
    by: Decider<'_>,
    deed: Deed,
    aim: &Aim,
    keys: &[String],
) -> Result<Saved> {
    let is_purge = matches!(deed, Deed::Purge);
    let standing = "
        SELECT b.id, b.reason <> $4 AS has_new_reason
        FROM blocked held
        CROSS JOIN blocks b
        WHERE held.key = $1 AND held.namespace = $2
          AND b.id = held.block_id AND b.key = $1 AND b.is_purge = $3";
    let standing = sql!(standing, keys.first(), aim.scope(), is_purge, by.reason);
    if let Some(saved) = tx.optional::<Saved>(standing).await? {
        let update = "UPDATE blocks SET reason = $2 WHERE id = $1";
        tx.execute(sql!(update, saved.id, by.reason)).await?;
        return Ok(saved);
    }
    let insert = "
        INSERT INTO blocks (key, namespace, is_purge, reason, subject, actor_id, at, last_decision)
        VALUES ($1, $2, $3, $4, $5, $6, $7, (SELECT COALESCE(MAX(id), 0) FROM decisions))
        RETURNING id, TRUE AS has_new_reason";
    let insert = sql!(
        insert,
        keys.first(),
        aim.scope(),
        is_purge,
        by.reason,
        aim.subject,
        by.actor,
        tx.now(),
    );
    Ok(tx.one(insert).await?)
}
