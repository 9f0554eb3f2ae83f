//! A sync is a request to bring sources up to date. Whichever worker answers, it can be followed to its end.

mod report;
mod standing;

use std::time::Duration;

use headwater_catalogue::Caller;
use headwater_core::{Time, random_id};
use headwater_protocol::Result;
use headwater_protocol::api::{AddSources, Role, SyncProgress, SyncStarted};
use headwater_store::{Tx, row, sql};

use crate::Hub;
use crate::source::Registered;
use crate::task::Task;

const POLL: Duration = Duration::from_millis(100);

impl Hub {
    /// With no sources named, the sync is of every source that the caller runs, and of all else that is due.
    pub async fn start_sync(&self, caller: &Caller, request: &AddSources) -> Result<SyncStarted> {
        caller.require_sign_in()?;
        let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
        let mut started = SyncStarted {
            id: random_id(),
            created: Vec::new(),
        };
        let mut tickets = Vec::new();
        if request.sources.is_empty() {
            request_all(
                &mut tx,
                caller,
                request.namespace.as_deref(),
                &started.id,
                now,
            )
            .await?;
        } else {
            for Registered { source, is_new } in self.register(&mut tx, caller, request).await? {
                let mut task = Task::of(&mut tx, source.id).await?;
                task.requested_by_name = task.request(now);
                task.save(&mut tx, &source, now).await?;
                tickets.push(row![started.id, source.id, task.requested, true, now]);
                started.created.extend(is_new.then_some(source.id));
            }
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
    pub async fn sync_progress(
        &self,
        caller: &Caller,
        sync: &str,
        seen: Option<SyncProgress>,
    ) -> Result<SyncProgress> {
        let look = || async {
            let began = tokio::time::Instant::now();
            let mut progress = SyncProgress::default();
            for source in self
                .standings(&mut self.store.db.read().await?, caller, sync)
                .await?
            {
                if let Some(fault) = self
                    .intake_fault
                    .borrow()
                    .clone()
                    .filter(|_| source.unverified > 0)
                {
                    return Err(fault);
                }
                progress.active += u64::from(source.is_active());
                progress.stalled += u64::from(source.needs_a_worker() && !source.is_active());
                progress.packages_done += source.done;
                progress.packages_left += source.uncollected + source.unverified;
            }
            // Watching a large sync must not take the time that the sync needs.
            if progress.active > 1 {
                tokio::time::sleep((began.elapsed() * 10).min(Duration::from_secs(1))).await;
            }
            Ok(Some(progress).filter(|progress| seen != Some(*progress)))
        };
        Ok(self
            .wait_for(POLL, look)
            .await?
            .or(seen)
            .unwrap_or_default())
    }
}

/// Does for every source what [`Task::request`] does for one. Leads and rules keep their own times.
async fn request_all(
    tx: &mut Tx,
    caller: &Caller,
    namespace: Option<&str>,
    sync: &str,
    now: Time,
) -> Result<()> {
    tx.lock_platform().await?;
    tx.lock_all("sources").await?;
    let namespace = namespace.map(|name| name.trim_start_matches('@'));
    let chosen = format!(
        "s.id = tasks.source_id AND s.state = 'enabled' AND (s.namespace = $2 OR $2 IS NULL) AND {}",
        caller.has_in("s.namespace", Role::Owner)
    );
    let is_source = "work IN ('github', 'git', 'local')";
    let may_hurry = "COALESCE(fault, '') <> 'rate_limited'";
    let update = format!(
        "UPDATE tasks SET requested = requested + 1,
            check_at = CASE WHEN check_at > $1 AND {may_hurry} THEN $1 ELSE check_at END,
            due_at = CASE WHEN due_at > $1 AND {may_hurry} AND run_id IS NULL THEN $1 ELSE due_at END
         FROM sources s WHERE {chosen} AND {is_source}"
    );
    tx.execute(sql!(update, now, namespace)).await?;
    let follow = format!(
        "INSERT INTO syncs (id, source_id, ticket, by_name, started_at)
         SELECT $3, s.id, requested, FALSE, $1 FROM tasks, sources s
         WHERE {chosen} AND ({is_source} OR due_at <= $1 OR run_id IS NOT NULL OR waiting_in IS NOT NULL
                             OR s.lead = 'pending' OR (s.lead IS NULL AND reason IS NOT NULL))"
    );
    Ok(tx.execute(sql!(follow, now, namespace, sync)).await?)
}
