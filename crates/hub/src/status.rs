use headwater_catalogue::{Caller, PUBLIC_NAMESPACE};
use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{ActiveRun, PlatformState, Status, Wait};
use headwater_store::{Connection, sql};
use itertools::Itertools;

use crate::backlog::Backlogs;
use crate::gate::{Gate, Obstacle};
use crate::lane::{Lane, Work};
use crate::settings::Settings;
use crate::{Hub, workers};

const RUNS: &str = "SELECT r.id, s.name AS source, s.namespace, r.worker, r.started_at
                    FROM runs r CROSS JOIN sources s CROSS JOIN tasks t WHERE s.id = r.source_id AND t.source_id = s.id";

/// A lane, how many of its tasks are due, when the next will be, and since when the oldest has been.
type Queue = (Work, bool, u64, Option<Time>, Option<Time>);

impl Hub {
    pub async fn status(&self, caller: &Caller) -> Result<Status> {
        caller.require_overview()?;
        let (now, mut db) = (self.store.clock.now(), self.store.db.read().await?);
        // The pause first, and then the runs in one statement: after the pause none starts, and none slips between.
        let gate = Gate::load(&mut db, now).await?;
        let text = format!(
            "SELECT *, FALSE FROM ({RUNS} AND r.unconfirmed) ended
             UNION ALL {} AND r.status = 'running'",
            RUNS.replace("r.started_at", "r.started_at, t.due_at > $1"),
        );
        let runs = db
            .all::<(i64, String, String, String, Time, bool)>(sql!(text, now))
            .await?
            .into_iter();
        let (running, unconfirmed): (Vec<_>, Vec<_>) =
            runs.partition_map(|(id, source, namespace, worker, started_at, is_held)| {
                let run = ActiveRun {
                    id,
                    source,
                    namespace,
                    worker,
                    started_at,
                };
                if is_held {
                    itertools::Either::Left(run)
                } else {
                    itertools::Either::Right(run)
                }
            });
        let state = match running
            .iter()
            .chain(&unconfirmed)
            .any(|run| run.namespace == PUBLIC_NAMESPACE)
        {
            _ if !gate.paused => PlatformState::Running,
            true => PlatformState::Pausing,
            false => PlatformState::Paused,
        };
        let settings = Settings::load(&mut db).await?;
        let Backlogs {
            platform,
            namespaces,
        } = Backlogs::count(&mut db, &settings, now).await?;

        // Only lanes with something due are counted: PostgreSQL may read the whole table for each count.
        let in_lane = "FROM tasks t WHERE t.work = l.work AND t.is_platform = l.is_platform";
        let lanes = format!(
            "WITH lanes (work, is_platform) AS (VALUES {{rows}})
             SELECT work, is_platform,
                CASE WHEN oldest IS NULL THEN 0 ELSE (SELECT COUNT(*) {in_lane} AND due_at <= $1) END,
                (SELECT MIN(due_at) {in_lane} AND due_at > $1), oldest
             FROM (SELECT *, (SELECT MIN(due_at) {in_lane} AND due_at <= $1) AS oldest FROM lanes l) l"
        );
        let lanes = sql!(lanes, now)
            .rows(Lane::all().map(|lane| headwater_store::row![lane.work, lane.is_platform]));
        let lanes: Vec<Queue> = db.all(lanes).await?;
        let live = workers::live(&mut db, now).await?;
        let due = lanes
            .iter()
            .filter(|lane| lane.2 > 0)
            .map(|&(work, is_platform, count, ..)| {
                let queued = Obstacle {
                    kind: "queued",
                    reason: "due, and next in line".into(),
                    until: None,
                };
                (
                    gate.obstacle(Lane { work, is_platform }, &live)
                        .unwrap_or(queued),
                    count,
                )
            });
        let due = due.into_grouping_map().sum().into_iter().sorted();
        let mut waiting = due
            .map(
                |(
                    Obstacle {
                        kind,
                        reason,
                        until,
                    },
                    count,
                )| Wait {
                    count,
                    reason,
                    obstacle: Some(kind.into()),
                    until,
                    example: None,
                },
            )
            .collect_vec();
        waiting.extend(put_off(&mut db, now).await?);

        Ok(Status {
            state,
            workers: workers::recent(&mut db, now).await?,
            running,
            unconfirmed,
            waiting,
            backlog: [platform].into_iter().chain(namespaces.into_values().filter(|one| one.count > 0)).collect(),
            quotas: db.all(sql!("SELECT * FROM quotas WHERE resets_at > $1 OR held_until > $1 ORDER BY pool, bucket", now)).await?,
            sources: db.one(sql!("SELECT COUNT(*) FROM tasks WHERE work IN ('github', 'git', 'local') AND due_at IS NOT NULL")).await?,
            pending_leads: db.one(sql!("SELECT COUNT(*) FROM sources WHERE lead = 'pending'")).await?,
            oldest_due_at: lanes.iter().filter_map(|lane| lane.4).min(),
            staging_bytes: db.one(sql!("SELECT staging_bytes FROM platform")).await?,
            staging_alarm: settings.staging_alarm,
            next_due_at: lanes.iter().filter_map(|lane| lane.3).min(),
        })
    }
}

/// Tasks that are not due, for some other reason than that all is well. The largest groups first.
async fn put_off(db: &mut Connection, now: Time) -> Result<Vec<Wait>> {
    let query = sql!(
        "SELECT COUNT(*) AS count, t.reason, MIN(s.name) AS example,
                MIN(CASE WHEN t.waiting_in IS NULL AND t.needs_room IS NULL THEN t.due_at END) AS until
         FROM tasks t CROSS JOIN sources s
         WHERE s.id = t.source_id AND t.reason IS NOT NULL AND s.state = 'enabled' AND t.run_id IS NULL
           AND (t.due_at > $1 OR t.due_at IS NULL) AND (s.lead IS NULL OR s.lead = 'pending' OR t.needs_room IS NOT NULL)
         GROUP BY t.reason ORDER BY 1 DESC, 2 LIMIT 50",
        now,
    );
    Ok(db.all(query).await?)
}
