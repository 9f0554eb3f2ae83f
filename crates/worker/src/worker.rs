//! What all of a worker's runs share, and how it stays known to its hub.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use headwater_client::Client;
use headwater_core::{Clock, random_id};
use headwater_protocol::work::{Heartbeat, Leave, Quota, WorkerInfo};
use headwater_protocol::{ErrorKind, Result};
use headwater_upstream::github::Github;
use tokio::sync::{Semaphore, watch};

use crate::batch;
use crate::disk::{Capacity, Disk};
use crate::slots::Slots;
use crate::workspace::Workspace;

/// Reads the sources that one hub leases to it.
pub struct Worker {
    pub(crate) hub: Client,
    pub(crate) github: Github,
    pub(crate) clock: Clock,
    id: String,
    pub(crate) workspace: Workspace,
    pub(crate) disk: Arc<Disk>,
    pub(crate) slots: Arc<Slots>,
    /// Bounds the archives that are held in memory. It is never held while a host is waited for.
    pub(crate) zipping: Semaphore,
    /// Packages that are larger than a batch are zipped and sent one at a time. This too is never
    /// held while a host is waited for.
    pub(crate) large_upload: Semaphore,
    /// Packages that are known to be that large are also fetched one at a time. Only GitHub tells
    /// sizes ahead, so this holds up no other host.
    pub(crate) large_download: Semaphore,
    /// Each piece of work that is under way holds one of its receivers.
    pub(crate) in_use: watch::Sender<()>,
    claims: Mutex<Claims>,
}

/// The claims that a heartbeat tells of.
#[derive(Default)]
struct Claims {
    keys: Vec<Weak<str>>,
    made: u64,
}

/// Names one claim. It lives from before the claim is sent until the last of its runs has stopped.
#[derive(Clone)]
pub(crate) struct ClaimKey {
    pub text: Arc<str>,
    pub number: u64,
}

impl Worker {
    /// Makes itself known to the hub, and gives back the leases of dead workers that used
    /// `workspace`.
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
        let worker = Self {
            hub,
            github,
            clock,
            id,
            disk: Disk::new(workspace.folder(), capacity),
            workspace,
            slots: Slots::new(capacity.workspaces),
            zipping: Semaphore::new(batch::IN_FLIGHT),
            large_upload: Semaphore::new(1),
            large_download: Semaphore::new(1),
            in_use: watch::Sender::new(()),
            claims: Mutex::default(),
        };
        if let Err(error) = worker.check_in().await {
            // A hub that starts beside its workers may not be up yet. The first claim waits for it.
            let may_come_up =
                error.kind == ErrorKind::Unavailable && worker.hub.address().is_some();
            if !may_come_up {
                return Err(error);
            }
        }
        Ok(Arc::new(worker))
    }

    /// Sends a heartbeat.
    pub async fn check_in(&self) -> Result<()> {
        // First, as their files take up room.
        for dead in self.workspace.abandoned_neighbours() {
            let leave = Leave {
                worker: dead.worker().into(),
                quotas: Vec::new(),
            };
            self.hub.leave(&leave).await?;
        }
        self.hub.heartbeat(&self.heartbeat()).await
    }

    /// Gives back its leases, so that the next worker goes on at once.
    pub async fn leave(&self) -> Result<()> {
        let leave = Leave {
            worker: self.id.clone(),
            quotas: self.quotas(),
        };
        self.hub.leave(&leave).await
    }

    pub(crate) fn new_claim_key(&self) -> ClaimKey {
        let text: Arc<str> = random_id().into();
        let mut claims = self.claims();
        claims.keys.retain(|key| key.strong_count() > 0);
        claims.keys.push(Arc::downgrade(&text));
        claims.made += 1;
        ClaimKey {
            text,
            number: claims.made,
        }
    }

    pub(crate) fn info(&self) -> WorkerInfo {
        WorkerInfo {
            id: self.id.clone(),
            reads_local_paths: self.hub.is_local(),
            pool: self.github.pool(),
            room: self.disk.room(),
        }
    }

    fn claims(&self) -> MutexGuard<'_, Claims> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn heartbeat(&self) -> Heartbeat {
        let claims = self.claims();
        let live_keys = claims.keys.iter().filter_map(Weak::upgrade);
        Heartbeat {
            worker: self.info(),
            claims: live_keys.map(|key| key.to_string()).collect(),
            last_claim: claims.made,
            quotas: self.quotas(),
        }
    }

    fn quotas(&self) -> Vec<Quota> {
        let mut quotas = Vec::new();
        for (bucket, reading) in self.github.quotas.take() {
            quotas.push(Quota {
                pool: self.github.pool(),
                bucket: bucket.into(),
                remaining: Some(reading.remaining),
                allowance: reading.allowance,
                resets_at: reading.resets_at,
                held_until: None,
                reason: None,
            });
        }
        quotas
    }
}
