//! Sources, as their team sees them.

use headwater_access::Caller;
use headwater_core::git::ObjectId;
use headwater_core::{Reference, Time};
use headwater_protocol::Result;
use headwater_protocol::api::{
    Health, Role, RunFilter, Source, SourceDetail, SourceFilter, SourceState,
};
use headwater_protocol::work::FaultKind;
use headwater_skill::plugin::Sighting;
use headwater_store::{Connection, Store, containing, sql};
use serde::Deserialize;

use super::source::no_such_source;
use crate::collect::history;
use crate::collect::package::{self, Package};
use crate::schedule::gate::Gate;
use crate::schedule::{task, workers};

const SOURCES: &str = "
    SELECT s.id, s.name, s.namespace, s.state, s.listed_commit, s.ignored, s.auto_approve,
           s.git_ref, s.selection, s.plugins, s.unfollowed, s.unmatched <> '[]' AS has_unmatched,
           COALESCE(r.url, '') AS url, r.branch, r.tag,
           t.due_at, t.fault, t.reason, t.failed_packages, t.run_id IS NOT NULL AS is_leased,
           EXISTS (
               SELECT 1 FROM packages WHERE state = 'received' AND source_id = s.id
           ) AS is_being_verified
    FROM sources s
    JOIN tasks t ON t.source_id = s.id
    LEFT JOIN repositories r ON r.source_id = s.id";

#[derive(Deserialize)]
struct SourceRow {
    id: i64,
    name: String,
    namespace: String,
    state: SourceState,
    listed_commit: Option<ObjectId>,
    ignored: Vec<String>,
    auto_approve: bool,
    url: String,
    git_ref: Reference,
    selection: Vec<String>,
    plugins: bool,
    unfollowed: Option<Sighting>,
    has_unmatched: bool,
    branch: Option<String>,
    tag: Option<String>,
    due_at: Option<Time>,
    fault: Option<FaultKind>,
    reason: Option<String>,
    failed_packages: u64,
    is_leased: bool,
    is_being_verified: bool,
}

/// The sources that are followed, without leads and rules.
pub async fn list(store: &Store, caller: &Caller, filter: &SourceFilter) -> Result<Vec<Source>> {
    caller.require_sign_in()?;
    // Paging by the task's key lets the few troubled ones be read from their own index.
    let (key, is_wanted) = if filter.troubled {
        (
            "t.source_id",
            "(t.reason IS NOT NULL OR t.failed_packages > 0)",
        )
    } else {
        ("s.id", "TRUE")
    };
    let query = format!(
        r"{SOURCES}
          WHERE {key} > $1 AND {is_wanted} AND {is_own}
            AND s.state <> 'removed' AND s.kind <> 'rule' AND r.lead IS NULL
            AND ($2 IS NULL OR lower(s.name) LIKE $2 ESCAPE '\')
          ORDER BY {key}
          LIMIT $3",
        is_own = caller.has_in("s.namespace", Role::Member),
    );
    let query = sql!(
        query,
        filter.after.unwrap_or(0),
        filter.name.as_deref().map(containing),
        filter.limit.unwrap_or(u32::MAX),
    );
    let rows: Vec<SourceRow> = store.db.read().await?.all(query).await?;
    let now = store.clock.now();
    Ok(rows.into_iter().map(|row| row.describe(now)).collect())
}

pub async fn get(store: &Store, caller: &Caller, id: i64) -> Result<SourceDetail> {
    caller.require_sign_in()?;
    let mut db = store.db.read().await?;
    let source = with_id(&mut db, id).await?;
    caller.require_on(&source.namespace, Role::Member, || no_such_source(id))?;
    let packages = package::all_of(&mut db, id).await?;
    let waits_for = obstacle_of(&mut db, id).await?;
    drop(db);
    let latest = RunFilter {
        source: Some(id),
        before: None,
        limit: Some(10),
    };
    Ok(SourceDetail {
        source,
        waits_for,
        packages: packages.into_iter().map(Package::result).collect(),
        runs: history::list(store, caller, &latest).await?,
    })
}

pub(super) async fn with_ids(db: &mut Connection, ids: &[i64]) -> Result<Vec<Source>> {
    let query = sql!(format!("{SOURCES} WHERE s.id IN ({{rows}}) ORDER BY s.id"));
    let rows: Vec<SourceRow> = db.all(query.list(ids)).await?;
    Ok(rows.into_iter().map(|row| row.describe(db.now())).collect())
}

pub(super) async fn with_id(db: &mut Connection, id: i64) -> Result<Source> {
    let source = with_ids(db, &[id]).await?.pop();
    source.ok_or_else(|| no_such_source(id))
}

/// Why no worker takes the source, though it is due.
async fn obstacle_of(db: &mut Connection, source: i64) -> Result<Option<String>> {
    let task = task::of(db, &[source]).await?.pop();
    let Some(task) = task.filter(|task| task.is_due(db.now())) else {
        return Ok(None);
    };
    let workers = workers::live(db).await?;
    let obstacle = Gate::load(db).await?.obstacle(task.lane(), &workers);
    Ok(obstacle.map(|obstacle| match obstacle.until {
        Some(until) => format!("{}; until {until}", obstacle.reason),
        None => obstacle.reason,
    }))
}

impl SourceRow {
    fn describe(self, now: Time) -> Source {
        Source {
            health: self.health(now),
            reason: self
                .reason
                .or(package::describe_failures(self.failed_packages)),
            id: self.id,
            source: self.name,
            url: self.url,
            namespace: self.namespace,
            state: self.state,
            reference: self.git_ref,
            only: self.selection,
            plugins: self.plugins,
            unfollowed_plugins: self.unfollowed.filter(|_| !self.plugins),
            branch: self.branch,
            tag: self.tag,
            commit: self.listed_commit,
            ignore: self.ignored,
            auto_approve: self.auto_approve,
            due_at: self.due_at,
            failed: self.failed_packages,
            notes: Vec::new(),
        }
    }

    /// A source is up to date only when nothing else is true of it.
    fn health(&self, now: Time) -> Health {
        let is_due = self.due_at.is_some_and(|due_at| due_at <= now);
        let is_unreadable = matches!(
            self.fault,
            Some(FaultKind::Unreadable | FaultKind::NeedsAttention)
        );
        if self.state != SourceState::Enabled {
            Health::Off
        } else if (self.is_leased && !is_due) || self.is_being_verified {
            Health::Reading
        } else if is_unreadable || self.has_unmatched || self.failed_packages > 0 {
            Health::Failing
        } else if self.reason.is_some() {
            Health::Waiting
        } else if is_due {
            Health::Due
        } else {
            Health::UpToDate
        }
    }
}
