//! Lifting a block. What it held is offered again, unless another block holds it too.

use headwater_access::Caller;
use headwater_core::Digest;
use headwater_protocol::api::{Block, Role, TakeBack, Unblocked};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_store::{Connection, Store, Tx, platform, sql};
use itertools::Itertools;

use super::aim::{Aim, Thing};
use super::effect::{self, Deed, Turned};
use super::standing::BLOCKS;
use crate::contents::parts;
use crate::review::decisions::Decider;

/// Lifts the blocks that were made of this target. For a skill, those of its versions go too.
///
/// A wider block is left whole unless the request has `force`, so asking twice never lifts more.
pub async fn unblock(store: &Store, caller: &Caller, request: &TakeBack) -> Result<Unblocked> {
    let aim = Aim::take(store, caller, request).await?;
    let by = Decider::new(caller, &request.reason)?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let contents = aim.contents(&mut tx).await?;
    let own = blocks_made_of(&mut tx, &aim, &contents).await?;
    let delete = sql!("DELETE FROM blocked WHERE block_id IN ({rows}) RETURNING block_id, key");
    let mut released: Vec<Released> = tx.all(delete.list(own)).await?;
    if request.force {
        released.extend(take_out(&mut tx, &aim, &contents).await?);
    }

    let with_skills = parts::with_parts(&mut tx, &contents).await?;
    let remaining = holding(&mut tx, caller, &aim, &with_skills).await?;
    if released.is_empty()
        && let Some(obstacle) = remaining.first()
    {
        if holding(&mut tx, caller, &aim, &contents).await?.is_empty() {
            return Err(is_held_through_a_skill(&aim, obstacle));
        }
        return Err(why_it_stays(&aim, obstacle, caller));
    }
    let mut turned = Vec::new();
    if !released.is_empty() {
        let hashes = released.iter().flat_map(|one| one.key.parse()).unique();
        turned = effect::carry_out(&mut tx, by, &hashes.collect_vec()).await?;
        let reached = turned.iter().map_into().collect();
        effect::record(&mut tx, by, Deed::Unblock, &aim, reached).await?;
    }
    tx.commit().await?;

    let lifted = released.iter().map(|one| one.block_id);
    Ok(Unblocked {
        subject: aim.subject,
        lifted: lifted.sorted().dedup().collect(),
        versions: turned.iter().map(Turned::name).collect(),
        remaining,
    })
}

/// A key that a block held until now.
#[derive(serde::Deserialize)]
struct Released {
    block_id: i64,
    key: String,
}

async fn blocks_made_of(db: &mut Connection, aim: &Aim, contents: &[Digest]) -> Result<Vec<i64>> {
    let mut keys = aim.places();
    match aim.thing {
        Thing::Block(id) => {
            let query = "SELECT id FROM blocks WHERE id = $1 AND NOT is_purge";
            return Ok(db.all(sql!(query, id)).await?);
        }
        Thing::Content(_) | Thing::Skill(_) => keys.extend(contents.iter().map(Digest::to_string)),
        // Its skills may have been blocked for causes of their own.
        Thing::Source { .. } => {}
    }
    let query = "SELECT id FROM blocks WHERE namespace = $1 AND key IN ({rows}) AND NOT is_purge";
    Ok(db.all(sql!(query, aim.scope()).list(keys)).await?)
}

async fn take_out(tx: &mut Tx, aim: &Aim, contents: &[Digest]) -> Result<Vec<Released>> {
    let delete = "
        DELETE FROM blocked
        WHERE key IN ({rows}) AND namespace = $1
          AND block_id NOT IN (SELECT id FROM blocks WHERE is_purge)
        RETURNING block_id, key";
    Ok(tx.all(sql!(delete, aim.scope()).list(contents)).await?)
}

/// The blocks that hold any of the contents where the aim counts, or in the caller's teams.
async fn holding(
    db: &mut Connection,
    caller: &Caller,
    aim: &Aim,
    contents: &[Digest],
) -> Result<Vec<Block>> {
    let query = format!(
        "{BLOCKS} WHERE b.id IN (
             SELECT block_id FROM blocked
             WHERE key IN ({{rows}}) AND (namespace IN ('', $1) OR ($1 = '' AND {is_own}))
         )",
        is_own = caller.has_in("namespace", Role::Reviewer),
    );
    let blocks: Vec<Block> = db.all(sql!(query, aim.scope()).list(contents)).await?;
    let mut blocks = blocks.into_iter().unique_by(|one| one.id).collect_vec();
    blocks.sort_by_key(|one| (!one.purged, one.id));
    for block in &mut blocks {
        // It may name another team's skill.
        if block.namespace.is_none() && !caller.is_admin() {
            block.subject.clone_from(&aim.subject);
        }
    }
    Ok(blocks)
}

fn is_held_through_a_skill(aim: &Aim, block: &Block) -> Error {
    let Block { id, reason, .. } = block;
    ErrorKind::Conflict
        .error(format!(
            "{} has a skill in it that block {id} holds: {reason}",
            aim.subject
        ))
        .hint("Lift that block, or publish the plugin without the skill")
        .next_step(NextStep::ListBlocks)
}

fn why_it_stays(aim: &Aim, block: &Block, caller: &Caller) -> Error {
    let subject = &aim.subject;
    let Block { id, reason, .. } = block;
    if block.purged {
        let message = format!("{subject} has bytes that were purged, and cannot come back");
        let error = ErrorKind::Conflict.error(message);
        return error.hint("Publish it again without the secret");
    }
    if block.namespace == aim.namespace {
        let message = format!("{subject} is held by block {id}, of {}", block.subject);
        return ErrorKind::Conflict
            .error(format!("{message}; nothing was changed"))
            .hint("Lift that whole block, or take only these bytes out of it")
            .next_step(NextStep::Force);
    }
    let message = format!("{subject} is blocked {}: {reason}", block.scope());
    match &block.namespace {
        Some(team) => ErrorKind::Conflict
            .error(message)
            .next_step(NextStep::ChooseTeam {
                team: team.as_str().into(),
            }),
        None if caller.is_admin() => ErrorKind::Conflict.error(message).hint("Name no team"),
        None => ErrorKind::Forbidden
            .error(message)
            .hint("Only a super admin can lift that"),
    }
}
