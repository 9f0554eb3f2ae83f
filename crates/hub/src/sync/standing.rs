use headwater_catalogue::Caller;
use headwater_core::Time;
use headwater_core::git::ObjectId;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, SourceState};
use headwater_protocol::work::FaultKind;
use headwater_store::{Connection, sql};
use serde::Deserialize;

use crate::backlog::Backlogs;
use crate::gate::{Gate, Obstacle};
use crate::lane::{Lane, Work};
use crate::source::Lead;
use crate::{Hub, workers};

/// Where one source of a sync stands.
#[derive(Deserialize)]
pub(super) struct Standing {
    pub id: i64,
    pub name: String,
    pub namespace: String,
    pub state: SourceState,
    pub lead: Option<Lead>,
    pub listed_commit: Option<ObjectId>,
    pub note: Option<String>,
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
    has_live_holder: bool,
    pub uncollected: u64,
    pub unverified: u64,
    pub done: u64,
    /// Why no worker can take it, were it due.
    #[serde(skip)]
    pub obstacle: Option<Obstacle>,
}

impl Standing {
    pub fn needs_a_worker(&self) -> bool {
        self.is_due || self.is_leased
    }

    pub fn is_active(&self) -> bool {
        self.unverified > 0
            || if self.is_due {
                self.obstacle.is_none()
            } else {
                self.is_leased && self.has_live_holder
            }
    }
}

impl Hub {
    pub(super) async fn standings(
        &self,
        db: &mut Connection,
        caller: &Caller,
        sync: &str,
    ) -> Result<Vec<Standing>> {
        caller.require_sign_in()?;
        let now = self.store.clock.now();
        let count = "SELECT COUNT(*) FROM packages p WHERE p.source_id = s.id AND p.state";
        // One statement, so that a package passing from worker to intake is never seen in neither's hands.
        let text = format!(
            "SELECT s.id, s.name, s.namespace, s.state, s.lead, s.listed_commit, s.note, y.ticket, y.paths, t.answered, t.work,
                t.is_platform, t.due_at, t.waiting_in, t.needs_room, t.fault, t.reason,
                COALESCE(t.due_at <= $2, FALSE) AS is_due, t.run_id IS NOT NULL AS is_leased,
                EXISTS (SELECT 1 FROM runs r JOIN workers w ON w.id = r.worker
                        WHERE r.id = t.run_id AND w.seen_at > $3) AS has_live_holder,
                ({count} IN ('wanted', 'admitted')) AS uncollected,
                ({count} = 'received') AS unverified,
                ({count} = 'settled' AND p.ticket >= y.ticket) AS done
             FROM syncs y JOIN sources s ON s.id = y.source_id JOIN tasks t ON t.source_id = s.id
             WHERE y.id = $1 AND {} ORDER BY y.source_id",
            caller.has_in("s.namespace", Role::Member),
        );
        let mut standings: Vec<Standing> = db
            .all(sql!(text, sync, now, now.before(workers::SILENCE)))
            .await?;
        let (gate, live) = (Gate::load(db, now).await?, workers::live(db, now).await?);
        let backlogs = Backlogs::if_any_is_closed(db, now).await?;
        for one in &mut standings {
            // The next claim wakes these.
            let has_opened = one.waiting_in.as_ref().is_some_and(|name| {
                backlogs
                    .as_ref()
                    .is_none_or(|all| all.closure(name).is_none())
            });
            let has_room = one
                .needs_room
                .is_some_and(|needs| live.iter().any(|worker| worker.room >= needs));
            one.is_due |=
                (has_opened || has_room) && !one.is_leased && one.state == SourceState::Enabled;
            if one.is_due {
                one.obstacle = gate.obstacle(
                    Lane {
                        work: one.work,
                        is_platform: one.is_platform,
                    },
                    &live,
                );
            }
        }
        Ok(standings)
    }
}
