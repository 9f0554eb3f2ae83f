use std::collections::HashMap;
use std::time::Duration;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{Claim, Lease, Location, Rules};
use headwater_store::{Tx, row, sql};
use itertools::Itertools;

use super::Run;
use crate::backlog::Backlogs;
use crate::gate::Gate;
use crate::settings::Settings;
use crate::source::{Kind, Source};
use crate::task::Task;
use crate::{Hub, discovery, schedule};

const POLL: Duration = Duration::from_millis(500);

impl Hub {
    /// Leases the next due source to a worker that has sent a heartbeat, or many if they need only a head check.
    pub async fn claim(&self, claim: &Claim) -> Result<Vec<Lease>> {
        let replayed = sql!(
            "SELECT id FROM runs WHERE claim_key = $1 AND status = 'running' ORDER BY id",
            claim.key
        );
        let replayed: Vec<i64> = self.store.db.read().await?.all(replayed).await?;
        let mut leases = Vec::new();
        for &run in &replayed {
            if let Ok(mut held) = self.hold(run).await {
                let settings = Settings::load(&mut held.tx).await?;
                leases.push(
                    self.lease(&mut held.tx, &held.source, &held.task, held.run, &settings)
                        .await?,
                );
            }
        }
        if replayed.is_empty() {
            let look = || self.claim_due(claim);
            leases = if claim.wait {
                self.wait_for(POLL, look).await
            } else {
                look().await
            }?
            .unwrap_or_default();
        }
        Ok(leases)
    }

    async fn claim_due(&self, claim: &Claim) -> Result<Option<Vec<Lease>>> {
        // An idle worker asks all day, and should take no write lock for it.
        while self.may_have_work(claim).await? {
            let mut tx = self.store.db.begin().await?;
            tx.lock_platform().await?;
            let now = self.store.clock.now();
            // A claim can still be waiting here after its worker has left.
            let present = sql!(
                "UPDATE workers SET seen_at = $2 WHERE id = $1 AND NOT has_left RETURNING id",
                claim.worker.id,
                now
            );
            if tx.optional::<String>(present).await?.is_none() {
                break;
            }
            let leases = self.lease_next(&mut tx, claim, now).await?;
            self.commit(tx).await?;
            if !leases.is_empty() {
                return Ok(Some(leases));
            }
        }
        Ok(None)
    }

    async fn may_have_work(&self, claim: &Claim) -> Result<bool> {
        let (now, mut db) = (self.store.clock.now(), self.store.db.read().await?);
        let gate = Gate::load(&mut db, now).await?;
        if !schedule::next(&mut db, claim, &gate, 1, now)
            .await?
            .is_empty()
        {
            return Ok(true);
        }
        let backlogs = Backlogs::if_any_is_closed(&mut db, now).await?;
        Ok(
            !schedule::sleepers(&mut db, backlogs.as_ref(), claim.worker.room)
                .await?
                .is_empty(),
        )
    }

    /// The pause is read under the lock that changing it takes, so nothing is leased after it.
    async fn lease_next(&self, tx: &mut Tx, claim: &Claim, now: Time) -> Result<Vec<Lease>> {
        let turn = tx
            .one(sql!(
                "UPDATE platform SET claims = claims + 1 RETURNING claims"
            ))
            .await?;
        let (gate, backlogs) = (
            Gate::load(tx, now).await?,
            Backlogs::if_any_is_closed(tx, now).await?,
        );
        if let Some(backlogs) = &backlogs {
            backlogs.save(tx).await?;
        }
        let sleepers = schedule::sleepers(tx, backlogs.as_ref(), claim.worker.room).await?;
        schedule::wake(tx, &sleepers, now).await?;

        let ids = schedule::next(tx, claim, &gate, turn, now).await?;
        let mut due = Vec::new();
        for (source, mut task) in lock_due(tx, &ids, now).await? {
            match backlogs
                .as_ref()
                .and_then(|backlogs| backlogs.closure(&source.namespace))
            {
                Some(reason) if source.lead.is_some() => {
                    super::stop(tx, &task, RunStatus::Interrupted, "its lease ran out", now)
                        .await?;
                    (task.run_id, task.waiting_in, task.reason) =
                        (None, Some(source.namespace.clone()), Some(reason));
                    task.save(tx, &source, now).await?;
                }
                _ => due.push((source, task)),
            }
        }
        let is_batch = gate.can_batch(&claim.worker)
            && due
                .first()
                .is_some_and(|(source, task)| only_needs_a_check(source, task, now));
        if is_batch {
            due.retain(|(source, task)| only_needs_a_check(source, task, now))
        } else {
            due.truncate(1)
        }

        let settings = Settings::load(tx).await?;
        let runs = start_runs(tx, claim, &mut due, &settings, now).await?;
        let mut leases = Vec::new();
        for ((source, task), run) in due.iter().zip(runs) {
            let mut lease = self.lease(tx, source, task, run, &settings).await?;
            if let Location::Github { node_id, .. } = &mut lease.location {
                *node_id = source.node_id.clone().filter(|_| is_batch);
            }
            leases.push(lease);
        }
        Ok(leases)
    }

    async fn lease(
        &self,
        tx: &mut Tx,
        source: &Source,
        task: &Task,
        run: Run,
        settings: &Settings,
    ) -> Result<Lease> {
        let location = match source.kind {
            Kind::Github => Location::Github {
                host: source
                    .github_id()
                    .map_or(self.github.server.authority(), |(host, _)| host)
                    .into(),
                name: source.name.clone(),
                id: source
                    .github_id()
                    .map(|(_, id)| id)
                    .filter(|_| !run.looks_up_by_name(task)),
                node_id: None,
            },
            Kind::Git => Location::Git {
                url: source.url.clone(),
            },
            Kind::Local | Kind::Upload => Location::Local {
                path: source.url.clone(),
                landmarks: source
                    .listed_commit
                    .into_iter()
                    .chain(source.root_commit)
                    .collect(),
            },
            Kind::Repo | Kind::Owner | Kind::Search => {
                discovery::location(tx, source, settings, run.started_at).await?
            }
        };
        Ok(Lease {
            run: run.id,
            duration_ms: settings.lease.as_millis() as u64,
            location,
            credentials: source.credentials.clone(),
            resume: run.pinned.filter(|_| run.pins == 0),
            rules: run.rules,
        })
    }
}

/// In the order of `ids`, without those that another call has changed since they were found.
async fn lock_due(tx: &mut Tx, ids: &[i64], now: Time) -> Result<Vec<(Source, Task)>> {
    tx.lock("sources", "id", ids).await?;
    let sources: Vec<Source> = tx
        .all(
            sql!("SELECT * FROM sources WHERE id IN ({rows})")
                .list(ids)
                .reusable(),
        )
        .await?;
    let tasks: Vec<Task> = tx
        .all(
            sql!("SELECT * FROM tasks WHERE source_id IN ({rows})")
                .list(ids)
                .reusable(),
        )
        .await?;
    let mut sources: HashMap<_, _> = sources
        .into_iter()
        .map(|source| (source.id, source))
        .collect();
    let due = tasks
        .into_iter()
        .filter(|task| task.due_at.is_some_and(|due_at| due_at <= now));
    let due = due.sorted_by_key(|task| (task.due_at, task.source_id));
    Ok(due
        .filter_map(|task| Some((sources.remove(&task.source_id)?, task)))
        .collect())
}

fn only_needs_a_check(source: &Source, task: &Task, now: Time) -> bool {
    let is_known = source.node_id.is_some()
        && source.credentials.is_none()
        && task.requested_by_name <= task.answered;
    // A new lead's head is no news, and a hundred of them would be one worker's to read.
    is_known && source.listed_commit.is_some() && task.run_id.is_none() && task.check_at <= now
}

/// Returns the runs in the order of `due`.
async fn start_runs(
    tx: &mut Tx,
    claim: &Claim,
    due: &mut [(Source, Task)],
    settings: &Settings,
    now: Time,
) -> Result<Vec<Run>> {
    let mut rows = Vec::new();
    for (source, task) in &*due {
        super::stop(tx, task, RunStatus::Interrupted, "its lease ran out", now).await?;
        let interrupted = sql!("SELECT * FROM runs WHERE id IN ({rows}) AND pinned IS NOT NULL")
            .list(task.run_id);
        let (answers, resume) = match tx.optional::<Run>(interrupted).await? {
            Some(earlier) => (earlier.answers, earlier.pinned),
            None if task.check_at > now && source.listed_commit.is_some() => {
                (None, source.listed_commit)
            }
            None => (Some(task.requested), None),
        };
        let (worker, rules) = (
            &claim.worker,
            Rules {
                limits: settings.limits,
                ignore: source.ignored.clone(),
            },
        );
        rows.push(row![
            source.id,
            worker.id,
            claim.key,
            claim.number,
            worker.pool,
            worker.room,
            rules,
            answers,
            resume,
            now
        ]);
    }
    let insert = "INSERT INTO runs (source_id, worker, claim_key, claim_number, pool, room, rules, answers, pinned, started_at) VALUES {rows} RETURNING *";
    let mut runs: Vec<Run> = tx.all(sql!(insert).rows(rows).reusable()).await?;
    runs.sort_by_key(|run| {
        due.iter()
            .position(|(source, _)| source.id == run.source_id)
    });
    for ((_, task), run) in due.iter_mut().zip(&runs) {
        (task.run_id, task.due_at) = (Some(run.id), Some(now + settings.lease));
    }
    let lease = "UPDATE tasks SET due_at = $1, run_id = runs.id FROM runs
                 WHERE runs.claim_key = $2 AND runs.status = 'running' AND runs.source_id = tasks.source_id";
    tx.execute(sql!(lease, now + settings.lease, claim.key))
        .await?;
    Ok(runs)
}

impl Run {
    /// Someone who types a name means the repository that has it now.
    pub(super) fn looks_up_by_name(&self, task: &Task) -> bool {
        task.requested_by_name > task.answered && self.answers >= Some(task.requested_by_name)
    }
}
