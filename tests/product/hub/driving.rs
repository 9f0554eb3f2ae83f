//! Makes a [`World`] do its work: a worker, the hub's loops, or the test in a worker's place.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use headwater_client::Client;
use headwater_core::random_id;
use headwater_hub::jobs::runner::{self, Pace};
use headwater_hub::operations::loops;
use headwater_protocol::work::{Claim, Heartbeat, Lease, WorkerInfo};
use headwater_store::sql;
use headwater_testkit::Github;
use headwater_worker::Worker;
use tempfile::TempDir;

use super::wire::{Ending, Wire};
use super::world::{MINUTE, World, github_at};

impl World {
    /// Runs a worker and the hub's loops until none of them has anything to do.
    ///
    /// They take turns, so that items get the same ids each time.
    pub async fn drain(&self) {
        loop {
            self.collect().await;
            let had_uploads = self.has_uploads().await;
            self.run_loops().await;
            // What the intake takes in may make room for more.
            if !had_uploads {
                return;
            }
        }
    }

    /// Runs the intake and the job runner until they are idle. Nothing is collected.
    pub async fn run_loops(&self) {
        let loops = loops::start(&self.app.store, &self.app.loop_health);
        loops.finish().await.unwrap();
    }

    async fn has_uploads(&self) -> bool {
        let mut db = self.store.db.read().await.unwrap();
        let received = sql!("SELECT 1 FROM packages WHERE state = 'received' LIMIT 1");
        db.any(received).await.unwrap()
    }

    /// Lets a worker do what is due. Nothing is verified.
    pub async fn collect(&self) {
        self.collect_through(|_, _| Wire::Pass).await;
    }

    /// The same, with `wire` between worker and hub. It is given each call's name, and may alter
    /// its body.
    pub async fn collect_through(
        &self,
        wire: impl Fn(&str, &mut Vec<u8>) -> Wire + Send + Sync + 'static,
    ) {
        let workspace = TempDir::new().unwrap();
        let wired = self.wired_worker(workspace.path(), wire).await;
        if wired.work().await == Ending::Idle {
            wired.worker.leave().await.unwrap();
        }
    }

    pub async fn worker(&self, hub: Client, workspace: &Path) -> Arc<Worker> {
        let mut github = github_at(&self.github);
        github.token = self.has_token.then(|| Github::TOKEN.to_owned().into());
        Worker::join(hub, github, self.clock.clone(), workspace, self.capacity)
            .await
            .unwrap()
    }

    /// A lease for the test itself to use.
    pub async fn claim(&self) -> Option<Lease> {
        self.claim_for(None).await
    }

    pub async fn claim_for(&self, sync: Option<String>) -> Option<Lease> {
        let worker = WorkerInfo {
            id: random_id(),
            reads_local_paths: true,
            pool: "anonymous".into(),
            room: 1 << 30,
        };
        self.client
            .heartbeat(&Heartbeat {
                worker: worker.clone(),
                claims: vec![],
                last_claim: 0,
                quotas: vec![],
            })
            .await
            .unwrap();
        self.client
            .claim(&Claim {
                worker,
                key: random_id(),
                number: 1,
                sync,
                wait: false,
                full_hosts: Vec::new(),
            })
            .await
            .unwrap()
            .pop()
    }

    /// Does the jobs that are due, as a command does before it exits. Returns their failures.
    pub async fn run_jobs(&self) -> Vec<String> {
        let pass = runner::run_due(&self.store, Pace::Now).await.unwrap();
        pass.failures
            .into_iter()
            .map(|error| error.message)
            .collect()
    }

    /// Lets the time between two sweeps pass.
    pub async fn sweep(&self) {
        self.clock.advance(5 * MINUTE);
        assert_eq!(self.run_jobs().await, [""; 0]);
    }

    pub async fn after(&self, span: Duration) {
        self.clock.advance(span);
        self.drain().await;
    }
}
