//! Leases in, reports out. A worker reads repositories and talks to a hub; it never sees the database.

mod batch;
mod check;
mod collect;
mod connect;
mod discover;
mod disk;
mod run;
mod stop;
mod workspace;
mod zip;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

pub use disk::Capacity;
use headwater_client::Client;
use headwater_core::{Clock, one_line, random_id};
use headwater_protocol::work::{Claim, HEARTBEAT, Heartbeat, Lease, Leave, Quota, WorkerInfo};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_upstream::github::Github;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::disk::Disk;
use crate::workspace::Workspace;

const WAIT_FOR_HUB: Duration = Duration::from_secs(5);

pub struct Worker {
    hub: Client,
    github: Github,
    clock: Clock,
    id: String,
    workspace: Workspace,
    disk: Arc<Disk>,
    capacity: Capacity,
    /// A turn for each repository that is read at once.
    workspaces: Semaphore,
    /// Bounds the archives that are held in memory, over all sources.
    zipping: Semaphore,
    /// Packages that are larger than a batch take turns.
    large_package: Semaphore,
    /// A claim's key lives from before it is sent until the last of its runs has stopped.
    claims: Mutex<Claims>,
}

#[derive(Default)]
struct Claims {
    keys: Vec<Weak<str>>,
    made: u64,
}

impl Worker {
    /// Makes itself known to the hub, and gives back the leases of dead workers that used `workspace`.
    pub async fn join(
        hub: Client,
        github: Github,
        clock: Clock,
        workspace: &Path,
        capacity: Capacity,
    ) -> Result<Arc<Self>> {
        let unusable = |cause| {
            let error = ErrorKind::Unavailable.error(format!(
                "cannot use the workspace {}: {cause}",
                workspace.display()
            ));
            error.hint("Check its permissions and free space, or give --workspace DIR")
        };
        let id = random_id();
        let workspace = Workspace::create(workspace, &id).map_err(unusable)?;
        let (disk, workspaces) = (
            Disk::new(workspace.folder(), capacity),
            Semaphore::new(capacity.workspaces),
        );
        let worker = Self {
            hub,
            github,
            clock,
            id,
            workspace,
            disk,
            capacity,
            workspaces,
            zipping: Semaphore::new(batch::IN_FLIGHT),
            large_package: Semaphore::new(1),
            claims: Mutex::default(),
        };
        match worker.check_in().await {
            // A hub that starts beside its workers may not be up yet. The first claim waits for it.
            Err(error)
                if error.kind != ErrorKind::Unavailable || worker.hub.address().is_none() =>
            {
                Err(error)
            }
            _ => Ok(Arc::new(worker)),
        }
    }

    pub async fn check_in(&self) -> Result<()> {
        // First, as their files take up room.
        for dead in self.workspace.abandoned_neighbours() {
            self.hub
                .leave(&Leave {
                    worker: dead.worker().into(),
                    quotas: Vec::new(),
                })
                .await?;
        }
        let (claims, last_claim) = {
            let claims = self.claims.lock().unwrap_or_else(PoisonError::into_inner);
            (
                claims
                    .keys
                    .iter()
                    .filter_map(Weak::upgrade)
                    .map(|key| key.to_string())
                    .collect(),
                claims.made,
            )
        };
        self.hub
            .heartbeat(&Heartbeat {
                worker: self.info(),
                claims,
                last_claim,
                quotas: self.quotas(),
            })
            .await
    }

    /// Works on every source, or on those of one `sync`. Returns only if the hub turns it away.
    pub async fn work(self: Arc<Self>, sync: Option<String>) -> Error {
        let heartbeats = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                // The next claim meets the same fault, and reports it.
                let _ = self.check_in().await;
            }
        };
        tokio::select! {
            error = self.claim_forever(sync) => error,
            never = heartbeats => never,
        }
    }

    /// Runs what is due now, one source after another.
    pub async fn work_until_idle(self: &Arc<Self>) -> Result<()> {
        while let (key, leases) = self.claim(None, false).await?
            && !leases.is_empty()
        {
            for (lease, pinned) in check::check_together(self, leases).await {
                run::run(self.clone(), lease, pinned, key.clone()).await;
            }
        }
        Ok(())
    }

    /// Gives back its leases, so that the next worker goes on at once.
    pub async fn leave(&self) -> Result<()> {
        self.hub
            .leave(&Leave {
                worker: self.id.clone(),
                quotas: self.quotas(),
            })
            .await
    }

    async fn claim_forever(self: &Arc<Self>, sync: Option<String>) -> Error {
        let mut runs = JoinSet::new();
        loop {
            while runs.try_join_next().is_some()
                || (runs.len() >= self.capacity.workspaces && runs.join_next().await.is_some())
            {
            }
            match self.claim(sync.clone(), true).await {
                Ok((key, leases)) => {
                    for (lease, pinned) in check::check_together(self, leases).await {
                        runs.spawn(run::run(self.clone(), lease, pinned, key.clone()));
                    }
                }
                Err(error) if error.kind == ErrorKind::Unavailable => {
                    tracing::warn!("waiting for the hub: {}", one_line(&error.message));
                    tokio::time::sleep(WAIT_FOR_HUB).await;
                }
                Err(error) => return error,
            }
        }
    }

    async fn claim(&self, sync: Option<String>, wait: bool) -> Result<(Arc<str>, Vec<Lease>)> {
        let key: Arc<str> = random_id().into();
        let number = {
            let mut claims = self.claims.lock().unwrap_or_else(PoisonError::into_inner);
            claims.keys.retain(|key| key.strong_count() > 0);
            claims.keys.push(Arc::downgrade(&key));
            claims.made += 1;
            claims.made
        };
        let leases = self
            .hub
            .claim(&Claim {
                worker: self.info(),
                key: key.to_string(),
                number,
                sync,
                wait,
            })
            .await?;
        Ok((key, leases))
    }

    fn info(&self) -> WorkerInfo {
        WorkerInfo {
            id: self.id.clone(),
            reads_local_paths: self.hub.is_local(),
            pool: self.github.pool(),
            room: self.disk.room(),
        }
    }

    fn quotas(&self) -> Vec<Quota> {
        let readings = self
            .github
            .quotas
            .take()
            .into_iter()
            .map(|(bucket, reading)| Quota {
                pool: self.github.pool(),
                bucket: bucket.into(),
                remaining: Some(reading.remaining),
                allowance: reading.allowance,
                resets_at: reading.resets_at,
                held_until: None,
                reason: None,
            });
        readings.collect()
    }
}
