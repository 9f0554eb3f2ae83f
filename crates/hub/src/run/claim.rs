use std::time::Duration;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{Claim, Lease, Location, Rules};
use headwater_store::{Query, Tx, sql};

use super::Run;
use crate::Hub;
use crate::settings::Settings;
use crate::source::{Kind, Source};
use crate::task::Task;

const POLL: Duration = Duration::from_millis(500);

impl Hub {
    /// Leases the source that has been due for longest, to a worker that has sent a heartbeat.
    pub async fn claim(&self, claim: &Claim) -> Result<Option<Lease>> {
        let replayed = sql!("SELECT id FROM runs WHERE claim_key = $1", claim.key);
        let replayed = self.store.db.read().await?.optional(replayed).await?;
        if let Some(run) = replayed {
            let Ok(mut held) = self.hold(run).await else { return Ok(None) };
            return self.lease(&mut held.tx, &held.source, &held.task, held.run).await.map(Some);
        }
        if claim.wait {
            self.wait_for(POLL, || self.claim_due(claim)).await
        } else {
            self.claim_due(claim).await
        }
    }

    async fn claim_due(&self, claim: &Claim) -> Result<Option<Lease>> {
        // An idle worker asks all day, and should take no write lock for it.
        let now = self.store.clock.now();
        if self.store.db.read().await?.optional::<i64>(due(claim, now, "")).await?.is_none() {
            return Ok(None);
        }
        let mut tx = self.store.db.begin().await?;
        let now = self.store.clock.now();
        // A claim can still be waiting here after its worker has left.
        let present =
            sql!("UPDATE workers SET seen_at = $2 WHERE id = $1 RETURNING id", claim.worker.id, now);
        if tx.optional::<String>(present).await?.is_none() {
            return Ok(None);
        }
        let lock = tx.skip_locked("s");
        let Some(id) = tx.optional(due(claim, now, &lock)).await? else { return Ok(None) };
        let source = Source::lock(&mut tx, id).await?;
        // The search may have seen the task as it was before another claim committed.
        let mut task = Task::of(&mut tx, id).await?;
        if task.due_at.is_none_or(|due_at| due_at > now) {
            return Ok(None);
        }

        super::stop(&mut tx, &task, RunStatus::Interrupted, "its lease ran out", now).await?;
        let interrupted = sql!("SELECT * FROM runs WHERE id = $1 AND pinned IS NOT NULL", task.run_id);
        let (answers, resume) = match tx.optional::<Run>(interrupted).await? {
            Some(earlier) => (earlier.answers, earlier.pinned),
            None if task.check_at > now && source.listed_commit.is_some() => (None, source.listed_commit),
            None => (Some(task.requested), None),
        };
        let settings = Settings::load(&mut tx).await?;
        let rules = Rules { limits: settings.limits, ignore: source.ignored.clone() };
        let insert = "INSERT INTO runs (source_id, worker, claim_key, rules, answers, pinned, started_at)
                      VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *";
        let run: Run =
            tx.one(sql!(insert, id, claim.worker.id, claim.key, rules, answers, resume, now)).await?;
        (task.run_id, task.due_at) = (Some(run.id), Some(now + settings.lease));
        task.save(&mut tx, &source, now).await?;

        let lease = self.lease(&mut tx, &source, &task, run).await?;
        self.commit(tx).await?;
        Ok(Some(lease))
    }

    async fn lease(&self, tx: &mut Tx, source: &Source, task: &Task, run: Run) -> Result<Lease> {
        let location = match source.kind {
            Kind::Github => Location::Github {
                host: source.github_id().map_or(self.github.server.authority(), |(host, _)| host).into(),
                name: source.name.clone(),
                id: source.github_id().map(|(_, id)| id).filter(|_| !run.looks_up_by_name(task)),
            },
            Kind::Git => Location::Git { url: source.url.clone() },
            Kind::Local => Location::Local {
                path: source.url.clone(),
                landmarks: source.listed_commit.into_iter().chain(source.root_commit).collect(),
            },
        };
        Ok(Lease {
            run: run.id,
            duration_ms: Settings::load(tx).await?.lease.as_millis() as u64,
            location,
            credentials: source.credentials.clone(),
            resume: run.pinned.filter(|_| run.pins == 0),
            rules: run.rules,
        })
    }
}

impl Run {
    /// Someone who types a name means the repository that has it now.
    pub(super) fn looks_up_by_name(&self, task: &Task) -> bool {
        task.requested_by_name > task.answered && self.answers >= Some(task.requested_by_name)
    }
}

fn due(claim: &Claim, now: Time, lock: &str) -> Query {
    let text = format!(
        "SELECT s.id FROM tasks t JOIN sources s ON s.id = t.source_id
         WHERE t.due_at <= $1 AND (s.kind <> 'local' OR $2)
           AND ($3 IS NULL OR EXISTS (SELECT 1 FROM syncs WHERE id = $3 AND source_id = s.id))
         ORDER BY t.due_at LIMIT 1 {lock}"
    );
    sql!(text, now, claim.worker.reads_local_paths, claim.sync)
}
