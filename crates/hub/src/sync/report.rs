use headwater_catalogue::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Outcome, Rule, SourceResult, SourceState, SyncReport, SyncStatus};
use headwater_protocol::work::FaultKind;
use headwater_store::sql;
use itertools::Itertools;

use super::standing::Standing;
use crate::lane::Work;
use crate::package::{Package, State};
use crate::source::Lead;
use crate::{Hub, discovery};

impl Hub {
    pub async fn sync_report(&self, caller: &Caller, sync: &str) -> Result<SyncReport> {
        let mut db = self.store.db.read().await?;
        let standings = self.standings(&mut db, caller, sync).await?;
        let packages = sql!(
            "SELECT p.* FROM syncs y JOIN packages p ON p.source_id = y.source_id WHERE y.id = $1",
            sync
        );
        let mut packages = db
            .all::<Package>(packages)
            .await?
            .into_iter()
            .into_group_map_by(|package| package.source_id);
        let mut report = SyncReport {
            sources: Vec::new(),
            discovery: Vec::new(),
            waiting_leads: 0,
        };
        for one in standings {
            if one.work.priority() == Work::Local {
                let packages = packages
                    .remove(&one.id)
                    .unwrap_or_default()
                    .into_iter()
                    .sorted_by(|a, b| a.path.cmp(&b.path));
                report.sources.push(result(one, packages.collect()));
            } else if let Some(lead) = one.lead {
                report.waiting_leads += u64::from(lead == Lead::Pending);
            } else {
                let rule: Rule = db
                    .one(sql!(
                        format!("{} WHERE s.id = $1", discovery::RULES),
                        one.id
                    ))
                    .await?;
                let unfinished = one.needs_a_worker().then(|| {
                    one.obstacle
                        .map_or("it is still running".into(), |why| why.reason)
                });
                report.discovery.push(Rule {
                    reason: unfinished.or(rule.reason),
                    ..rule
                });
            }
        }
        Ok(report)
    }
}

fn result(source: Standing, mut packages: Vec<Package>) -> SourceResult {
    packages.retain(|package| {
        source
            .paths
            .as_ref()
            .is_none_or(|paths| paths.contains(&package.path))
    });
    packages.retain(|package| package.state != State::Missing || package.ticket >= source.ticket);
    for package in packages
        .iter_mut()
        .filter(|p| p.state == State::Settled && p.ticket < source.ticket)
    {
        (package.outcome, package.reason) = (Outcome::Unchanged, None);
    }
    let failed = packages
        .iter()
        .filter(|package| package.outcome == Outcome::Failed)
        .count();
    let deferred = |why: &str| (SyncStatus::Deferred, Some(why.to_owned()));
    let (status, reason) = match (&source.obstacle, source.fault) {
        _ if source.state != SourceState::Enabled => deferred(&format!(
            "it is disabled; run `headwater source enable {}`",
            source.id
        )),
        _ if source.is_active() => deferred("it is still being collected"),
        (Some(obstacle), _) => deferred(&obstacle.reason),
        _ if source.is_leased => {
            deferred("a worker that has gone silent holds it until its lease ends")
        }
        (_, Some(FaultKind::RateLimited | FaultKind::Passing | FaultKind::Capacity)) => {
            (SyncStatus::Deferred, source.reason)
        }
        (_, Some(FaultKind::Unreadable | FaultKind::NeedsAttention)) => {
            (SyncStatus::Failed, source.reason)
        }
        _ if source.waiting_in.is_some() => (SyncStatus::Deferred, source.reason),
        _ if source.answered < source.ticket => deferred("it has not been checked yet"),
        _ if source.reason.is_some() => (SyncStatus::Partial, source.reason),
        _ if failed > 0 => (
            SyncStatus::Partial,
            Some(format!("{failed} of its packages failed")),
        ),
        _ => (SyncStatus::Complete, None),
    };
    // A source that was not read says nothing new about its packages.
    if matches!(status, SyncStatus::Deferred | SyncStatus::Failed)
        && source.fault != Some(FaultKind::Capacity)
    {
        packages.retain(|package| {
            !matches!(
                package.outcome,
                Outcome::Unchanged | Outcome::Skipped | Outcome::Failed
            )
        });
    }
    let has_a_time = status == SyncStatus::Deferred
        && source.waiting_in.is_none()
        && source.fault != Some(FaultKind::Capacity);
    SourceResult {
        id: source.id,
        source: source.name,
        namespace: source.namespace,
        commit: source.listed_commit,
        retry_at: if source.is_due {
            source.obstacle.and_then(|obstacle| obstacle.until)
        } else {
            source.due_at.filter(|_| has_a_time)
        },
        status,
        reason,
        note: source.note,
        packages: packages.into_iter().map(Package::result).collect(),
    }
}
