//! Leases in, reports out. A worker reads repositories and talks to a hub; it never sees the database.

mod batch;
mod collect;
mod connect;
mod run;
mod stop;
mod workspace;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use headwater_client::Client;
use headwater_core::{Clock, one_line, random_id};
use headwater_protocol::work::{Claim, HEARTBEAT, Lease, WorkerInfo};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_upstream::github::Github;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::workspace::Workspace;

const SOURCES_AT_ONCE: usize = 8;
const WAIT_FOR_HUB: Duration = Duration::from_secs(5);
pub const DEFAULT_DISK_BUDGET: u64 = 2 << 30;

pub struct Worker {
    hub: Client,
    github: Github,
    clock: Clock,
    info: WorkerInfo,
    workspace: Workspace,
    /// The most that one download may take.
    disk_budget: u64,
    /// Bounds the downloads and archives that are held at once, over all sources.
    batches: Semaphore,
}

impl Worker {
    /// Makes itself known to the hub, and gives back the leases of dead workers that used `workspace`.
    pub async fn join(
        hub: Client,
        github: Github,
        clock: Clock,
        workspace: &Path,
        disk_budget: u64,
    ) -> Result<Arc<Self>> {
        let unusable = |cause| {
            let error = ErrorKind::Unavailable
                .error(format!("cannot use the workspace {}: {cause}", workspace.display()));
            error.hint("Check its permissions and free space")
        };
        let info = WorkerInfo { id: random_id(), reads_local_paths: hub.is_local() };
        let workspace = Workspace::create(workspace, &info.id).map_err(unusable)?;
        let batches = Semaphore::new(batch::IN_FLIGHT);
        let worker = Self { hub, github, clock, info, workspace, disk_budget, batches };
        worker.check_in().await?;
        Ok(Arc::new(worker))
    }

    async fn check_in(&self) -> Result<()> {
        self.hub.heartbeat(&self.info).await?;
        for dead in self.workspace.abandoned_neighbours() {
            self.hub.leave(dead.worker()).await?;
        }
        Ok(())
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
        while let Some(lease) = self.claim(None, false).await? {
            run::run(self.clone(), lease).await;
        }
        Ok(())
    }

    /// Gives back its leases, so that the next worker goes on at once.
    pub async fn leave(&self) -> Result<()> {
        self.hub.leave(&self.info.id).await
    }

    async fn claim_forever(self: &Arc<Self>, sync: Option<String>) -> Error {
        let mut runs = JoinSet::new();
        loop {
            while runs.try_join_next().is_some() {}
            if runs.len() >= SOURCES_AT_ONCE {
                runs.join_next().await;
            }
            match self.claim(sync.clone(), true).await {
                Ok(Some(lease)) => drop(runs.spawn(run::run(self.clone(), lease))),
                Ok(None) => {}
                Err(error) if error.kind == ErrorKind::Unavailable => {
                    tracing::warn!("waiting for the hub: {}", one_line(&error.message));
                    tokio::time::sleep(WAIT_FOR_HUB).await;
                }
                Err(error) => return error,
            }
        }
    }

    async fn claim(&self, sync: Option<String>, wait: bool) -> Result<Option<Lease>> {
        self.hub.claim(&Claim { worker: self.info.clone(), key: random_id(), sync, wait }).await
    }
}
