//! Head checks for many leases in one call.

use std::collections::HashMap;

use headwater_protocol::work::{Checked, FaultKind, Identity, Lease, Location, Pin};
use headwater_upstream::Error;
use headwater_upstream::github::{HeadCheck, Repository};
use itertools::Itertools;

use crate::Worker;
use crate::stop::Stop;

/// A lease that has been identified and pinned already.
pub(crate) struct Pinned {
    pub name: String,
    pub pin: Pin,
}

pub(crate) fn identity(
    Repository {
        id,
        node_id,
        full_name,
        private,
        ..
    }: Repository,
) -> Identity {
    Identity {
        id,
        node_id,
        name: full_name,
        private,
    }
}

fn node_id(lease: &Lease) -> Option<&str> {
    if let Location::Github { node_id, .. } = &lease.location {
        node_id.as_deref()
    } else {
        None
    }
}

/// Returns the leases that have more to do. One that gets no answer here is checked on its own.
pub(crate) async fn check_together(
    worker: &Worker,
    leases: Vec<Lease>,
) -> Vec<(Lease, Option<Pinned>)> {
    let (runs, ids): (Vec<_>, Vec<_>) = leases
        .iter()
        .filter_map(|lease| Some((lease.run, node_id(lease)?)))
        .unzip();
    let results = match if ids.is_empty() {
        Ok(Vec::new())
    } else {
        worker.github.heads(&ids).await
    } {
        Ok(checks) => checks.into_iter().map(result_of).collect_vec(),
        // This server has no GraphQL.
        Err(Error::Unreadable(_) | Error::Unusable(_) | Error::Denied(_)) => Vec::new(),
        Err(error) => vec![
            Stop::Upstream(error)
                .into_fault(worker.clock.now())
                .map(Err);
            runs.len()
        ],
    };
    let checks = runs
        .into_iter()
        .zip(results)
        .filter_map(|(run, result)| {
            Some(Checked {
                run,
                result: result?,
            })
        })
        .collect_vec();
    // If the hub cannot be told, it may have ended any of them; each finds out at its next call.
    let going_on = if checks.is_empty() {
        None
    } else {
        worker.hub.checked(&checks).await.ok()
    };
    let Some(going_on) = going_on else {
        return leases.into_iter().map(|lease| (lease, None)).collect();
    };
    let mut results: HashMap<_, _> = checks
        .into_iter()
        .map(|check| (check.run, check.result))
        .collect();
    let continued = leases
        .into_iter()
        .filter_map(|lease| match results.remove(&lease.run) {
            None => Some((lease, None)),
            Some(Ok((identity, pin))) if going_on.contains(&lease.run) => Some((
                lease,
                Some(Pinned {
                    name: identity.name,
                    pin,
                }),
            )),
            Some(_) => None,
        });
    continued.collect()
}

fn result_of(check: HeadCheck) -> Option<Result<(Identity, Pin), headwater_protocol::work::Fault>> {
    match check {
        HeadCheck::Found(repository, Some(head)) => Some(Ok((
            identity(repository),
            Pin {
                number: 1,
                commit: head.commit,
                branch: head.branch,
                root_commit: None,
                note: None,
            },
        ))),
        HeadCheck::Gone => Some(Err(
            FaultKind::Unreadable.fault("it does not exist, or is private")
        )),
        HeadCheck::Found(_, None) | HeadCheck::Unanswered => None,
    }
}
