//! Which tasks come next.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::work::{Claim, GITHUB};
use headwater_store::{Connection, Tx, sql};
use serde::Deserialize;

use super::backlog::Backlogs;
use super::gate::Gate;
use super::lane::{Lane, Work};
use crate::sources::locked::LockedSource;

/// GitHub answers for this many repositories in one call.
const BATCH: u32 = 100;
/// One claim in so many goes to the team task that has waited longest, whatever its priority.
const TEAMS_TURN: u64 = 4;
/// A sync of up to so many sources is quicker to read whole than to find in the lanes.
const SMALL_SYNC: u32 = 32;

/// Whose tasks a claim looks at first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    ByPriority,
    Teams,
}

/// A lane, and since when its first task has been due.
#[derive(Deserialize)]
struct LaneHead {
    work: Work,
    is_platform: bool,
    due_at: Option<Time>,
}

/// Counts a claim. The caller holds the platform's lock.
pub(crate) async fn take_turn(tx: &mut Tx) -> Result<Turn> {
    let count = sql!("UPDATE scheduler SET claims = claims + 1 RETURNING claims");
    let claims: u64 = tx.one(count).await?;
    Ok(if claims.is_multiple_of(TEAMS_TURN) {
        Turn::Teams
    } else {
        Turn::ByPriority
    })
}

/// The sources of the first due tasks in the lane whose turn it is.
pub(crate) async fn due(
    db: &mut Connection,
    claim: &Claim,
    gate: &Gate,
    turn: Turn,
) -> Result<Vec<i64>> {
    let now = db.now();
    let tasks = due_tasks_sql(db, claim).await?;
    let full_hosts = format!(" {} ", claim.full_hosts.join(" "));

    let heads = format!(
        "WITH lanes (work, is_platform) AS (VALUES {{rows}})
         SELECT work, is_platform, (
             SELECT t.due_at FROM {tasks}
               AND t.work = lanes.work AND t.is_platform = lanes.is_platform
             ORDER BY t.due_at
             LIMIT 1
         ) AS due_at
         FROM lanes"
    );
    let lanes = Lane::all().filter(|lane| may_take_from(*lane, claim, gate));
    let heads = sql!(heads, now, claim.sync, full_hosts).rows(lanes.map(Lane::row));
    let mut heads: Vec<LaneHead> = db.all(heads.reusable()).await?;
    heads.retain(|head| head.due_at.is_some());
    let Some(lane) = choose(&heads, turn) else {
        return Ok(Vec::new());
    };

    let is_batch = lane.work.bucket() == Some("core") && gate.can_batch(&claim.worker);
    let most = if is_batch { BATCH } else { 1 };
    let first = format!(
        "SELECT t.source_id FROM {tasks} AND t.work = $4 AND t.is_platform = $5
         ORDER BY t.due_at
         LIMIT $6"
    );
    let first = sql!(
        first,
        now,
        claim.sync,
        full_hosts,
        lane.work,
        lane.is_platform,
        most
    );
    Ok(db.all(first).await?)
}

fn may_take_from(lane: Lane, claim: &Claim, gate: &Gate) -> bool {
    let is_on_github = lane.work.bucket().is_some();
    let is_full = is_on_github && claim.full_hosts.iter().any(|host| host == GITHUB);
    let worker = std::slice::from_ref(&claim.worker);
    !is_full && gate.obstacle(lane, worker).is_none()
}

fn choose(heads: &[LaneHead], turn: Turn) -> Option<&LaneHead> {
    let of_teams = heads.iter().filter(|head| !head.is_platform);
    match of_teams.min_by_key(|head| head.due_at) {
        Some(oldest) if turn == Turn::Teams => Some(oldest),
        _ => heads
            .iter()
            .min_by_key(|head| (head.work.priority(), head.due_at)),
    }
}

/// What follows `FROM` to give the claim's tasks as `t`.
///
/// `$1` is the time, `$2` the claim's sync, and `$3` the full hosts with a space around each.
async fn due_tasks_sql(db: &mut Connection, claim: &Claim) -> Result<String> {
    let tables = match &claim.sync {
        None => "tasks t WHERE $2 IS NULL",
        Some(sync) if is_small(db, sync).await? => {
            "syncs y CROSS JOIN tasks t WHERE y.id = $2 AND t.source_id = y.source_id"
        }
        Some(_) => "tasks t CROSS JOIN syncs y WHERE y.id = $2 AND t.source_id = y.source_id",
    };
    let host_has_room = "(t.host IS NULL OR replace($3, ' ' || t.host || ' ', '') = $3)";
    Ok(format!("{tables} AND t.due_at <= $1 AND {host_has_room}"))
}

async fn is_small(db: &mut Connection, sync: &str) -> Result<bool> {
    let one_more = "SELECT 1 FROM syncs WHERE id = $1 LIMIT 1 OFFSET $2";
    Ok(!db.any(sql!(one_more, sync, SMALL_SYNC)).await?)
}

/// Sources that wait for a backlog which has opened, or for room that this worker has.
pub(crate) async fn unblocked(
    db: &mut Connection,
    backlogs: Option<&Backlogs>,
    room: u64,
) -> Result<Vec<i64>> {
    let fitting = "SELECT source_id FROM tasks WHERE needs_room <= $1 AND run_id IS NULL LIMIT $2";
    let mut sources: Vec<i64> = db.all(sql!(fitting, room, BATCH)).await?;
    let waited_for = "
        SELECT name FROM namespaces WHERE EXISTS (SELECT 1 FROM tasks WHERE waiting_in = name)";
    for namespace in db.all::<String>(sql!(waited_for)).await? {
        if backlogs.is_some_and(|all| all.closure(&namespace).is_some()) {
            continue;
        }
        let waiting = "
            SELECT source_id FROM tasks WHERE waiting_in = $1 AND run_id IS NULL LIMIT $2";
        sources.extend(db.all::<i64>(sql!(waiting, namespace, BATCH)).await?);
    }
    Ok(sources)
}

/// Each gets a head check, so that it goes on from the newest commit and not the one it waited at.
pub(crate) async fn resume(tx: &mut Tx, sources: &[i64]) -> Result<()> {
    for mut source in LockedSource::lock_all(tx, sources).await? {
        source.task.clear_trouble();
        source.task.needs_room = None;
        source.task.check_at = source.task.check_at.min(tx.now());
        source.save(tx).await?;
    }
    Ok(())
}
