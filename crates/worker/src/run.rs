//! One lease, from its pin to its end.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use headwater_core::git::ObjectId;
use headwater_core::{one_line, path};
use headwater_protocol::ErrorKind;
use headwater_protocol::work::{Lease, Listed, Listing, Next};
use headwater_skill::{Candidates, find_packages};
use headwater_upstream::Error;
use headwater_upstream::git::Room;

use crate::Worker;
use crate::collect::Collector;
use crate::connect::Repository;
use crate::stop::Stop;

/// A branch that is force-pushed faster than it can be read is left for later.
const MOST_PINS: u32 = 3;
/// A tree object of this size would have over a million entries.
const LARGEST_TREE: u64 = 64 << 20;

pub(crate) async fn run(worker: Arc<Worker>, lease: Lease) {
    let outcome = tokio::select! {
        outcome = read(&worker, &lease) => outcome,
        () = keep_lease(&worker, &lease) => return,
    };
    let Some(fault) = outcome.err().and_then(|stop| stop.into_fault(worker.clock.now())) else { return };
    tracing::info!("run {} failed: {}", lease.run, one_line(&fault.reason));
    if let Err(error) = worker.hub.fail(lease.run, &fault).await {
        tracing::warn!("run {} could not report its failure: {}", lease.run, one_line(&error.message));
    }
}

/// Returns when the lease is lost.
async fn keep_lease(worker: &Worker, lease: &Lease) {
    loop {
        tokio::time::sleep(Duration::from_millis(lease.duration_ms / 3)).await;
        if worker.hub.renew(lease.run).await.is_err_and(|error| error.kind == ErrorKind::LeaseLost) {
            return;
        }
    }
}

async fn read(worker: &Arc<Worker>, lease: &Lease) -> Result<(), Stop> {
    let repository = Arc::new(Repository::open(worker, lease).await?);
    let mut resume = lease.resume;
    for number in 1..=MOST_PINS {
        let attempt = async {
            let commit = match resume.take() {
                Some(commit) => commit,
                None => {
                    let pin = repository.head(number).await?;
                    if worker.hub.pin(lease.run, &pin).await? == Next::Stop {
                        return Err(Stop::Ended);
                    }
                    pin.commit
                }
            };
            read_commit(worker, lease, &repository, commit).await
        };
        match attempt.await {
            Ok(()) => return Ok(worker.hub.complete(lease.run).await?),
            Err(Stop::CommitGone) => {}
            Err(stop) => return Err(repository.explain(stop)),
        }
    }
    Err(Stop::CommitGone)
}

async fn read_commit(
    worker: &Arc<Worker>,
    lease: &Lease,
    repository: &Arc<Repository>,
    commit: ObjectId,
) -> Result<(), Stop> {
    let limits = lease.rules.limits;
    let room = Room {
        folder: worker.workspace.folder(),
        pack_size: worker.disk_budget,
        object_size: limits.file_size.max(LARGEST_TREE),
    };
    let tree = match repository.remote.tree(commit, room).await {
        Err(Error::NoSuchObject(id)) if id == commit => return Err(Stop::CommitGone),
        tree => tree?,
    };
    let Candidates { mut packages, skipped, incomplete } =
        find_packages(&tree.leaves, &tree.unread, &lease.rules.ignore);
    let listed = packages.iter().map(|package| Listed {
        path: package.path.clone(),
        fingerprint: package.fingerprint(),
        problem: package.precheck(&limits).err().map(|problem| problem.to_string()),
    });
    let unread = tree.unread.iter().map(|folder| path::from_bytes(folder)).collect();
    let listing = Listing { commit, packages: listed.collect(), skipped, unread, incomplete };
    let wanted: HashSet<_> = worker.hub.list(lease.run, &listing).await?.paths.into_iter().collect();
    packages.retain(|package| wanted.contains(&package.path));
    let collector = Collector {
        worker: worker.clone(),
        repository: repository.clone(),
        run: lease.run,
        commit,
        limits,
        whole: tree.blobs.clone(),
    };
    collector.collect(packages, &tree).await
}
