//! Where each source of a sync stands.

use headwater_access::Caller;
use headwater_core::git::ObjectId;
use headwater_core::{Reference, Time};
use headwater_protocol::Result;
use headwater_protocol::api::{Role, SourceState};
use headwater_protocol::work::{FaultKind, WorkerInfo};
use headwater_skill::plugin::Sighting;
use headwater_store::{Connection, sql};
use serde::Deserialize;

use crate::schedule::backlog::Backlogs;
use crate::schedule::gate::{Gate, Obstacle};
use crate::schedule::lane::{Lane, Work};
use crate::schedule::workers;
use crate::sources::repository::Lead;

/// One source of a sync, with its task.
#[derive(Deserialize)]
pub(super) struct Standing {
    pub id: i64,
    pub name: String,
    pub namespace: String,
    pub state: SourceState,
    pub lead: Option<Lead>,
    pub on_trial: bool,
    pub git_ref: Reference,
    pub tag: Option<String>,
    pub listed_commit: Option<ObjectId>,
    pub note: Option<String>,
    pub unfollowed: Option<Sighting>,
    pub ticket: i64,
    /// The only packages that the sync is about.
    pub paths: Option<Vec<String>>,
    pub answered: i64,
    pub work: Work,
    is_platform: bool,
    pub due_at: Option<Time>,
    pub waiting_in: Option<String>,
    needs_room: Option<u64>,
    pub fault: Option<FaultKind>,
    pub reason: Option<String>,
    pub is_due: bool,
    pub is_leased: bool,
    has_live_worker: bool,
    /// Whether a rule is about to decide some of its items.
    pub awaits_policy: bool,
    pub uncollected: u64,
    pub unverified: u64,
    pub done: u64,
    /// Why no worker takes it, though it is due.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
}

impl Standing {
    pub fn needs_a_worker(&self) -> bool {
        self.is_due || self.is_leased
    }

    /// Whether something is busy with it, or soon will be.
    pub fn is_active(&self) -> bool {
        let has_a_worker = if self.is_due {
            self.obstacle.is_none()
        } else {
            self.is_leased && self.has_live_worker
        };
        has_a_worker || self.unverified > 0 || self.awaits_policy
    }

    /// Whether the next claim will find that what it waits for has come.
    fn is_unblocked(&self, backlogs: Option<&Backlogs>, workers: &[WorkerInfo]) -> bool {
        let is_open = |namespace| backlogs.is_none_or(|all| all.closure(namespace).is_none());
        let fits = |needs| workers.iter().any(|worker| worker.room >= needs);
        let has_come =
            self.waiting_in.as_deref().is_some_and(is_open) || self.needs_room.is_some_and(fits);
        has_come && !self.is_leased && self.state == SourceState::Enabled
    }
}

pub(super) async fn all(db: &mut Connection, caller: &Caller, sync: &str) -> Result<Vec<Standing>> {
    caller.require_sign_in()?;
    // One statement, so that a package passing from one pair of hands to the next is never missed.
    let query = format!(
        "SELECT s.id, s.name, s.namespace, s.state, s.listed_commit, y.ticket, y.paths,
                s.git_ref, s.unfollowed, r.tag, r.lead, r.note, COALESCE(r.on_trial, FALSE) AS on_trial,
                t.answered, t.work, t.is_platform, t.due_at, t.waiting_in, t.needs_room,
                t.fault, t.reason,
                COALESCE(t.due_at <= $2, FALSE) AS is_due,
                t.run_id IS NOT NULL AS is_leased,
                EXISTS (
                    SELECT 1 FROM runs JOIN workers w ON w.id = runs.worker
                    WHERE runs.id = t.run_id AND w.seen_at > $3
                ) AS has_live_worker,
                s.id IN (
                    SELECT i.source_id FROM jobs j CROSS JOIN items i
                    WHERE j.kind = 'apply_policy' AND j.due_at <= $2 AND j.attempts = 0
                      AND i.id = j.item_id
                ) AS awaits_policy,
                (SELECT COUNT(*) FROM packages p
                 WHERE p.source_id = s.id AND p.state IN ('wanted', 'admitted')) AS uncollected,
                (SELECT COUNT(*) FROM packages p
                 WHERE p.source_id = s.id AND p.state = 'received') AS unverified,
                (SELECT COUNT(*) FROM packages p
                 WHERE p.source_id = s.id AND p.state = 'settled' AND p.ticket >= y.ticket) AS done
         FROM syncs y
         JOIN sources s ON s.id = y.source_id
         JOIN tasks t ON t.source_id = s.id
         LEFT JOIN repositories r ON r.source_id = s.id
         WHERE y.id = $1 AND {is_own}
         ORDER BY y.source_id",
        is_own = caller.has_in("s.namespace", Role::Member),
    );
    let query = sql!(query, sync, db.now(), db.now().before(workers::SILENCE));
    let mut standings: Vec<Standing> = db.all(query).await?;

    let gate = Gate::load(db).await?;
    let workers = workers::live(db).await?;
    let backlogs = Backlogs::if_any_is_closed(db).await?;
    for source in &mut standings {
        source.is_due |= source.is_unblocked(backlogs.as_ref(), &workers);
        if source.is_due {
            let lane = Lane {
                work: source.work,
                is_platform: source.is_platform,
            };
            source.obstacle = gate.obstacle(lane, &workers);
        }
    }
    Ok(standings)
}
