//! Asks the hub for leases whenever there is a slot for one.

use std::sync::Arc;
use std::time::Duration;

use headwater_core::one_line;
use headwater_protocol::work::{Claim, HEARTBEAT, Lease};
use headwater_protocol::{Error, ErrorKind};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use crate::check::{self, Assignment};
use crate::run::run;
use crate::slots::HeadCheck;
use crate::worker::{ClaimKey, Worker};

const WAIT_FOR_HUB: Duration = Duration::from_secs(5);

/// How often the hub is asked for other hosts' work while the same hosts stay full.
const POLL: Duration = Duration::from_millis(500);

/// A claim that passed over some hosts, and found nothing else.
struct EmptyClaim {
    full_hosts: Vec<String>,
    repeat_at: Instant,
}

impl Worker {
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

    /// Waits until the work that the claims so far have brought has stopped.
    pub async fn runs_ended(&self) {
        self.in_use.closed().await;
    }

    async fn claim_forever(self: &Arc<Self>, sync: Option<String>) -> Error {
        let mut tasks = JoinSet::new();
        let mut last_empty = None;
        loop {
            let full_hosts = self.wait_to_claim(last_empty.as_ref()).await;
            while tasks.try_join_next().is_some() {}
            let key = self.new_claim_key();
            let claim = Claim {
                worker: self.info(),
                key: key.text.to_string(),
                number: key.number,
                sync: sync.clone(),
                // A claim that the hub held would go on passing over a host that has room again.
                wait: full_hosts.is_empty(),
                full_hosts,
            };
            match self.hub.claim(&claim).await {
                Ok(leases) if leases.is_empty() => {
                    last_empty = (!claim.wait).then(|| EmptyClaim {
                        full_hosts: claim.full_hosts,
                        repeat_at: Instant::now() + POLL,
                    });
                }
                Ok(leases) if check::is_batch(&leases) => {
                    let check = self.slots.start_head_check();
                    tasks.spawn(self.counted(self.clone().run_batch(leases, key, check)));
                }
                Ok(leases) => {
                    for lease in leases {
                        tasks.spawn(self.counted(self.start(lease.into(), &key)));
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

    /// Returns the full hosts once a claim could bring work: at once if a host has room again.
    async fn wait_to_claim(&self, last_empty: Option<&EmptyClaim>) -> Vec<String> {
        if let Some(last) = last_empty {
            let one_has_room =
                |full: &[String]| last.full_hosts.iter().any(|host| !full.contains(host));
            let waiting = self.slots.wait_to_claim(one_has_room);
            if let Ok(full_hosts) = timeout_at(last.repeat_at, waiting).await {
                return full_hosts;
            }
        }
        self.slots.wait_to_claim(|_| true).await
    }

    /// Makes [`Self::runs_ended`] wait for `work`.
    fn counted<F: Future<Output = ()>>(&self, work: F) -> impl Future<Output = ()> + use<F> {
        let in_use = self.in_use.subscribe();
        async move {
            work.await;
            drop(in_use);
        }
    }

    /// Runs beside the claims, so that a slow GitHub holds up no other host.
    async fn run_batch(self: Arc<Self>, leases: Vec<Lease>, key: ClaimKey, check: HeadCheck) {
        let mut runs = JoinSet::new();
        for assignment in check::check_together(&self, leases).await {
            runs.spawn(self.start(assignment, &key));
        }
        drop(check);
        while runs.join_next().await.is_some() {}
    }

    /// Counts the lease against its host at once, so that the next claim knows of it.
    fn start(
        self: &Arc<Self>,
        assignment: Assignment,
        key: &ClaimKey,
    ) -> impl Future<Output = ()> + use<> {
        let slot = self.slots.request(assignment.lease.location.host());
        run(self.clone(), assignment, slot, key.clone())
    }
}
