//! What is running, what waits, why, and until when.

use std::collections::BTreeMap;

use headwater_access::Caller;
use headwater_access::teams::PUBLIC_NAMESPACE;
use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{ActiveRun, PlatformState, Status, Wait};
use headwater_store::{Connection, Store, sql};
use serde::Deserialize;

use super::health;
use super::settings::values::Settings;
use crate::jobs::queue;
use crate::schedule::backlog::Backlogs;
use crate::schedule::gate::{Gate, Obstacle, ObstacleKind};
use crate::schedule::lane::{Lane, Work};
use crate::schedule::{quotas, workers};

/// A run that holds its lease, or is not known to have stopped.
#[derive(Deserialize)]
struct RunRow {
    id: i64,
    source: String,
    namespace: String,
    worker: String,
    started_at: Time,
    is_leased: bool,
}

/// How a lane's tasks stand.
#[derive(Deserialize)]
struct LaneRow {
    work: Work,
    is_platform: bool,
    /// How many are due.
    due: u64,
    oldest_due_at: Option<Time>,
    next_due_at: Option<Time>,
}

/// Tasks that are put off for the same reason.
#[derive(Deserialize)]
struct PutOffRow {
    count: u64,
    reason: String,
    example: Option<String>,
    until: Option<Time>,
}

/// The database and the object store answer.
pub async fn require_storage(store: &Store) -> Result<()> {
    Settings::load(&mut store.db.read().await?).await?;
    Ok(store.objects.is_ready().await?)
}

pub async fn get(store: &Store, caller: &Caller) -> Result<Status> {
    caller.require_overview()?;
    let db = &mut store.db.read().await?;
    // The pause is read first. After it no run starts, so none can slip between the two.
    let gate = Gate::load(db).await?;
    let runs = open_runs(db).await?;
    let state = if !gate.paused {
        PlatformState::Running
    } else if runs.iter().any(|run| run.namespace == PUBLIC_NAMESPACE) {
        PlatformState::Pausing
    } else {
        PlatformState::Paused
    };
    let (running, unconfirmed): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.is_leased);

    let settings = Settings::load(db).await?;
    let lanes = lanes(db).await?;
    let mut waiting = due_tasks(db, &gate, &lanes).await?;
    waiting.extend(put_off_tasks(db).await?);

    let sources = "
        SELECT COUNT(*) FROM tasks WHERE work IN ('github', 'git', 'local') AND due_at IS NOT NULL";
    let pending_leads = "SELECT COUNT(*) FROM repositories WHERE lead = 'pending'";
    Ok(Status {
        state,
        workers: workers::recent(db).await?,
        running: running.into_iter().map(ActiveRun::from).collect(),
        unconfirmed: unconfirmed.into_iter().map(ActiveRun::from).collect(),
        waiting,
        backlog: Backlogs::count(db, &settings).await?.describe(),
        quotas: quotas::current(db).await?,
        sources: db.one(sql!(sources)).await?,
        pending_leads: db.one(sql!(pending_leads)).await?,
        oldest_due_at: lanes.iter().filter_map(|lane| lane.oldest_due_at).min(),
        next_due_at: lanes.iter().filter_map(|lane| lane.next_due_at).min(),
        staging_bytes: db.one(sql!("SELECT staging_bytes FROM last_sweep")).await?,
        staging_alarm: settings.staging_alarm,
        jobs: queue::backlog(db).await?,
        loops: health::faults(db).await?,
    })
}

/// In one statement, so that a run which is being stopped is seen in one state or the other.
async fn open_runs(db: &mut Connection) -> Result<Vec<RunRow>> {
    let query = "
        SELECT r.id, s.name AS source, s.namespace, r.worker, r.started_at, FALSE AS is_leased
        FROM runs r
        CROSS JOIN sources s
        WHERE r.unconfirmed AND s.id = r.source_id
        UNION ALL
        SELECT r.id, s.name, s.namespace, r.worker, r.started_at, t.due_at > $1
        FROM runs r
        CROSS JOIN sources s
        CROSS JOIN tasks t
        WHERE r.status = 'running' AND s.id = r.source_id AND t.source_id = s.id";
    let query = sql!(query, db.now());
    Ok(db.all(query).await?)
}

async fn lanes(db: &mut Connection) -> Result<Vec<LaneRow>> {
    // Only lanes with something due are counted, as PostgreSQL may read the whole table for each.
    let query = "
        WITH lanes (work, is_platform) AS (VALUES {rows})
        SELECT work, is_platform, oldest_due_at,
               CASE WHEN oldest_due_at IS NULL THEN 0 ELSE (
                   SELECT COUNT(*) FROM tasks t
                   WHERE t.work = l.work AND t.is_platform = l.is_platform AND due_at <= $1
               ) END AS due,
               (SELECT MIN(due_at) FROM tasks t
                WHERE t.work = l.work AND t.is_platform = l.is_platform AND due_at > $1
               ) AS next_due_at
        FROM (
            SELECT *, (
                SELECT MIN(due_at) FROM tasks t
                WHERE t.work = l.work AND t.is_platform = l.is_platform AND due_at <= $1
            ) AS oldest_due_at
            FROM lanes l
        ) l";
    let query = sql!(query, db.now()).rows(Lane::all().map(Lane::row));
    Ok(db.all(query.reusable()).await?)
}

/// Tasks that are due, by what keeps each from being done.
async fn due_tasks(db: &mut Connection, gate: &Gate, lanes: &[LaneRow]) -> Result<Vec<Wait>> {
    let workers = workers::live(db).await?;
    let mut counts: BTreeMap<Obstacle, u64> = BTreeMap::new();
    for row in lanes.iter().filter(|row| row.due > 0) {
        let lane = Lane {
            work: row.work,
            is_platform: row.is_platform,
        };
        let queued = || ObstacleKind::Queued.because("due, and next in line");
        let obstacle = gate.obstacle(lane, &workers).unwrap_or_else(queued);
        *counts.entry(obstacle).or_default() += row.due;
    }
    let waits = counts.into_iter().map(|(obstacle, count)| Wait {
        count,
        reason: obstacle.reason,
        obstacle: Some(obstacle.kind.to_string()),
        until: obstacle.until,
        example: None,
    });
    Ok(waits.collect())
}

/// Tasks that are not due, though not all is well with them. The largest groups come first.
async fn put_off_tasks(db: &mut Connection) -> Result<Vec<Wait>> {
    // A lead that has been examined is nobody's concern, unless a larger disk would get further.
    let query = "
        SELECT COUNT(*) AS count,
               COALESCE(t.reason, 'some of its packages failed') AS reason,
               MIN(s.name) AS example,
               MIN(CASE
                   WHEN t.reason IS NOT NULL AND t.waiting_in IS NULL AND t.needs_room IS NULL
                   THEN t.due_at
               END) AS until
        FROM tasks t
        CROSS JOIN sources s
        LEFT JOIN repositories r ON r.source_id = t.source_id
        WHERE (t.reason IS NOT NULL OR t.failed_packages > 0) AND s.id = t.source_id
          AND s.state = 'enabled' AND t.run_id IS NULL AND (t.due_at > $1 OR t.due_at IS NULL)
          AND (r.lead IS NULL OR r.lead = 'pending' OR t.needs_room IS NOT NULL)
        GROUP BY t.reason
        ORDER BY 1 DESC, 2
        LIMIT 50";
    let query = sql!(query, db.now());
    let rows: Vec<PutOffRow> = db.all(query).await?;
    let waits = rows.into_iter().map(|row| Wait {
        count: row.count,
        reason: row.reason,
        obstacle: None,
        until: row.until,
        example: row.example,
    });
    Ok(waits.collect())
}

impl From<RunRow> for ActiveRun {
    fn from(row: RunRow) -> Self {
        Self {
            id: row.id,
            source: row.source,
            namespace: row.namespace,
            worker: row.worker,
            started_at: row.started_at,
        }
    }
}
