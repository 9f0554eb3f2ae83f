//! Which tasks come next.

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::work::Claim;
use headwater_store::{Connection, Tx, row, sql};
use itertools::Itertools;

use crate::backlog::Backlogs;
use crate::gate::Gate;
use crate::lane::{Lane, Work};
use crate::source::Source;
use crate::task::Task;

/// GitHub answers for this many repositories in one call.
pub(crate) const BATCH: u32 = 100;
/// One claim in so many goes to the team task that has waited longest, whatever its class.
const TEAMS_TURN: u64 = 4;
/// A sync of up to so many sources is quicker to read whole than to find in the lanes.
const SMALL_SYNC: u32 = 32;

/// The first due tasks of the lane whose turn it is.
pub(crate) async fn next(
    db: &mut Connection,
    claim: &Claim,
    gate: &Gate,
    turn: u64,
    now: Time,
) -> Result<Vec<i64>> {
    let lanes = Lane::all().filter(|lane| {
        gate.obstacle(*lane, std::slice::from_ref(&claim.worker))
            .is_none()
    });
    let from = match &claim.sync {
        None => "tasks t WHERE $2 IS NULL",
        Some(sync) if is_small(db, sync).await? => {
            "syncs y CROSS JOIN tasks t WHERE y.id = $2 AND t.source_id = y.source_id"
        }
        Some(_) => "tasks t CROSS JOIN syncs y WHERE y.id = $2 AND t.source_id = y.source_id",
    };
    let heads = format!(
        "WITH lanes (work, is_platform) AS (VALUES {{rows}}) SELECT work, is_platform,
            (SELECT due_at FROM {from} AND t.work = lanes.work AND t.is_platform = lanes.is_platform AND due_at <= $1
             ORDER BY due_at LIMIT 1)
         FROM lanes"
    );
    let heads = sql!(heads, now, claim.sync)
        .rows(lanes.map(|lane| row![lane.work, lane.is_platform]))
        .reusable();
    let heads = db.all::<(Work, bool, Option<Time>)>(heads).await?;
    let heads = heads
        .into_iter()
        .filter_map(|(work, is_platform, due_at)| Some((Lane { work, is_platform }, due_at?)))
        .collect_vec();
    let teams = heads
        .iter()
        .filter(|(lane, _)| !lane.is_platform && turn.is_multiple_of(TEAMS_TURN))
        .min_by_key(|(_, due_at)| due_at);
    let Some((lane, _)) = teams.or(heads
        .iter()
        .min_by_key(|(lane, due_at)| (lane.work.priority(), due_at)))
    else {
        return Ok(Vec::new());
    };
    let most = if lane.work.bucket() == Some("core") && gate.can_batch(&claim.worker) {
        BATCH
    } else {
        1
    };
    let first = format!(
        "SELECT t.source_id FROM {from} AND work = $3 AND is_platform = $4 AND due_at <= $1 ORDER BY due_at LIMIT $5"
    );
    Ok(db
        .all(sql!(
            first,
            now,
            claim.sync,
            lane.work,
            lane.is_platform,
            most
        ))
        .await?)
}

async fn is_small(db: &mut Connection, sync: &str) -> Result<bool> {
    let one_more = sql!(
        "SELECT 1 FROM syncs WHERE id = $1 LIMIT 1 OFFSET $2",
        sync,
        SMALL_SYNC
    );
    Ok(db.optional::<i64>(one_more).await?.is_none())
}

/// Tasks that wait for a backlog that has opened, or for room that this worker has.
pub(crate) async fn sleepers(
    db: &mut Connection,
    backlogs: Option<&Backlogs>,
    room: u64,
) -> Result<Vec<i64>> {
    let roomy = "SELECT source_id FROM tasks WHERE needs_room <= $1 AND run_id IS NULL LIMIT $2";
    let mut ids: Vec<i64> = db.all(sql!(roomy, room, BATCH)).await?;
    let waited_for =
        "SELECT name FROM namespaces WHERE EXISTS (SELECT 1 FROM tasks WHERE waiting_in = name)";
    for namespace in db.all::<String>(sql!(waited_for)).await? {
        if backlogs.is_none_or(|backlogs| backlogs.closure(&namespace).is_none()) {
            let waiting =
                "SELECT source_id FROM tasks WHERE waiting_in = $1 AND run_id IS NULL LIMIT $2";
            ids.extend(db.all::<i64>(sql!(waiting, namespace, BATCH)).await?);
        }
    }
    Ok(ids)
}

/// Each gets a head check, so that it goes on from the newest commit and not the one that it waited at.
pub(crate) async fn wake(tx: &mut Tx, ids: &[i64], now: Time) -> Result<()> {
    for &id in ids {
        let source = Source::lock(tx, id).await?;
        let mut task = Task::of(tx, id).await?;
        (task.waiting_in, task.needs_room, task.fault, task.reason) = (None, None, None, None);
        task.check_at = task.check_at.min(now);
        task.save(tx, &source, now).await?;
    }
    Ok(())
}
