//! One lease, from its pin to its end.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use headwater_core::git::ObjectId;
use headwater_core::{Reference, one_line, path};
use headwater_protocol::ErrorKind;
use headwater_protocol::work::{Fault, FaultKind, Lease, Listed, Listing, Location, Next};
use headwater_skill::plugin::{Sighting, find_plugins};
use headwater_skill::{Candidates, Limits, find_packages};
use headwater_upstream::Error;
use headwater_upstream::git::{Room, Tree};
use itertools::Itertools;

use crate::check::{Assignment, Pinned};
use crate::collect::Collector;
use crate::connect::Repository;
use crate::discover::discover;
use crate::disk::{Holder, Reservation};
use crate::links::LinkReader;
use crate::marketplaces::MarketplaceReader;
use crate::relatives::look_for_relatives;
use crate::send::Sender;
use crate::slots::Slot;
use crate::stop::Stop;
use crate::worker::{ClaimKey, Worker};

/// A branch that is force-pushed faster than it can be read is left for later.
const MOST_PINS: u32 = 3;
/// A tree object of this size would have over a million entries.
const LARGEST_TREE: u64 = 64 << 20;
/// Nearly every listing fits in this, so the whole budget is reserved only on a second try.
const USUAL_LISTING: u64 = 64 << 20;

/// Holds `_key` until it has stopped, as the heartbeat's evidence that it has not.
pub(crate) async fn run(
    worker: Arc<Worker>,
    assignment: Assignment,
    mut slot: Slot,
    _key: ClaimKey,
) {
    let Assignment { lease, pinned } = assignment;
    let work = async {
        slot.take().await;
        match &lease.location {
            Location::Rule { .. } => discover(&worker, &lease).await,
            _ => read(&worker, &lease, pinned).await,
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        () = keep_lease(&worker, &lease) => return,
    };
    match outcome
        .err()
        .and_then(|stop| stop.into_fault(worker.clock.now()))
    {
        None => tracing::info!(run = lease.run, source = source_of(&lease), "run ended"),
        Some(fault) => report_fault(&worker, &lease, fault).await,
    }
}

fn source_of(lease: &Lease) -> &str {
    match &lease.location {
        Location::Github { name, .. } => name,
        Location::Rule { query, .. } => query,
        Location::Git { url } => url,
        Location::Ssh { address, .. } => address,
        Location::Local { path, .. } => path,
    }
}

async fn report_fault(worker: &Worker, lease: &Lease, fault: Fault) {
    // A source's own token has its own quota.
    let fault = Fault {
        bucket: fault.bucket.filter(|_| lease.credentials.is_none()),
        ..fault
    };
    tracing::info!(
        run = lease.run,
        source = source_of(lease),
        "run failed: {}",
        one_line(&fault.reason)
    );
    if let Err(error) = worker.hub.fail(lease.run, &fault).await {
        tracing::warn!(
            "run {} could not report its failure: {}",
            lease.run,
            one_line(&error.message)
        );
    }
}

/// Returns when the lease is lost.
async fn keep_lease(worker: &Worker, lease: &Lease) {
    loop {
        tokio::time::sleep(Duration::from_millis(lease.duration_ms / 3)).await;
        if worker
            .hub
            .renew(lease.run)
            .await
            .is_err_and(|error| error.kind == ErrorKind::LeaseLost)
        {
            return;
        }
    }
}

async fn read(worker: &Arc<Worker>, lease: &Lease, pinned: Option<Pinned>) -> Result<(), Stop> {
    let mut resume = pinned
        .as_ref()
        .map(|pinned| pinned.pin.commit)
        .or(lease.resume);
    let repository = Arc::new(match pinned {
        Some(pinned) => Repository::on_github(worker.github.clone(), pinned.name),
        None => Repository::open(worker, lease).await?,
    });
    for number in 1..=MOST_PINS {
        let attempt = async {
            let commit = match resume.take() {
                Some(commit) => commit,
                None => {
                    let pin = repository.head(number, &lease.reference).await?;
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
            Err(Stop::CommitGone) if matches!(lease.reference, Reference::Commit(_)) => {
                let commit = &lease.reference;
                return Err(Stop::needs_attention(format!(
                    "it has no commit {commit}; check the id, and that the commit was pushed"
                )));
            }
            Err(Stop::CommitGone) => {}
            // The branch may have moved on since the pin.
            Err(Stop::Upstream(Error::NotATip(_))) if number < MOST_PINS => {}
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
    let limits = lease.terms.limits;
    let holder = Holder {
        run: lease.run,
        host: lease.location.host(),
    };
    let (tree, reservation) = fetch_tree(worker, &holder, &limits, repository, commit).await?;
    // The pack is gone already, unless it holds the blobs too.
    let _kept = tree.blobs.is_some().then_some(reservation);

    let ignore = &lease.terms.ignore;
    let mut found = find_packages(&tree.leaves, &tree.unread, ignore);
    let mut marketplaces = Vec::new();
    let mut unfollowed = None;
    if lease.terms.plugins {
        let reader = MarketplaceReader {
            worker,
            repository,
            holder: &holder,
        };
        marketplaces = reader.read(&tree, &mut found).await?;
        find_plugins(
            &tree.leaves,
            &tree.unread,
            ignore,
            &marketplaces,
            &mut found,
        );
    } else {
        unfollowed = Sighting::in_tree(&tree.leaves, ignore, &lease.terms.only);
    }
    lease.terms.only.apply(&mut found);
    // Only now, so that no link is fetched for a package that is not followed.
    let links = LinkReader {
        worker,
        repository,
        holder: &holder,
        commit,
    };
    let found = links.resolve(found, &tree, limits).await?;
    let listing = Listing {
        marketplaces,
        unfollowed,
        ..listing_of(commit, &tree, &found, &limits)
    };
    look_for_relatives(worker, lease, &repository.remote, &listing).await?;
    let wanted = worker.hub.list(lease.run, &listing).await?;
    let wanted: HashSet<_> = wanted.paths.into_iter().collect();
    let mut packages = found.packages;
    packages.retain(|package| wanted.contains(&package.path));

    let collector = Collector {
        sender: Sender {
            worker: worker.clone(),
            run: lease.run,
            commit,
            limits,
            licence: None,
        },
        worker: worker.clone(),
        repository: repository.clone(),
        holder,
        limits,
        whole: tree.blobs.clone(),
    };
    collector.collect(packages, &tree).await
}

fn listing_of(commit: ObjectId, tree: &Tree, found: &Candidates, limits: &Limits) -> Listing {
    let packages = found.packages.iter().map(|package| Listed {
        path: package.path.clone(),
        fingerprint: package.fingerprint(),
        problem: package
            .precheck(limits)
            .err()
            .map(|problem| problem.to_string()),
    });
    let unread = tree.unread.iter().map(|folder| path::from_bytes(folder));
    Listing {
        commit,
        packages: packages.collect(),
        skipped: found.skipped.clone(),
        unread: unread
            .chain(found.unread_for_links.clone())
            .unique()
            .collect(),
        incomplete: found.incomplete.clone(),
        marketplaces: Vec::new(),
        unfollowed: None,
    }
}

async fn fetch_tree(
    worker: &Worker,
    holder: &Holder,
    limits: &Limits,
    repository: &Repository,
    commit: ObjectId,
) -> Result<(Tree, Reservation), Stop> {
    let mut tried = 0;
    for most in [USUAL_LISTING, u64::MAX] {
        let Some(reservation) = worker.disk.reserve(holder, tried + 1, most).await else {
            break;
        };
        tried = reservation.bytes();
        let room = Room {
            folder: worker.workspace.folder(),
            pack_size: tried,
            object_size: limits.file_size.max(LARGEST_TREE),
        };
        match repository.remote.tree(commit, room).await {
            Ok(tree) => return Ok((tree, reservation)),
            Err(Error::NoSuchObject(id)) if id == commit => return Err(Stop::CommitGone),
            Err(Error::TooLarge(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let what = format!("listing the commit takes over {}", ByteSize(tried));
    let fault = FaultKind::Capacity.fault(worker.disk.shortage(&what));
    Err(Stop::Fault(fault))
}
