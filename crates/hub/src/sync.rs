//! A sync is a request to bring sources up to date. Whichever worker answers, it can be followed to its end.

use std::time::Duration;

use headwater_core::git::ObjectId;
use headwater_core::{Time, random_id};
use headwater_protocol::Result;
use headwater_protocol::api::{
    AddSources, Outcome, SourceResult, SyncProgress, SyncReport, SyncStarted, SyncStatus,
};
use headwater_protocol::work::FaultKind;
use headwater_store::{Connection, row, sql};
use serde::Deserialize;

use crate::package::{Package, State};
use crate::source::{Registered, Source, lock_registry};
use crate::task::Task;
use crate::{Hub, workers};

const POLL: Duration = Duration::from_millis(100);

/// Where one source of a sync stands.
#[derive(Deserialize)]
struct Standing {
    id: i64,
    name: String,
    namespace: String,
    listed_commit: Option<ObjectId>,
    note: Option<String>,
    ticket: i64,
    answered: i64,
    due_at: Option<Time>,
    fault: Option<FaultKind>,
    reason: Option<String>,
    is_due: bool,
    is_leased: bool,
    has_live_holder: bool,
    has_live_worker: bool,
    uncollected: u64,
    unverified: u64,
    done: u64,
}

impl Standing {
    fn needs_a_worker(&self) -> bool {
        self.is_due || self.is_leased
    }

    fn is_active(&self) -> bool {
        self.unverified > 0
            || (self.is_due && self.has_live_worker)
            || (self.is_leased && self.has_live_holder)
    }
}

impl Hub {
    /// With no sources named, the sync is of every enabled one.
    pub async fn start_sync(&self, request: &AddSources) -> Result<SyncStarted> {
        let now = self.store.clock.now();
        let mut tx = self.store.db.begin().await?;
        let by_name = !request.sources.is_empty();
        let mut sources = Vec::new();
        if by_name {
            sources = self.register(&mut tx, request).await?;
        } else {
            lock_registry(&mut tx).await?;
            let namespace = request.namespace.as_deref().map(|name| name.trim_start_matches('@'));
            let enabled = "SELECT id FROM sources WHERE state = 'enabled' AND (namespace = $1 OR $1 IS NULL) ORDER BY id";
            for id in tx.all(sql!(enabled, namespace)).await? {
                sources.push(Registered { source: Source::lock(&mut tx, id).await?, is_new: false });
            }
        }
        let mut started = SyncStarted { id: random_id(), created: Vec::new() };
        let mut tickets = Vec::new();
        for Registered { source, is_new } in sources {
            let mut task = Task::of(&mut tx, source.id).await?;
            let ticket = task.request(now);
            if by_name {
                task.requested_by_name = ticket;
            }
            task.save(&mut tx, &source, now).await?;
            tickets.push(row![started.id, source.id, ticket, by_name, now]);
            started.created.extend(is_new.then_some(source.id));
        }
        tx.execute(
            sql!("INSERT INTO syncs (id, source_id, ticket, by_name, started_at) VALUES {rows}")
                .rows(tickets),
        )
        .await?;
        self.commit(tx).await?;
        Ok(started)
    }

    /// Waits a while for the progress to differ from what the caller has `seen`.
    pub async fn sync_progress(&self, sync: &str, seen: Option<SyncProgress>) -> Result<SyncProgress> {
        let look = || async {
            let mut progress = SyncProgress::default();
            for source in self.standings(&mut self.store.db.read().await?, sync).await? {
                if let Some(fault) = self.intake_fault.borrow().clone().filter(|_| source.unverified > 0) {
                    return Err(fault);
                }
                progress.active += u64::from(source.is_active());
                progress.stalled += u64::from(source.needs_a_worker() && !source.is_active());
                progress.packages_done += source.done;
                progress.packages_left += source.uncollected + source.unverified;
            }
            Ok(Some(progress).filter(|progress| seen != Some(*progress)))
        };
        Ok(self.wait_for(POLL, look).await?.or(seen).unwrap_or_default())
    }

    pub async fn sync_report(&self, sync: &str) -> Result<SyncReport> {
        let mut db = self.store.db.read().await?;
        let mut sources = Vec::new();
        for standing in self.standings(&mut db, sync).await? {
            let packages = Package::all_of(&mut db, standing.id).await?;
            sources.push(result(standing, packages));
        }
        Ok(SyncReport { sources })
    }

    /// One statement, so that a package passing from worker to intake is never seen in neither's hands.
    async fn standings(&self, db: &mut Connection, sync: &str) -> Result<Vec<Standing>> {
        let now = self.store.clock.now();
        let count = "SELECT COUNT(*) FROM packages p WHERE p.source_id = s.id AND p.state";
        let text = format!(
            "SELECT s.id, s.name, s.namespace, s.listed_commit, s.note, y.ticket, t.answered, t.due_at, t.fault,
                t.reason, COALESCE(t.due_at <= $2, FALSE) AS is_due, t.run_id IS NOT NULL AS is_leased,
                EXISTS (SELECT 1 FROM runs r JOIN workers w ON w.id = r.worker
                        WHERE r.id = t.run_id AND w.seen_at > $3) AS has_live_holder,
                EXISTS (SELECT 1 FROM workers w
                        WHERE w.seen_at > $3 AND (w.reads_local_paths OR s.kind <> 'local')) AS has_live_worker,
                ({count} IN ('wanted', 'admitted')) AS uncollected,
                ({count} = 'received') AS unverified,
                ({count} = 'settled' AND p.ticket >= y.ticket) AS done
             FROM syncs y JOIN sources s ON s.id = y.source_id JOIN tasks t ON t.source_id = s.id
             WHERE y.id = $1 ORDER BY s.id"
        );
        Ok(db.all(sql!(text, sync, now, now.before(workers::SILENCE))).await?)
    }
}

fn result(source: Standing, mut packages: Vec<Package>) -> SourceResult {
    packages.retain(|package| package.state != State::Missing || package.ticket >= source.ticket);
    for package in packages.iter_mut().filter(|p| p.state == State::Settled && p.ticket < source.ticket) {
        package.outcome = Outcome::Unchanged;
    }
    let failed = packages.iter().filter(|package| package.outcome == Outcome::Failed).count();
    let deferred = |why: &str| (SyncStatus::Deferred, Some(why.to_owned()));
    let (status, reason) = match source.fault {
        _ if source.due_at.is_none() => {
            deferred(&format!("it is disabled; run `headwater source enable {}`", source.id))
        }
        _ if source.is_active() => deferred("it is still being collected"),
        _ if source.is_due => deferred("no worker that can read it is running; start `headwater worker`"),
        _ if source.is_leased => deferred("a worker that has gone silent holds it until its lease ends"),
        Some(FaultKind::RateLimited | FaultKind::Passing) => (SyncStatus::Deferred, source.reason),
        Some(FaultKind::Unreadable | FaultKind::NeedsAttention) => (SyncStatus::Failed, source.reason),
        None if source.answered < source.ticket => deferred("it has not been checked yet"),
        None if source.reason.is_some() => (SyncStatus::Partial, source.reason),
        None if failed > 0 => (SyncStatus::Partial, Some(format!("{failed} of its packages failed"))),
        None => (SyncStatus::Complete, None),
    };
    // A source that was not read says nothing new about its packages.
    if matches!(status, SyncStatus::Deferred | SyncStatus::Failed) {
        packages.retain(|package| {
            !matches!(package.outcome, Outcome::Unchanged | Outcome::Skipped | Outcome::Failed)
        });
    }
    SourceResult {
        id: source.id,
        source: source.name,
        namespace: source.namespace,
        commit: source.listed_commit,
        retry_at: source.due_at.filter(|_| status == SyncStatus::Deferred && !source.is_due),
        status,
        reason,
        note: source.note,
        packages: packages.into_iter().map(Package::result).collect(),
    }
}
