//! What became of a sync.

use headwater_access::Caller;
use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{Outcome, SourceResult, SourceState, SyncReport, SyncStatus};
use headwater_protocol::work::FaultKind;
use headwater_store::{Store, sql};
use itertools::Itertools;

use super::standing::{self, Standing};
use crate::collect::package::{self, Package, State};
use crate::sources::repository::Lead;
use crate::sources::rules;

/// How the sync of one source ended, and why if it is not complete.
struct Ending {
    status: SyncStatus,
    reason: Option<String>,
}

pub async fn report(store: &Store, caller: &Caller, sync: &str) -> Result<SyncReport> {
    let mut db = store.db.read().await?;
    let standings = standing::all(&mut db, caller, sync).await?;
    let query = "
        SELECT p.* FROM syncs y JOIN packages p ON p.source_id = y.source_id WHERE y.id = $1";
    let packages: Vec<Package> = db.all(sql!(query, sync)).await?;
    let mut packages = packages.into_iter().into_group_map_by(|one| one.source_id);

    let mut report = SyncReport::default();
    for source in standings {
        if source.work.is_followed() {
            let packages = packages.remove(&source.id).unwrap_or_default();
            report.sources.push(result(source, packages));
        } else if let Some(lead) = source.lead {
            report.waiting_leads += u64::from(lead == Lead::Pending);
        } else {
            let mut rule = rules::describe(&mut db, source.id).await?;
            if source.needs_a_worker() {
                let obstacle = source.obstacle.map(|obstacle| obstacle.reason);
                rule.reason = Some(obstacle.unwrap_or("it is still running".into()));
            }
            report.discovery.push(rule);
        }
    }
    Ok(report)
}

fn result(source: Standing, packages: Vec<Package>) -> SourceResult {
    let mut packages = as_of_ticket(&source, packages);
    let failed = packages.iter().filter(|one| one.outcome == Outcome::Failed);
    let Ending { status, reason } = ending(&source, failed.count() as u64);

    // A source that was not read says nothing new about its packages.
    let was_read = matches!(status, SyncStatus::Complete | SyncStatus::Partial)
        || source.fault == Some(FaultKind::Capacity);
    if !was_read {
        let old_news = [Outcome::Unchanged, Outcome::Skipped, Outcome::Failed];
        packages.retain(|package| !old_news.contains(&package.outcome));
    }
    SourceResult {
        retry_at: retry_at(&source, status),
        id: source.id,
        source: source.name,
        namespace: source.namespace,
        reference: source.git_ref,
        tag: source.tag,
        commit: source.listed_commit,
        status,
        reason,
        note: source.note,
        unfollowed_plugins: source.unfollowed.filter(|_| was_read),
        packages: packages.into_iter().map(Package::result).collect(),
    }
}

/// The packages that the sync is about, by path. What an earlier sync brought is unchanged in this.
fn as_of_ticket(source: &Standing, mut packages: Vec<Package>) -> Vec<Package> {
    if let Some(paths) = &source.paths {
        let paths: std::collections::HashSet<_> = paths.iter().collect();
        packages.retain(|package| paths.contains(&package.path));
    }
    let is_earlier = |package: &Package| package.ticket < source.ticket;
    packages.retain(|package| !(package.state == State::Missing && is_earlier(package)));
    for package in &mut packages {
        if package.state == State::Settled && is_earlier(package) {
            package.outcome = Outcome::Unchanged;
            package.reason = None;
        }
    }
    packages.sort_by(|a, b| a.path.cmp(&b.path));
    packages
}

fn ending(source: &Standing, failed_packages: u64) -> Ending {
    let deferred = |why: &str| Ending {
        status: SyncStatus::Deferred,
        reason: Some(why.into()),
    };
    let for_its_own_reason = |status| Ending {
        status,
        reason: source.reason.clone(),
    };
    if source.state != SourceState::Enabled && !source.on_trial {
        let id = source.id;
        return deferred(&format!(
            "it is disabled; run `headwater source enable {id}`"
        ));
    }
    if source.is_active() {
        return deferred("it is still being collected");
    }
    if let Some(obstacle) = &source.obstacle {
        return deferred(&obstacle.reason);
    }
    if source.is_leased {
        return deferred("a worker that has gone silent holds it until its lease ends");
    }
    match source.fault {
        Some(FaultKind::Unreadable | FaultKind::NeedsAttention) => {
            for_its_own_reason(SyncStatus::Failed)
        }
        Some(_) => for_its_own_reason(SyncStatus::Deferred),
        None if source.waiting_in.is_some() => for_its_own_reason(SyncStatus::Deferred),
        None if source.answered < source.ticket => deferred("it has not been checked yet"),
        None if source.reason.is_some() => for_its_own_reason(SyncStatus::Partial),
        None if failed_packages > 0 => Ending {
            status: SyncStatus::Partial,
            reason: package::describe_failures(failed_packages),
        },
        None => for_its_own_reason(SyncStatus::Complete),
    }
}

/// When a source that was deferred goes on, if that depends only on time.
fn retry_at(source: &Standing, status: SyncStatus) -> Option<Time> {
    if source.is_due {
        return source.obstacle.as_ref()?.until;
    }
    let waits_for_more = source.waiting_in.is_some() || source.fault == Some(FaultKind::Capacity);
    source
        .due_at
        .filter(|_| status == SyncStatus::Deferred && !waits_for_more)
}
